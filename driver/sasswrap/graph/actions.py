"""The actions of a compile. They are plain data, and the files that they name are the edges between them."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, replace
from typing import NamedTuple

from sasswrap import files


@dataclass(frozen=True, kw_only=True)
class Action:
    """It waits for each earlier action that writes a file which it names, or reads one which it writes."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    barrier: bool = False
    """It waits for all the earlier actions."""
    after_failure: bool = False
    """It runs after a failure too, for a tool that then still writes some of its outputs."""
    only_if: str | None = None
    """It runs only if this file has been written, and `unless` is the opposite."""
    unless: str | None = None
    announcement: str = ""
    """This goes to stderr first."""

    def perform(self) -> bytes | None:
        """Do the work in this process, and return what goes to stdout."""
        return None

    def destinations(self) -> list[str]:
        """The files that `perform` may write, once its inputs are there."""
        return list(self.outputs)


class Unseen(NamedTuple):
    """What an adapter knows of a finished command, and the watcher cannot see."""

    hides_paths: bool = False
    """An output may hold a path in a form that no search would find."""
    is_unique: bool = False
    """An output holds a random id, which no other call may share."""


REHEARSAL_OUTPUT = "\0output"
"""In a rehearsal's arguments, this stands for a file that is thrown away."""


class Portable(NamedTuple):
    """What an adapter knows of a command that is worth running on a remote worker."""

    files: tuple[str, ...] = ()
    """Words that may name a file which it reads."""
    rehearsals: tuple[tuple[str, ...], ...] = ()
    """Cheap commands that together touch the other files that it will, such as its own preprocessing."""
    speaks_by_locale: bool = False
    obstacle: tuple[str, str] | None = None
    """A key of `counters.LOCAL_REASONS` and its cause, if the result would only be dropped."""


@dataclass(frozen=True, kw_only=True)
class Command(Action):
    """A program with its arguments. What it reads and writes beyond `inputs` and `outputs` is seen as it runs."""

    name: str
    """For people, such as `preprocess` or `ptxas`."""
    argv: tuple[str, ...]
    env: tuple[tuple[str, str], ...] = ()
    """These are set on top of the caller's variables."""
    stdin: str = ""
    """The digest of what it will read there."""
    stdout: str | None = None
    """This file takes the stream."""
    interactive: bool = False
    """It keeps the caller's own streams."""
    watched: bool = True
    uncacheable: str | None = None
    """A key of `counters.REASONS`."""
    names: tuple[str, ...] = ()
    """Names that are arbitrary, such as those of temporary files. Another run may have others."""
    anonymous: tuple[str, ...] = ()
    """Inputs and outputs by whose paths the result is not expected to change."""
    substitutes: tuple[tuple[str, str], ...] = ()
    """It reads the second file of a pair in place of the first, if the second has been written."""
    split: tuple[Action, ...] = ()
    """The same work as several actions, which show an image on its way."""
    retry: Command | None = None
    """After a failure this runs in its place, because it tells better what is wrong."""
    removes_on_failure: tuple[str, ...] = ()
    only_preprocesses: bool = False
    embeds: bool = False
    """It copies the device code in its inputs to its outputs, without looking at the instructions."""
    links: bool = False
    """Its inputs may hold notes for the link, which mean nothing to it."""

    def failure(self, status: int) -> tuple[int, str]:
        """The driver's exit status and last words, when this command has ended with `status`."""
        return status, ""

    def unseen(self) -> Unseen:
        return Unseen()

    def portable(self) -> Portable | None:
        return None

    def pasted_lines(self, path: str, data: bytes, folders: list[bytes]) -> re.Pattern[bytes] | None:
        """How those lines of an output start in which a name, or one of the folders, is only pasted in."""
        return None

    def substituted(self) -> Command:
        """The command as it is to run, once the actions before it are done."""
        if not (pairs := {old: new for old, new in self.substitutes if os.path.exists(new)}):
            return self
        return replace(
            self,
            argv=tuple(with_paths(word, pairs) for word in self.argv),
            inputs=tuple(pairs.get(path, path) for path in self.inputs),
            anonymous=(*(path for path in self.anonymous if path not in pairs), *pairs.values()),
            substitutes=(),
        )


def with_paths(word: str, paths: dict[str, str]) -> str:
    """An argument with another path, if it is one of `paths` or ends in an equals sign and one of them."""
    old = next((path for path in paths if word == path or word.endswith(f"={path}")), None)
    return word if old is None else word.removesuffix(old) + paths[old]


@dataclass(frozen=True, kw_only=True)
class Write(Action):
    """Writes `data` to its output, or to stdout if it has none."""

    data: bytes

    def perform(self) -> bytes | None:
        for path in self.outputs:
            files.write_output(path, self.data)
        return None if self.outputs else self.data


@dataclass(frozen=True, kw_only=True)
class Deliver(Action):
    """Gives a file that was written in a folder of its own its real name, and takes along what lies beside it."""

    stream: str | None = "-"
    """An output of this name is stdout."""

    def _moves(self) -> dict[str, str]:
        (written, *_), (output,) = self.inputs, self.outputs
        folder, own = os.path.split(written)
        names = sorted(os.listdir(folder), key=own.__eq__) if os.path.isdir(folder) else []
        return {
            os.path.join(folder, name): output if name == own else os.path.join(os.path.dirname(output), name)
            for name in names
            if os.path.isfile(os.path.join(folder, name))
        }

    def destinations(self) -> list[str]:
        return [path for path in self._moves().values() if path != self.stream]

    def perform(self) -> bytes | None:
        printed = None
        for old, new in self._moves().items():
            if new == self.stream:
                printed = files.read(old)
            else:
                files.write_output(new, files.read(old))
        return printed
