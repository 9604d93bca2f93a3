"""Calls NVRTC and nvJitLink as bindings do, by dlopen and dlsym. RTC_NVRTC and RTC_NVJITLINK are their paths."""

import ctypes
import os
from ctypes import byref
from types import SimpleNamespace

CUBIN, PTX, LTO_IR, FATBIN, OBJECT = 1, 2, 3, 4, 5


def _get(library, name, handle):
    size = ctypes.c_size_t()
    if getattr(library, f"{name}Size")(handle, byref(size)):
        return None
    data = ctypes.create_string_buffer(size.value)
    assert not size.value or not getattr(library, name)(handle, data)
    return data.raw


def _words(options):
    return len(options), (ctypes.c_char_p * len(options))(*map(str.encode, options))


def compile(source, *options, name="k.cu", take=("PTX", "CUBIN", "LTOIR"), library=None, destroy=True):
    nvrtc, program = ctypes.CDLL(library or os.environ["RTC_NVRTC"]), ctypes.c_void_p()
    assert not nvrtc.nvrtcCreateProgram(byref(program), source.encode(), name and name.encode(), 0, None, None)
    status = nvrtc.nvrtcCompileProgram(program, *_words(options))
    taken = {what.lower(): _get(nvrtc, f"nvrtcGet{what}", program) for what in take}
    log = _get(nvrtc, "nvrtcGetProgramLog", program).decode()
    assert not (destroy and nvrtc.nvrtcDestroyProgram(byref(program)))
    return SimpleNamespace(status=status, log=log, **taken)


def link(inputs, *options):
    """Each input is its type, with its bytes or the path of a file."""
    linker, handle = ctypes.CDLL(os.environ["RTC_NVJITLINK"]), ctypes.c_void_p()
    assert not linker.nvJitLinkCreate(byref(handle), *_words(options))
    for number, (kind, data) in enumerate(inputs):
        if isinstance(data, str):
            assert not linker.nvJitLinkAddFile(handle, kind, data.encode())
        else:
            assert not linker.nvJitLinkAddData(handle, kind, data, ctypes.c_size_t(len(data)), b"in%d" % number)
    status = linker.nvJitLinkComplete(handle)
    log = _get(linker, "nvJitLinkGetErrorLog", handle).decode()
    made = _get(linker, "nvJitLinkGetLinkedPtx" if "-ptx" in options else "nvJitLinkGetLinkedCubin", handle)
    assert not linker.nvJitLinkDestroy(byref(handle))
    return SimpleNamespace(status=status, log=log, **{"ptx" if "-ptx" in options else "cubin": made})
