"""A command that runs a wrapper, and is out of date when the config, a plugin or the real compiler changes."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from SCons.Action import CommandAction
from SCons.Subst import Literal
from SCons.Util import CLVar

from sasswrap_scons import config

VARIABLES = {tool: tool.upper() for tool in ("nvcc", "hipcc", "glslc", "glslang", "slangc", "dxc")}


class WrappedAction(CommandAction):  # type: ignore[misc]
    """The digest is part of the signature, which is also what CacheDir files a target under."""

    def __init__(self, command: str, tool: str | None, cmdstr: str) -> None:
        super().__init__(command, cmdstr=cmdstr)
        self._tool = tool

    def get_presig(self, target: Any, source: Any, env: Any, executor: Any = None) -> str:
        digest = config.signature(env, original(source[0]).abspath)
        return f"{super().get_presig(target, source, env, executor)} {digest}"

    def get_implicit_deps(self, target: Any, source: Any, env: Any, executor: Any = None) -> list[Any]:
        named = self._tool and _real_tool(self._tool, env)[0]
        found = config.dependencies(env, original(source[0]).abspath, None if named else self._tool)
        return found + [env.File(path) for path in [named and env.WhereIs(named)] if path]


def add_variables(env: Any) -> None:
    for tool, variable in VARIABLES.items():
        env[f"_SASSWRAP_{variable}"] = _Words(partial(_wrapper, tool))
    env["_SASSWRAP_OPTION"] = _Words(lambda env, source, for_signature: [] if for_signature else config.option(env))
    env["_SASSWRAP_SOURCE"] = _Words(lambda env, source, for_signature: [str(original(source[0]))])
    env["_SASSWRAP_INCLUDE"] = _Words(_variant_folder)


class _Words:
    """A construction variable whose words are worked out for each command, and kept whole."""

    def __init__(self, words: Any) -> None:
        self._words = words

    def __call__(self, target: Any, source: Any, env: Any, for_signature: bool) -> list[Any]:
        nodes = [getattr(node, "get", lambda node=node: node)() for node in source or ()]
        return list(map(Literal, self._words(env, nodes, for_signature)))


def original(node: Any) -> Any:
    """A variant directory's copy is compiled from its source, as the search and the `file` selector go by the path."""
    real = node if node.has_builder() else node.srcnode().rfile()
    return real if real.has_builder() or os.path.exists(real.abspath) else node.rfile()


def _variant_folder(env: Any, source: Any, for_signature: bool) -> list[str]:
    """Generated headers lie beside the copy."""
    return [] if original(source[0]) is source[0] else [f"-I{source[0].dir}"]


def _real_tool(tool: str, env: Any) -> tuple[str | None, list[str]]:
    """The compiler that a variable such as $NVCC names, if it is no wrapper, and the options after it."""
    value = env.subst(f"${VARIABLES[tool]}")
    words = [value] if os.path.isfile(value) else CLVar(value)
    program, *options = [word for word in words if os.path.basename(word) not in ("ccache", "sccache")] or [tool]
    is_chosen = program != tool and not os.path.basename(program).startswith("sasswrap")
    return program if is_chosen else None, options


def _wrapper(tool: str, env: Any, source: Any, for_signature: bool) -> list[str]:
    real, options = _real_tool(tool, env)
    if for_signature:  # Without paths, which differ among the users of a CacheDir.
        return [tool, *options]
    chosen = ["env", f"SASSWRAP_{tool.upper()}={real}"] if real else []
    return [*chosen, env.subst(f"${{SASSWRAP}}-{tool}"), *config.option(env), *options]
