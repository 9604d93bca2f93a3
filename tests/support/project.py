"""A folder in which a test acts as a user would, with its own cache and temporary folder."""

import json
import os
import re
import subprocess
import textwrap

from support.toolkits import SCRIPTS, tool

APPLY = '[[pass]]\nname = "natural-yield"\nmode = "apply"\n'
REPORT = '[[pass]]\nname = "natural-yield"\n'
SHOW = 'const char* mark = "MARK_" M;\n'

_NAMES = {"cc1 -E": "cpp", "cc1plus -E": "cpp", "cc1": "host", "cc1plus": "host", "nvcc -E": "nvcc"}
_COMPILERS = ("cudafe++", "cicc", "ptxas", "fatbinary", "nvlink", "host", "ld")


def kernel(name, qualifier='extern "C"', seed=1):
    """Three interleaved chains of dependent FMAs, in which natural-yield finds work on every chip."""
    return textwrap.dedent(f"""
        {qualifier} __global__ void {name}(float* p) {{
          float a = p[0], b = p[1], c = p[2], k = p[3];
        #pragma unroll
          for (int i = 0; i < 48; i++) {{ a = fmaf(a, a, k); b = fmaf(b, b, k); c = fmaf(c, c, k); }}
          p[threadIdx.x] = a + b + c + {seed};
        }}
    """)


def gencode(*numbers):
    return [f"-gencode=arch=compute_{sm},code=sm_{sm}" for sm in numbers]


def mark(project, *args, **options):
    """The outcome of compiling src/m.c, and the string that its `SHOW` compiled in."""
    outcome = project.outcome("-c", "src/m.c", *args, **options)
    return outcome, re.search(rb"MARK_(\w+)", (project / "m.o").read_bytes())[1].decode()


class Project:
    def __init__(self, base, toolkit="13"):
        self.base, self.toolkit = base, toolkit
        self.dir, self.cache, self.tmp = base / "project", base / "cache", base / "tmp"
        for folder in (self.dir, self.tmp):
            folder.mkdir()
        self.nvcc = tool("nvcc", toolkit)
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(("SASSWRAP", "NVCC", "MAKE", "CUDA"))}
        self.env = inherited | {
            "PATH": f"{SCRIPTS}:{os.environ['PATH']}",
            "TMPDIR": str(self.tmp),
            "SASSWRAP_CACHE_DIR": str(self.cache),
            "SASSWRAP_NVCC": str(self.nvcc),
            "SASSWRAP_PTXAS": str(tool("ptxas", toolkit)),
        }

    def __truediv__(self, name):
        return self.dir / name

    def write(self, name, content, executable=False):
        path = self.dir / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        if executable:
            path.chmod(0o755)
        return path

    def configure(self, text):
        return self.write("sasswrap.toml", text)

    def environment(self, variables):
        return {name: str(value) for name, value in (self.env | variables).items() if value is not None}

    def run(self, *command, cwd=".", status=0, **variables):
        """`status` None takes any. A variable set to None is removed."""
        done = subprocess.run(
            list(map(str, command)),
            cwd=self.dir / cwd,
            env=self.environment(variables),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=600,
            start_new_session="SPY_KILL_AT" in variables,
        )
        assert status is None or done.returncode == status, f"{command}: {done.returncode}\n{done.stdout}{done.stderr}"
        return done

    def wrap(self, *args, **options):
        return self.run("sasswrap-nvcc", *args, **options)

    def plain(self, *args, **options):
        return self.run(self.nvcc, *args, **options)

    def fails(self, *command, status=2, **options):
        """The message, which must be one paragraph. No temporary file may be left."""
        message = self.run(*command, status=status, **options).stderr
        assert message.startswith("sasswrap: error: ") and message.count("\n") == 1, message
        assert "Traceback" not in message
        assert not list(self.tmp.iterdir())
        return message

    def json(self, *args, **options):
        document = json.loads(self.run("sasswrap", *args, "--json", **options).stdout)
        assert document["schema"] == 1
        return document

    def record(self, *args, program="sasswrap-nvcc", **options):
        """The record of one wrapped call."""
        folder = self.base / "records"
        self.run(program, *args, SASSWRAP_REPORT_DIR=folder, **options)
        (path,) = folder.iterdir()
        record = json.loads(path.read_text())
        path.unlink()
        return record

    def outcome(self, *args, **options):
        """One of "hit" and "miss", or the reason not to cache."""
        return self.record(*args, **options)["cache"]

    def watch(self, spy):
        """From now on `started` works, and the SPY_ variables of tests/data/spy.c."""
        self.env |= {"LD_PRELOAD": spy, "SPY_LOG": self.base / "started"}
        return self

    def started(self, *args, program="sasswrap-nvcc", **options):
        """The compilers that a wrapped call starts, sorted. Any run of the preprocessor alone is one `cpp`."""
        log = self.base / "started"
        log.write_text("")
        self.last = self.run(program, *args, **options)
        names = [_NAMES.get(line, line) for line in log.read_text().splitlines()]
        return sorted([name for name in names if name in _COMPILERS] + [n for n in ("nvcc", "cpp") if n in names])

    def check_against_uncached(self, *args, outputs, cwd=".", **options):
        """The outputs that are there must be those of a build without the cache. Returns that build."""
        cached = {name: (self.dir / cwd / name).read_bytes() for name in outputs}
        done = self.wrap(*args, cwd=cwd, SASSWRAP_NO_CACHE=1, **options)
        assert [name for name in outputs if (self.dir / cwd / name).read_bytes() != cached[name]] == []
        return done

    def entries(self):
        return sorted(path for path in (self.cache / "entries").rglob("*") if path.is_file())

    def files(self, folder="."):
        root = self.dir / folder
        return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())
