"""The pass `spirv-opt`."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sasswrap.api import Decline, ModulePass, OptionError, PassError, Selection

if TYPE_CHECKING:
    from sasswrap.api.spirv import SpirvFunction, SpirvModule

_PROGRAMS = ("spirv-opt", "spirv-val")
_OPTIONS_FILE = "-Oconfig="
_WRITE_NO_MODULE = ("-o", "-h", "--help", "--version")


@dataclass(frozen=True)
class SpirvOpt(ModulePass):
    """Run the optimiser of SPIRV-Tools on each shader, and have spirv-val judge the result."""

    name = "spirv-opt"
    kind = "spirv"

    flags: tuple[str, ...] = ("-O",)

    def check(self, folder: str) -> None:
        object.__setattr__(self, "folder", folder)
        if not self.flags:
            raise OptionError("flags", 'must say what spirv-opt is to do, as in ["-O"].')
        for flag in self.flags:
            if flag in _WRITE_NO_MODULE or "\0" in flag:
                raise OptionError("flags", f"cannot have {flag!r}: sasswrap names the input and the output.")

    def check_apply(self) -> None:
        if missing := _missing():
            raise OptionError("name", f"is spirv-opt, and {missing}.")

    def reads(self, folder: str) -> list[str]:
        return [flag.removeprefix(_OPTIONS_FILE) for flag in self.flags if flag.startswith(_OPTIONS_FILE)]

    def programs(self) -> tuple[str, ...]:
        return _PROGRAMS

    def run(self, module: SpirvModule, selection: Selection) -> Iterator[tuple[SpirvFunction | None, str | Decline]]:
        if missing := _missing():
            raise Decline(missing)
        data, before = module.lower(), list(module.functions)
        done = self._optimise(data, *self.flags)
        if done.returncode or not done.stdout:
            if (plain := self._optimise(data)).returncode:
                raise Decline(f"spirv-opt does not take the module as it is: {_complaint(plain)}")
            raise PassError(f"`spirv-opt {' '.join(self.flags)}` failed: {_complaint(done)}")
        protected = _protected(module, selection)
        module.take(done.stdout)
        after = {function.id: function for function in module.functions}
        for old in before:
            if old.id in after and old.same_as(after[old.id]):
                continue
            if old.id in protected:
                raise Decline(
                    f"spirv-opt works on the whole module, and would change {old.name}, which is not selected"
                )
            yield old, f"instructions {len(old)} -> {len(after[old.id])}" if old.id in after else "removed"

    def _optimise(self, data: bytes, *flags: str) -> subprocess.CompletedProcess[bytes]:
        # Which block layouts are legal depends on the features that the application turns on.
        command = ["spirv-opt", "--skip-block-layout", *flags, "-", "-o", "-"]
        return subprocess.run(command, input=data, capture_output=True, cwd=vars(self)["folder"], check=False)


def _missing() -> str:
    names = [name for name in _PROGRAMS if not shutil.which(name)]
    return f"there is no {names[0]} on PATH. Install the Vulkan SDK or the package spirv-tools" if names else ""


def _complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    said = " ".join(done.stderr.decode(errors="replace").split()).removeprefix("error: ").removeprefix("line 0: ")
    return said[:400] or f"exit status {done.returncode}"


def _protected(module: SpirvModule, selection: Selection) -> set[int]:
    """Selecting an entry point selects what it calls, and what nothing calls."""
    selected = {function.id for function in selection.functions}
    entries = [function for function in module.functions if function.is_kernel] or module.functions
    return {function.id for function in selection.excluded} | ({function.id for function in entries} - selected)
