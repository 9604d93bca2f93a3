"""The real tools as `sasswrap doctor` sees them: where each is, or what was tried, and which a project needs."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field

from sasswrap.compilers import invocation, locate
from sasswrap.engine.pipeline import Pipeline
from sasswrap.errors import Error
from sasswrap.graph.child import ask_afresh
from sasswrap.integration.survey import Survey

_FOR_LANGUAGES = {
    "CUDA": ("nvcc",),
    "HIP": ("hipcc", "clang"),
    "GLSL": ("glslc", "glslang"),
    "HLSL": ("dxc", "slangc", "glslc", "glslang"),
    "Slang": ("slangc",),
}
_FOR_KINDS = {
    "cubin": ("nvcc", "ptxas"),
    "ptx": ("nvcc", "ptxas"),
    "llvm": _FOR_LANGUAGES["HIP"],
    "amdgpu": _FOR_LANGUAGES["HIP"],
    "spirv": _FOR_LANGUAGES["HLSL"],
}


@dataclass
class Tool:
    name: str
    named_by: str | None
    """The setting that names it, if one does."""
    path: str | None = None
    version: str | None = None
    error: str | None = None
    tried: list[str] = field(default_factory=list)
    intercepted: bool | None = None
    """None if that was not tried."""
    proof: str | None = None

    def tried_in_brief(self) -> str:
        """The folders of PATH and those of Python's packages would each fill a screen."""
        search = [os.path.normpath(folder) for folder in os.get_exec_path()]
        packages = tuple(os.path.join(folder, "") for folder in sys.path if os.path.isabs(folder))

        def brief(path: str) -> str:
            return (
                "PATH"
                if os.path.dirname(os.path.normpath(path)) in search
                else "installed wheels"
                if path.startswith(packages)
                else path
            )

        return ", ".join(dict.fromkeys([f"SASSWRAP_{self.name.upper()}", "[tools]", *map(brief, self.tried)]))


def look_for(name: str, configured: str | None) -> Tool:
    variable = f"SASSWRAP_{name.upper()}"
    tool = Tool(name, variable if os.environ.get(variable) else "[tools]" if configured else None)
    try:
        tool.path = os.path.abspath(locate.find(name, None, configured))
    except Error as error:
        named = os.environ.get(variable) or configured
        tool.error, tool.tried = str(error), [named] if named else list(dict.fromkeys(locate.places(name)))
    return tool


def version_of(name: str, path: str) -> str | None:
    with suppress(Error, OSError):
        return invocation.parse(name, []).version(path, lambda question: ask_afresh(question)[0])
    return None


def needs(found: Survey, pipeline: Pipeline | None) -> dict[str, tuple[str, ...]]:
    """For each thing in the project that needs a compiler, those that would do."""
    if wanted := {f"the {name} sources": tools for name, tools in _FOR_LANGUAGES.items() if name in found.sources}:
        return wanted
    for stage in pipeline.stages if pipeline else []:
        wanted[stage.title] = tuple(dict.fromkeys(tool for kind in stage.kinds for tool in _FOR_KINDS.get(kind, ())))
    return {reason: tools for reason, tools in wanted.items() if tools}
