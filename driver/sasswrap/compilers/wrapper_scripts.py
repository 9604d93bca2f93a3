"""Tells whether the steps that a compiler lists are all that happens when a script stands in its place."""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from sasswrap.graph.model import Answer, Unfamiliar
from sasswrap.watch.trace import Process, Trace

_SET_BY_ANY_SHELL = re.compile(r"_|SHLVL|OLDPWD|PWD")


def exported(trace: Trace | None, is_driver: Callable[[Process], bool]) -> dict[str, str]:
    """The variables that scripts set for the compiler's driver, and so for each of its steps.

    Raises `Unfamiliar` if they did what running those steps would not: went on after it, moved, unset a variable, or
    set the umask or a limit.
    """
    if trace is None or not any(process.program for process in trace.processes):
        return {}
    started = sorted((process for process in trace.processes if process.program), key=lambda process: process.started)
    if not (driver := next(filter(is_driver, started), None)) or not trace.is_from_the_start():
        raise Unfamiliar
    earlier = started[: started.index(driver)]
    given, got = ({n: v for n, v in p.env.items() if not _SET_BY_ANY_SHELL.fullmatch(n)} for p in (started[0], driver))
    # A shell drops the variables whose names it could not spell.
    lost = [name for name in given.keys() - got.keys() if name.isidentifier()]
    is_elsewhere = driver.folder != "." or driver.limits != started[0].limits
    if lost or is_elsewhere or any(process.last_seen > driver.started for process in earlier):
        raise Unfamiliar
    return {name: value for name, value in got.items() if given.get(name) != value}


def with_exported(answer: Answer, variables: dict[str, str]) -> Answer:
    """The variables go on the first line of stdout, for `take_exported`."""
    return answer._replace(stdout=f"{json.dumps(variables, ensure_ascii=False)}\n{answer.stdout}")


def take_exported(answer: Answer) -> tuple[Answer, dict[str, str]]:
    first, _, rest = answer.stdout.partition("\n")
    try:
        return answer._replace(stdout=rest), {str(name): str(value) for name, value in json.loads(first).items()}
    except (ValueError, AttributeError):
        raise Unfamiliar from None
