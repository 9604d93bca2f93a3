"""One adapter per tool. An adapter reads a command line and makes a plan; it knows no cache and no pass."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.compilers.invocation import Invocation

_ADAPTERS = {
    "nvcc": ("sasswrap.compilers.nvcc.command", "NvccInvocation"),
    "ptxas": ("sasswrap.compilers.ptxas", "PtxasInvocation"),
    "hipcc": ("sasswrap.compilers.hip.command", "HipccInvocation"),
    "clang": ("sasswrap.compilers.hip.command", "ClangInvocation"),
    "glslc": ("sasswrap.compilers.shaders.glslc", "GlslcInvocation"),
    "glslang": ("sasswrap.compilers.shaders.glslang", "GlslangInvocation"),
    "slangc": ("sasswrap.compilers.shaders.slangc", "SlangcInvocation"),
    "dxc": ("sasswrap.compilers.shaders.dxc", "DxcInvocation"),
}
_OTHER_NAMES = {"clang++": "clang", "amdclang": "clang", "amdclang++": "clang", "glslangValidator": "glslang"}


def name_of(program: str) -> str | None:
    """The tool that a program is, going by its name: `nvcc`, `/opt/bin/nvcc-12.9`, `ptxas-blackwell`."""
    words = os.path.basename(program).replace(".", "-").replace("_", "-").split("-")
    words += [_OTHER_NAMES[word] for word in words if word in _OTHER_NAMES]
    return next((name for name in _ADAPTERS if name in words), None)


def parse(name: str, args: list[str]) -> Invocation:
    module, attribute = _ADAPTERS[name]
    invocation: Invocation = getattr(__import__(module, fromlist=[attribute]), attribute)(args)
    return invocation
