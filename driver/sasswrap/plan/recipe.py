"""What a step's result depends on. An adapter fills this in, and the cache can then stand in for the step."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class HeaderSearch:
    """One run of a C preprocessor."""

    used: list[str]
    folders: list[str]
    forced: list[str]
    """Names included from the command line."""
    compiled: bool
    """The text went straight into a compiler, so no output shows what `__FILE__` became."""


@dataclass
class Reads:
    """What a step turned out to depend on, beyond its words and its inputs."""

    programs: list[str] = field(default_factory=list)
    """Paths, or names to find on the step's PATH."""
    files: list[str] = field(default_factory=list)
    """By their contents, or by their absence."""
    probed: list[str] = field(default_factory=list)
    """Files of which only the presence counts."""
    dated: list[str] = field(default_factory=list)
    """Files whose time stamp and size are written into an output."""
    variables: list[str] = field(default_factory=list)
    searches: list[HeaderSearch] = field(default_factory=list)
    exposed: list[str] = field(default_factory=list)
    """Words whose spelling may have reached an output in a form that no search would find."""
    opaque: bool = False
    """So may every path but those of temporary files, and the working directory."""
    unique: bool = False
    """An output holds a random id, which no other call may share."""


@dataclass
class Recipe:
    words: list[str]
    """The command, as far as it decides the result."""
    inputs: list[str]
    outputs: list[str]
    reads: Callable[[bytes], Reads]
    """Called after a run, with its messages. It may raise `Uncacheable`."""
    has_strays: Callable[[], bool] = lambda: False
    """Called as it ends: whether it wrote more than its outputs. A later step might read that."""
    work: list[str] | None = None
    """To run in place of the step's own command, if `reads` needs that."""
    names: list[str] = field(default_factory=list)
    """Names that are arbitrary, such as those of temporary files. Another run may have others."""
    anonymous: list[str] = field(default_factory=list)
    """Those of the words that name a file by which the result is not expected to change."""
    mapped: list[str] = field(default_factory=list)
    """Folders that the step takes off the front of the paths that it records."""
    mere_spelling: Callable[[str, bytes, list[bytes]], re.Pattern[bytes] | None] = lambda path, data, folders: None
    """From a file, its contents and the folders that can move: the lines in which a name is only pasted in."""
    embeds: bool = False
    """It copies the device code in its inputs to its outputs, without looking at the instructions."""
    links: bool = False
    """Its inputs may hold notes for the link, which mean nothing to it."""


Question = Callable[[], tuple[str | None, Reads]]
"""Runs a tool to learn something, and tells what the answer depends on."""

Ask = Callable[[list[str], Question], str | None]
"""Answers a question, perhaps from memory. The words are all else that the answer depends on."""


class Outdated(Exception):
    """A remembered answer was wrong. The call must start again without it."""


def ask_afresh(words: list[str], question: Question) -> str | None:
    return question()[0]
