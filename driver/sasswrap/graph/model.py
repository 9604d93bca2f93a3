"""A graph of actions, and the ways in which an adapter says that it has none."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from sasswrap.graph.actions import Action, Command
from sasswrap.watch.trace import Trace


class Unfamiliar(Exception):
    """The adapter cannot say what the compiler would do. The real compiler must run by itself."""


class Forward(Exception):
    """The tool would only start another that sasswrap wraps, as hipcc does on NVIDIA's platform."""

    def __init__(self, name: str, tool: str, args: list[str]) -> None:
        self.name, self.tool, self.tool_args = name, tool, args


@dataclass(frozen=True)
class Graph:
    actions: tuple[Action, ...]
    """They are in an order in which they can run one by one."""
    jobs: int = 1
    """The number of commands that the user lets run at once, as with `--threads`."""
    uncacheable: str | None = None
    """Why none of its actions can be kept: a key of `counters.REASONS`."""
    verbatim: bool = True
    """False if the compiler by itself would not do the same."""
    leftovers: tuple[str, ...] = ()
    """These are temporary files outside the scratch folder."""

    def writes_only(self, outputs: list[str], scratch: str) -> bool:
        """Whether each path that it writes or removes is spelled as one of `outputs`, or plainly lies in `scratch`."""
        paths = {*self.leftovers, *(path for action in self.actions for path in action.outputs)} - set(outputs)
        return all(path.startswith(f"{scratch}/") and ".." not in path.split("/") for path in paths)

    def prerequisites(self, last: frozenset[str] = frozenset()) -> list[set[int]]:
        """For each action, the earlier ones that it waits for. One that writes a file of `last` waits for all."""
        writers: dict[str, int] = {}
        readers: dict[str, list[int]] = {}
        found = []
        for number, action in enumerate(self.actions):
            read, written = _files_read(action), action.outputs
            waits = {writers[path] for path in (*read, *written) if path in writers}
            waits.update(reader for path in written for reader in readers.pop(path, ()))
            found.append(set(range(number)) if action.barrier or last.intersection(written) else waits)
            writers |= dict.fromkeys(written, number)
            for path in read:
                readers.setdefault(path, []).append(number)
        return found


def _files_read(action: Action) -> list[str]:
    substitutes = [new for _, new in action.substitutes] if isinstance(action, Command) else []
    return [*action.inputs, *substitutes, *filter(None, (action.only_if, action.unless))]


class Answer(NamedTuple):
    status: int
    stdout: str
    stderr: str


@dataclass(frozen=True, kw_only=True)
class Question(Command):
    """A command that only tells something, such as a dry run. The call depends on all that it depends on."""

    name: str = "question"
    remembered: bool = True
    """False if the answer names programs or files that are used even when every action is in the cache."""

    def tidy(self, answer: Answer, trace: Trace | None) -> Answer:
        """The answer without what differs from run to run. `trace` is None if nothing was watched."""
        return answer

    def reveals_paths(self, answer: Answer) -> bool:
        """Whether the answer holds a path in a form that no search would find."""
        return False


Ask = Callable[[Question], Answer]


def can_write(path: str) -> bool:
    """If not, the tool should be left to say so in its own words."""
    if os.path.exists(path):
        return os.access(path, os.W_OK) and not os.path.isdir(path)
    return bool(os.path.basename(path)) and os.access(os.path.join(os.path.dirname(path), "."), os.W_OK)


def diverted(output: str, scratch: str, purpose: str) -> str:
    """A temporary file in place of an output. It keeps the name, which debug info can record."""
    return os.path.join(scratch, purpose, os.path.basename(output) or "output")
