"""Splits a command line of NVIDIA's tools into options, by a table of flags. Option files are opened up."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator

from sasswrap import files
from sasswrap.errors import Error

INPUT = ""
_MAX_DEPTH = 32
_MAX_FILES = 10_000


class Option:
    def __init__(self, name: str, value: str | None, words: list[str], known: bool = True) -> None:
        self.name = name
        """The first spelling in the table, or INPUT for a file."""
        self.value = value
        self.words = words
        """As written."""
        self.known = known


class Table:
    """Built from rows like `-o,--output-file=`: the spellings of a flag, and `=` if it takes a value."""

    def __init__(self, rows: str, joined: str) -> None:
        self.joined = joined.split()
        """Flags whose value may follow with nothing between, as in -O3."""
        self._rows = {name: row for row in rows.split() for name in row.rstrip("=").split(",")}

    def spellings(self, name: str) -> list[str]:
        return self._rows.get(name, name).rstrip("=").split(",")

    def match(self, word: str, following: str | None) -> Option | None:
        name, equals, value = word.partition("=")
        if row := self._rows.get(name):
            name = self.spellings(name)[0]
            if equals or not row.endswith("="):
                return Option(name, value if equals else None, [word])
            return Option(name, following, [word] if following is None else [word, following])
        for prefix in self.joined:
            if word.startswith(prefix):
                return Option(prefix, word[len(prefix) :], [word])
        return None


def scan(args: list[str], match: Callable[[str, str | None], Option | None]) -> tuple[list[Option], list[str]]:
    """The options in order, and the option files that they came from."""
    opened: list[str] = []

    def options(words: list[str], depth: int) -> Iterator[Option]:
        position = 0
        while position < len(words):
            word, following = words[position], words[position + 1] if position + 1 < len(words) else None
            if not word.startswith("-") or word == "-":
                option = match(word, None) or Option(INPUT, word, [word])
            else:
                option = match(word, following) or Option(word, None, [word], known=False)
            position += len(option.words)
            paths = (option.value or "").split(",") if option.name == "-optf" else []
            opened.extend(streams := list(filter(is_stream, paths)))
            if streams or not paths or not all(map(os.path.isfile, paths)):  # The tool will say what is missing.
                yield option
                continue
            for path in paths:
                yield from options(split(_read(path, depth, opened)), depth + 1)

    return list(options(args, 0)), opened


def with_response_files(args: list[str], split_text: Callable[[str], list[str]], opened: list[str]) -> list[str]:
    """The arguments with each `@FILE` opened up. `opened` gains those files."""

    def words(given: list[str], depth: int) -> Iterator[str]:
        for word in given:
            if word.startswith("@") and is_stream(word[1:]):
                opened.append(word[1:])
            elif word.startswith("@") and os.path.isfile(word[1:]):
                yield from words(split_text(_read(word[1:], depth, opened)), depth + 1)
            else:
                yield word

    return list(words(args, 0))


def is_stream(path: str) -> bool:
    """Whether an option file can be read only once, and so by the real tool alone."""
    return files.is_descriptor(path) or (os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode))


def _read(path: str, depth: int, opened: list[str]) -> str:
    if depth >= _MAX_DEPTH or len(opened) >= _MAX_FILES:
        raise Error(f"option files nest over {_MAX_DEPTH} deep at {path}. Does one include itself?")
    opened.append(path)
    return os.fsdecode(files.read(path))


def split(text: str) -> list[str]:
    """The words of an option file. Double quotes group, a backslash escapes, and single quotes are plain text."""
    if '"' not in text and "\\" not in text:
        return text.split()
    words, word, quoted = [], "", False
    characters = iter(text)
    for character in characters:
        if character == "\\":
            word += next(characters, "")
        elif character == '"':
            quoted = not quoted
        elif quoted or not character.isspace():
            word += character
        else:
            words.append(word)
            word = ""
    return [word for word in (*words, word) if word]
