"""The pass `command`."""

import errno
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from sasswrap.api import ImagePass, Job, OptionError, PassError

_PLACEHOLDERS = ("in", "out", "arch", "functions", "functions_file", "python")
_PLACEHOLDER = re.compile(r"\{(" + "|".join(_PLACEHOLDERS) + r")\}")
_ENDINGS = {"amdgpu": "hsaco", "llvm": "bc", "spirv": "spv", "regions": "ir"}
_OUTPUT_SHOWN = 600


@dataclass(frozen=True)
class Command(ImagePass):
    """Run your own program on each image, in the config's folder and with no shell."""

    name = "command"
    runs_users_code = True

    run: tuple[str, ...]
    on: Literal["cubin", "ptx", "amdgpu", "llvm", "spirv", "regions"] = "cubin"
    timeout: float | None = None

    def check(self, folder: str) -> None:
        object.__setattr__(self, "kind", self.on)
        if self.timeout is not None and not 0 < self.timeout <= 86400:
            raise OptionError("timeout", "must be seconds, over 0 and up to a day.")
        if len(self.run) < 2:
            raise OptionError("run", 'must be a list of words, such as ["{python}", "fix.py", "{in}", "{out}"].')
        for word in self.run:
            if (whole := re.fullmatch(r"(?:-[\w-]+=)?\{(\w+)\}", word)) and whole[1] not in _PLACEHOLDERS:
                known = ", ".join(f"{{{name}}}" for name in _PLACEHOLDERS)
                raise OptionError("run", f"has the unknown placeholder {{{whole[1]}}}. There are {known}.")

    def reads(self, folder: str) -> list[str]:
        """Any word could name a file, whole or after an equals sign."""
        return [text for word in self.run for text in (word, word.partition("=")[2]) if text and "\0" not in text]

    def programs(self) -> list[str]:
        program = self.run[0].replace("{python}", sys.executable)
        return [program] if os.path.isabs(program) or os.sep not in program else []

    def transform(self, job: Job) -> bytes:
        with tempfile.TemporaryDirectory(prefix="sasswrap-") as scratch:
            source, result = (Path(scratch, f"{name}.{_ENDINGS.get(self.on, self.on)}") for name in ("in", "out"))
            source.write_bytes(job.data)
            (listed := Path(scratch, "functions.txt")).write_bytes(
                os.fsencode("".join(f"{n}\n" for n in job.functions))
            )
            values = {
                "in": str(source),
                "out": str(result),
                "arch": job.arch,
                "functions": ",".join(job.functions),
                "functions_file": str(listed),
                "python": sys.executable,
            }
            _execute(
                [_PLACEHOLDER.sub(lambda match: values[match[1]], word) for word in self.run], job.folder, self.timeout
            )
            if not any("{out}" in word for word in self.run):
                result = source
            if not result.is_file():
                raise PassError(f"`{' '.join(self.run)}` succeeded without writing {{out}}")
            return result.read_bytes()


def _execute(words: list[str], folder: str, timeout: float | None) -> None:
    title = " ".join(os.path.basename(word) for word in words[:2])[:80]
    if os.sep not in words[0] and not shutil.which(words[0]) and os.path.isfile(os.path.join(folder, words[0])):
        words[0] = os.path.join(folder, words[0])
    with tempfile.TemporaryFile() as output:
        try:
            env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PWD": folder}
            status = subprocess.call(
                words, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output, timeout=timeout
            )
        except subprocess.TimeoutExpired:
            raise PassError(f"`{title}` was stopped after its timeout of {timeout:g} seconds") from None
        except OSError as error:
            advice = ". {functions} makes one argument: take {functions_file} instead" * (error.errno == errno.E2BIG)
            raise PassError(f"cannot start {words[0]}: {error.strerror}{advice}") from None
        if status:
            how = f"exited with status {status}" if status > 0 else f"died by signal {-status}"
            output.seek(0)
            said = _gist(output.read().decode(errors="replace"))
            raise PassError(f"`{title}` {how}" + (f": {said}" if said else ""))


def _gist(output: str) -> str:
    """The end of a program's output on one line, with a Python traceback cut to the exception and its place."""
    before, found, trace = output.rpartition("Traceback (most recent call last):\n")
    if found:
        places = re.findall(r'^  File "(.*)", line (\d+)', trace, re.MULTILINE)
        exception = " ".join(line for line in trace.splitlines() if line[:1].strip())
        output = f"{before.partition(found)[0]} {exception}" + "".join(f" (at {f}:{n})" for f, n in places[-1:])
    text = " ".join(output.split())
    return text if len(text) <= _OUTPUT_SHOWN else f"...{text[-_OUTPUT_SHOWN:]}"
