"""Runs ptxas on a module, to learn what it makes of a setting."""

from __future__ import annotations

import os
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from sasswrap.compilers import locate
from sasswrap.containers.image import Image
from sasswrap.errors import Error
from sasswrap.ir.ptx import options


@dataclass(frozen=True)
class Assembly:
    cubin: bytes | None
    """None if ptxas failed."""
    messages: str

    @property
    def errors(self) -> str:
        """The first thing that ptxas objects to, without its place in a temporary file."""
        for line in self.messages.splitlines():
            kind, _, message = line.partition(" : ")
            if kind.split()[-1:] in (["error"], ["fatal"]):
                return message.strip().rstrip(".")
        if self.messages.lstrip().startswith("Usage"):
            return "it found no input, as when a flag lacks its value"
        return " ".join(self.messages.split())[-200:] or "it failed with no message"


@dataclass(frozen=True)
class Assembler:
    program: str
    arch: str
    flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, image: Image) -> Assembler:
        """The ptxas that will compile this PTX, as far as that is known. Raises `Error` if there is none."""
        return cls(image.toolchain or find_ptxas(), image.arch, _with_warnings(flags_of(image)))

    def with_flags(self, *flags: str) -> Assembler:
        return replace(self, flags=(*self.flags, *flags))

    @property
    def is_relocatable(self) -> bool:
        return not {"-c", "--compile-only"}.isdisjoint(self.flags)

    def run(self, ptx: bytes, kernels: Sequence[str] = ()) -> Assembly:
        """Naming kernels saves the time that the others would take."""
        with tempfile.TemporaryDirectory(prefix="sasswrap-") as scratch:
            source, cubin = Path(scratch, "module.ptx"), Path(scratch, "module.cubin")
            source.write_bytes(ptx.rstrip(b"\0"))  # NVRTC ends its PTX with a NUL, which ptxas refuses.
            entries = [word for kernel in kernels for word in ("-e", kernel)]
            done = subprocess.run(
                [self.program, f"-arch={self.arch}", *self.flags, *entries, source, "-o", cubin],
                env=locate.environment_for(self.program),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                check=False,
            )
            made = done.returncode == 0 and cubin.is_file()
            return Assembly(cubin.read_bytes() if made else None, done.stdout.decode(errors="replace"))


def find_ptxas(configured: str | None = None, nvcc: str | None = None) -> str:
    """The ptxas that is named, or else nvcc's own, or else any."""
    if not (configured or os.environ.get("SASSWRAP_PTXAS")):
        with suppress(Error):
            beside = os.path.join(os.path.dirname(locate.find("nvcc", None, nvcc)), "ptxas")
            return locate.find("ptxas", None, beside)
    return locate.find("ptxas", None, configured)


def flags_of(image: Image) -> tuple[str, ...]:
    """An image's `llvm_options` are those of its `toolchain`. For PTX they lack the chip, the input and the output."""
    return image.llvm_options or ((f"-maxrregcount={image.max_registers}",) if image.max_registers else ())


def _with_warnings(flags: tuple[str, ...]) -> tuple[str, ...]:
    """Only a warning tells that ptxas ignores a directive. One that the command hides must not become an error."""
    parsed = list(options.parse(flags))
    if all(flag.name != "w" for flag in parsed):
        return flags
    return tuple(word for flag in parsed if flag.name not in ("w", "Werror") for word in flag.words)


def programs(image: Image) -> list[str]:
    try:
        return [Assembler.of(image).program]
    except Error:
        return []
