"""Wraps the compilers in a project's own commands. SCons has no CUDA tool, so each unmodified project brings one.

SCons has no hook for all commands, so two methods of its class for them are extended.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from functools import partialmethod
from typing import Any

from SCons.Action import CommandAction
from SCons.Subst import CmdStringHolder

from sasswrap_scons import config, settings
from sasswrap_scons.action import VARIABLES

_TOOLS = {tool: tool for tool in VARIABLES} | {"glslangValidator": "glslang"}
_ANY_TOOL = re.compile("|".join(_TOOLS))
_process = CommandAction.process


def wrap_all() -> None:
    if CommandAction.process is _process:
        CommandAction.process = _process_with_wrappers
        CommandAction.get_presig = partialmethod(_presig_with_digest, CommandAction.get_presig)


def _compilers(words: list[Any]) -> Iterator[tuple[int, str, str]]:
    """The position, the tool and the program of each compiler that a line runs."""
    is_program = True
    for position, word in enumerate(map(str, words)):
        program = word.strip("\"'")
        if is_program and "=" not in program and (tool := _TOOLS.get(os.path.basename(program))):
            yield position, tool, program
        is_program = word in ("&&", "||", "|") or word.endswith(";") or (is_program and _is_a_prefix(word))


def _is_a_prefix(word: str) -> bool:
    return bool(re.fullmatch(r"\w+=.*|(.*/)?(env|nice|time|s?ccache)", word))


def _process_with_wrappers(action: Any, target: Any, source: Any, env: Any, *args: Any, **named: Any) -> Any:
    lines, *flags = _process(action, target, source, env, *args, **named)
    for words in lines:
        for position, tool, program in reversed(list(_compilers(words))):
            settings.prepare(env)
            chosen = ["env", f"SASSWRAP_{tool.upper()}={program}"] * (program != tool)
            wrapper = [*chosen, env.subst(f"${{SASSWRAP}}-{tool}"), *config.option(env)]
            has_cache = position > 0 and str(words[position - 1]).endswith("ccache")
            words[position - has_cache : position + 1] = map(CmdStringHolder, wrapper)
    return lines, *flags


def _presig_with_digest(
    action: Any, presig: Callable[..., str], target: Any, source: Any, env: Any, executor: Any = None
) -> str:
    text = presig(action, target, source, env, executor)
    lines = _process(action, target, source, env, executor)[0] if _ANY_TOOL.search(text) else []
    if not any(found for words in lines for found in _compilers(words)):
        return text
    settings.prepare(env)
    paths = [node.abspath for node in source if hasattr(node, "abspath")] or [None]
    return " ".join([text, *sorted({config.signature(env, path) for path in paths})])
