"""A project's first config, in report mode, for what the project holds."""

from __future__ import annotations

import os

from sasswrap import __version__, files
from sasswrap.config.document import PYPROJECT, Document
from sasswrap.errors import Error
from sasswrap.integration.survey import Survey

_HEAD = """\
# The passes that sasswrap runs over this project's device code, in order. `sasswrap passes` lists them all.
# In report mode a block changes nothing, and `sasswrap report` shows what it would do.
# To patch the build, change its mode from "report" to "apply".

requires = ">={version}"
# plugins = ["passes"]          # your own passes: .py and .so files, or folders of them
"""
_BLOCKS = {
    "CUDA": """
# CUDA: let a warp keep issuing after arithmetic that does not stall. Time your kernels before you apply it.
[[pass]]
name = "natural-yield"
mode = "report"
# sm = ["sm_8*", "sm_90"]       # only these architectures
# fn = ["*gemm*"]               # only these kernels
# file = ["src/**"]             # only these sources
# required = true               # `sasswrap report --check` fails if the block matches nothing

# CUDA: flag each kernel that needs more than this. In apply mode such a kernel fails the build.
# [[pass]]
# name = "budget"
# max_registers = 128
# max_stack = 0
""",
    "HIP": """
# HIP: inline the functions whose pointer arguments keep a caller's variables in memory.
[[pass]]
name = "late-inline"
mode = "report"
# arch = ["gfx90a"]             # only these architectures
""",
    "shaders": """
# Shaders: freeze the specialization constants that your program never changes, as in { FOG = false, 1 = 8 }.
[[pass]]
name = "specialise"
mode = "report"
values = {}
missing = "ignore"              # a shader need not have them all
# arch = ["compute"]            # only these stages

# Shaders: optimise what is left, with the spirv-opt of SPIRV-Tools.
[[pass]]
name = "spirv-opt"
mode = "report"
flags = ["-O"]
""",
}
_FAMILIES = {"CUDA": "CUDA", "PTX": "CUDA", "HIP": "HIP", "GLSL": "shaders", "HLSL": "shaders", "Slang": "shaders"}
_FOR_CUDA = {"pytorch", "triton", "cupy"}


def refuse_to_replace(path: str) -> None:
    """A new sasswrap.toml would also hide the table in a pyproject.toml beside it."""
    shared = os.path.join(os.path.dirname(path), PYPROJECT)
    if os.path.lexists(path):
        taken = f"{path} exists already"
    elif os.path.isfile(shared) and Document(shared).is_config():
        taken = f"{shared} has [tool.sasswrap] already"
    else:
        return
    raise Error(f"{taken}, and init never overwrites a config. Edit it, or compare it with `sasswrap init --print`.")


def text_for(found: Survey, commands: list[str]) -> str:
    families = {_FAMILIES[language] for language in found.sources}
    if not families or _FOR_CUDA.intersection(found.systems):
        families.add("CUDA")
    builds = "".join(f"\n# To build through sasswrap: {command}" for command in commands if command.isprintable())
    head = _HEAD.format(version=".".join(__version__.split(".")[:2])) + builds + "\n" * bool(builds)
    return head + "".join(block for family, block in _BLOCKS.items() if family in families)


def create(path: str, text: str) -> None:
    with open(path, "x", encoding="utf-8") as file:
        try:
            file.write(text)
            file.flush()
        except BaseException:
            files.remove(path)
            raise
