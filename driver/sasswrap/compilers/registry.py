"""The tools that sasswrap wraps. Each has a command, a variable and a key in [tools] that are named after it."""

from __future__ import annotations

import os
from typing import NamedTuple


class Toolkit(NamedTuple):
    variables: tuple[str, ...]
    """These name its folder."""
    folders: tuple[str, ...]
    in_wheel: str


class Tool(NamedTuple):
    adapter: str
    """Its subclass of `Invocation`, by the module under `compilers` and the name."""
    toolkit: Toolkit
    source: str
    """What to install to get it."""
    programs: tuple[str, ...] = ()
    """The names that it is looked for by, if they are not its own."""
    aliases: tuple[str, ...] = ()
    """More names that the launcher form knows it by."""


_CUDA = Toolkit(("CUDA_HOME", "CUDA_PATH"), ("/usr/local/cuda", "/opt/cuda"), "nvidia/cu13")
_ROCM = Toolkit(("HIP_PATH", "ROCM_PATH"), ("/opt/rocm",), "_rocm_sdk_core")
_VULKAN = Toolkit(("VULKAN_SDK",), (), "slangtorch")

TOOLS = {
    "nvcc": Tool("nvcc.adapter:Nvcc", _CUDA, "sasswrap with its `cuda` extra"),
    "ptxas": Tool("ptxas:Ptxas", _CUDA, "sasswrap with its `cuda` extra"),
    "hipcc": Tool("clang.adapter:Hipcc", _ROCM, "ROCm or the package hipcc"),
    "clang": Tool("clang.adapter:Clang", _ROCM, "ROCm or the package clang", ("clang++", "amdclang++"), ("amdclang",)),
    "glslc": Tool("shaders.glslc:Glslc", _VULKAN, "the Vulkan SDK or the package glslc"),
    "glslang": Tool(
        "shaders.glslang:Glslang",
        _VULKAN,
        "the Vulkan SDK or the package glslang-tools",
        ("glslang", "glslangValidator"),
    ),
    "slangc": Tool("shaders.slangc:Slangc", _VULKAN, "the Vulkan SDK"),
    "dxc": Tool("shaders.dxc:Dxc", _VULKAN, "the Vulkan SDK"),
}
OTHER = "other"
"""This stands for any other program in the launcher form."""


def adapter_of(name: str) -> str:
    return "other:OtherProgram" if name == OTHER else TOOLS[name].adapter


def name_of(program: str) -> str | None:
    """The tool that a program is, going by its name: `nvcc`, `/opt/bin/nvcc-12.9`, `ptxas-blackwell`."""
    words = set(os.path.basename(program).replace(".", "-").replace("_", "-").split("-"))
    return next((name for name, tool in TOOLS.items() if words & {name, *tool.programs, *tool.aliases}), None)
