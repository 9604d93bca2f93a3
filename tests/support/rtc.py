"""Programs that use NVRTC and nvJitLink, run with and without `sasswrap env nvrtc`."""

import json
import pickle
import shutil
import textwrap

from support import builds, judge
from support.project import APPLY, kernel
from support.toolkits import DATA, JITS, need, tool

SOURCE = kernel("hot") + kernel("cold", seed=2)
HOT = f'{APPLY}fn = "hot"\n'
BOUNDS = '[[pass]]\nname = "launch-bounds"\nmode = "apply"\nfn = "hot"\nmax_threads = 96\n'


def library(name):
    return need(next(JITS.glob(f"lib/*/site-packages/nvidia/*/lib/{name}"), JITS / name))


class Shell:
    """`hooked` runs code in a Python that has NVIDIA's wheels and no sasswrap, and returns its variable `result`."""

    def __init__(self, project, config=HOT, release=13):
        self.project, self.python = project, need(JITS / "bin" / "python")
        project.configure(config)
        shutil.copy(DATA / "rtc.py", project.dir)
        project.env |= {
            "RTC_NVRTC": library(f"libnvrtc.so.{release}"),
            "RTC_NVJITLINK": library(f"libnvJitLink.so.{release}"),
            "SASSWRAP_PTXAS": "/no/ptxas/is/needed",
            "HOME": project.base / "home",
            "XDG_CACHE_HOME": None,
        }
        builds.settings(project, "nvrtc")

    def hooked(self, code, **variables):
        body = f"import rtc\nSOURCE = {SOURCE!r}\n{textwrap.dedent(code)}\n"
        self.project.write("program.py", f"{body}import pickle\nopen('result', 'wb').write(pickle.dumps(result))\n")
        self.last = self.project.run(self.python, "program.py", **variables)
        return pickle.loads((self.project / "result").read_bytes())

    def plain(self, code, **variables):
        return self.hooked(code, LD_AUDIT=None, **variables)

    def flipped(self, plain, patched):
        paths = self.project.write("plain.cubin", plain), self.project.write("patched.cubin", patched)
        return {function for _, function in judge.flipped(*paths)}

    def bounded(self, cubin):
        """How often cuobjdump shows the bound that `BOUNDS` sets."""
        listing = self.project.run(tool("cuobjdump"), "-elf", self.project.write("bounded.cubin", cubin)).stdout
        return listing.count("0x60 0x1 0x1")

    def records(self):
        found = [json.loads(path.read_text()) for path in (self.project.cache / "reports").glob("*.json")]
        return sorted(found, key=lambda record: record["time"])

    def outcomes(self):
        """Those of each call's findings, the earliest call first."""
        return [[finding["outcome"] for finding in record["findings"]] for record in self.records()]
