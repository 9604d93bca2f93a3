"""Calls the program's own NVRTC or nvJitLink again, from this process."""

from __future__ import annotations

import ctypes
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref
from typing import Any

from sasswrap import files
from sasswrap.errors import Error
from sasswrap.ir.ptx.assembler import Assembly
from sasswrap.rtc.protocol import Input

PTX_INPUT = 2


class _Library:
    def __init__(self, path: str) -> None:
        self.path = path
        try:
            self._library = ctypes.CDLL(path)
        except OSError as error:
            raise Error(f"cannot load {path} again: {error}. Check that it is still there.") from None

    def _function(self, name: str) -> Any:
        return getattr(self._library, name)

    def _get(self, prefix: str, handle: ctypes.c_void_p) -> bytes:
        size = ctypes.c_size_t()
        if self._function(f"{prefix}Size")(handle, byref(size)) or not size.value:
            return b""
        self._function(prefix)(handle, data := ctypes.create_string_buffer(size.value))
        return data.raw

    def _version(self, name: str) -> tuple[int, int]:
        major, minor = ctypes.c_int(), ctypes.c_int()
        if hasattr(self._library, name):
            self._function(name)(byref(major), byref(minor))
        return major.value, minor.value


def _words(options: Sequence[str]) -> tuple[int, object]:
    return len(options), (ctypes.c_char_p * len(options))(*map(os.fsencode, options))


@contextmanager
def _as_file(data: bytes) -> Iterator[str]:
    """The driver's cache knows the file only by its path, so that holds a digest, and nothing that splits an option."""
    with tempfile.TemporaryDirectory(prefix="sasswrap-") as folder:
        files.write(os.path.join(folder, name := f"{files.digest(data)}.ptx"), data)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            yield f"/proc/self/fd/{descriptor}/{name}"
        finally:
            os.close(descriptor)


def _text(log: bytes) -> str:
    return log.replace(b"\0", b"").decode(errors="replace")


class Nvrtc(_Library):
    def version(self) -> tuple[int, int]:
        return self._version("nvrtcVersion")

    def assemble(self, ptx: bytes, arch: str, flags: Sequence[str]) -> Assembly:
        """NVRTC takes no PTX. But its own ptxas reads a file that -Xptxas names, beside an empty program."""
        program = ctypes.c_void_p()
        self._function("nvrtcCreateProgram")(byref(program), b"", b"", 0, None, None)
        with _as_file(ptx) as path:
            options = [f"-arch={arch}", *["-no-cache"] * (self.version() >= (12, 9))]
            options += [f"-Xptxas={word}" for word in (*flags, path)]
            status = self._function("nvrtcCompileProgram")(program, *_words(options))
        cubin, log = (self._get(name, program) for name in ("nvrtcGetCUBIN", "nvrtcGetProgramLog"))
        self._function("nvrtcDestroyProgram")(byref(program))
        return Assembly(None if status else cubin, _text(log))


class NvJitLink(_Library):
    def version(self) -> tuple[int, int]:
        return self._version("nvJitLinkVersion")

    def _function(self, name: str) -> Any:
        """Before CUDA 12.3 the functions had only names such as __nvJitLinkCreate_12_0."""
        return getattr(self._library, name if hasattr(self._library, name) else f"__{name}_12_0")

    def assemble(self, ptx: bytes, arch: str, flags: Sequence[str]) -> Assembly:
        return self.link([Input(PTX_INPUT, "", ptx)], [f"-arch={arch}", *(f"-Xptxas={word}" for word in flags)])

    def finish_lto(self, ptx: bytes, inputs: Sequence[Input], options: Sequence[str]) -> Assembly:
        """Assembles `ptx` in place of what link-time optimisation makes of `inputs`.

        As an input it would be compiled as relocatable code. So the link is told that nothing is used, and its ptxas
        is given the file.
        """
        kept = [option for option in options if not option.startswith(("-kernels-used", "-variables-used"))]
        kept += ["-kernels-used=__sasswrap_none", "-optimize-unused-variables"]
        with _as_file(ptx) as path:
            return self.link(inputs, [*dict.fromkeys(kept), f"-Xptxas={path}"])

    def link(self, inputs: Sequence[Input], options: Sequence[str]) -> Assembly:
        """With -ptx among the options, the result holds PTX."""
        handle = ctypes.c_void_p()
        status = self._function("nvJitLinkCreate")(byref(handle), *_words(options))
        for type_, name, data in inputs:
            size = ctypes.c_size_t(len(data))
            status = status or self._function("nvJitLinkAddData")(handle, type_, data, size, os.fsencode(name))
        status = status or self._function("nvJitLinkComplete")(handle)
        log = _text(self._get("nvJitLinkGetErrorLog", handle) + self._get("nvJitLinkGetInfoLog", handle))
        made = None if status else self._get(f"nvJitLinkGetLinked{'Ptx' if '-ptx' in options else 'Cubin'}", handle)
        self._function("nvJitLinkDestroy")(byref(handle))
        return Assembly(made, log)
