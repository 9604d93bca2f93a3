"""Asks sasswrap which config, plugins and tools a compile will use. Each question is asked once in a run."""

from __future__ import annotations

import json
import os
import subprocess
import uuid
from collections.abc import Iterator
from typing import Any

from SCons.Node.FS import Dir

_answers: dict[object, dict[str, Any]] = {}


def option(env: Any) -> list[str]:
    named = env.get("SASSWRAP_CONFIG")
    return [f"--sasswrap-config={env.File(named).srcnode().abspath}"] if named else []


def _variables(env: Any) -> dict[str, str]:
    """The environment of a command, in which SCons allows lists."""
    items = env["ENV"].items()
    return {name: os.pathsep.join(map(str, value)) if isinstance(value, list) else str(value) for name, value in items}


def signature(env: Any, source: str | None) -> str:
    """Changes when the passes do. With a broken config it is new each time, so the command runs and says why."""
    answer = _ask("digest", env, source)
    if not answer:
        return uuid.uuid4().hex
    place = os.path.relpath(answer["config"], env.Dir("#").abspath) if answer["config"] else ""
    return f"{answer['digest']}:{place}"


def dependencies(env: Any, source: str | None, tool: str | None) -> list[Any]:
    """The real compiler, and the plugins and inputs that this build makes, which must be there first."""
    answer = _ask("config", env, source)
    nodes = [env.File(path) for name, path in answer.get("tools", {}).items() if name == tool]
    for named in (node for path in answer.get("names", []) for node in env.Glob(path, ondisk=False)):
        found = (
            named.glob("*.so", ondisk=False) + named.glob("*.py", ondisk=False) if isinstance(named, Dir) else [named]
        )
        nodes += [node for node in found if node.has_builder()]
    return nodes


def _ask(what: str, env: Any, source: str | None) -> dict[str, Any]:
    command, options, environment = [env.subst("$SASSWRAP"), "env", what], ["--json", *option(env)], _variables(env)
    key = (*command, *options, *_possible_configs(source), *sorted(environment.items()))
    if key not in _answers:
        command += [source, *options] if source else options
        done = subprocess.run(command, env=environment, cwd=env.Dir("#").abspath, capture_output=True, check=False)
        _answers[key] = {} if done.returncode else json.loads(done.stdout)
    return _answers[key]


def _possible_configs(source: str | None) -> Iterator[str]:
    """Sources that have the same ones above them have the same config."""
    for path in (source, os.path.realpath(source)) if source else ():
        while path != (folder := os.path.dirname(path)):
            yield from filter(os.path.lexists, (f"{folder}/sasswrap.toml", f"{folder}/pyproject.toml"))
            path = folder
