"""Takes the names that differ from run to run out of what is hashed and stored, and puts this run's back.

Such names are those of temporary files and, with `base_dir`, the checkout's folders. A result in which one of them
is left depends on it, and is pinned to its value.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable

from sasswrap.cache import key

_TOKEN = re.compile(rb"\x01sasswrap:(\w+)\x02")
_UNUSUAL = re.compile(r"[^A-Za-z0-9_./+@=,-]")  # What one format or another would escape.


def movable_folders(bases: list[str], words: Iterable[str]) -> dict[str, str]:
    """The folders that another checkout would have in other places, each with a label that it would share.

    They are the working directory with its parents as far up as a base, and any other base that a word names. So a
    base can be the checkout, or a folder that holds several.
    """
    if not bases:
        return {}
    spellings = list(dict.fromkeys(path for base in bases for path in (base, os.path.realpath(base))))
    inside = tuple(os.path.join(base, "") for base in spellings)
    found: dict[str, str] = {}
    for number, folder in enumerate(key.working_folders()):
        found.setdefault(folder, f"cwd{number}")
        height = 0
        while folder != "/" and os.path.join(folder := os.path.dirname(folder), "").startswith(inside):
            height += 1
            found.setdefault(folder, f"cwd{number}_{height}")
    for word in words:
        for base in spellings:
            if os.path.join(base, "") in word + "/":
                found.setdefault(base, f"base{len(found)}")
    return {label: folder for folder, label in found.items() if folder != "/"}


def has_labels(data: bytes) -> bool:
    return b"\1" in data and bool(_TOKEN.search(data))


class PathMap:
    def __init__(self, folders: dict[str, str], names: dict[str, str]) -> None:
        self.folders, self.names = folders, names
        self.values = folders | names
        self._labels = {os.fsencode(value): label for label, value in reversed(self.values.items())}
        whole = set(map(os.fsencode, folders.values()))
        choices = [
            re.escape(value) + (rb"(?![\w.+-])" if value in whole else b"")
            for value in sorted(self._labels, key=len, reverse=True)
        ]
        self._pattern = re.compile(b"|".join(choices) or rb"(?!)")

    def with_names(self, names: dict[str, str]) -> PathMap:
        return PathMap(self.folders, self.names | names)

    def style(self) -> list[str]:
        """For keys. A folder is put back unescaped, so it may stand only for one with the same odd characters."""
        return sorted({character for folder in self.folders.values() for character in _UNUSUAL.findall(folder)} - {" "})

    def normalise(self, data: bytes) -> bytes:
        return self._pattern.sub(lambda match: b"\1sasswrap:%s\2" % self._labels[match[0]].encode(), data)

    def normalise_word(self, word: str) -> str:
        return os.fsdecode(self.normalise(os.fsencode(word)))

    def normalise_lines(self, data: bytes, lines: re.Pattern[bytes]) -> bytes:
        """Only in the lines that start as `lines` says."""
        spans = {}
        for value in self._labels:
            end = 0
            while (position := data.find(value, end)) >= 0:
                end = data.find(b"\n", position) + 1 or len(data)
                spans[data.rfind(b"\n", 0, position) + 1] = end
        pieces: list[bytes] = []
        done = 0
        for start, end in sorted(spans.items()):
            if lines.match(data, start):
                pieces += [data[done:start], self.normalise(data[start:end])]
                done = end
        return b"".join([*pieces, data[done:]])

    def restore(self, data: bytes) -> bytes:
        """Raises KeyError for a name that this run does not have."""
        return _TOKEN.sub(lambda match: os.fsencode(self.values[match[1].decode()]), data) if has_labels(data) else data

    def values_in(self, normalised: bytes) -> dict[str, str]:
        labels = sorted(set(map(bytes.decode, _TOKEN.findall(normalised)))) if has_labels(normalised) else []
        return {label: self.values[label] for label in labels}

    def labels_in(self, word: str) -> set[str]:
        return set(self.values_in(self.normalise(os.fsencode(word))))

    def moves(self, path: str) -> bool:
        return not self.labels_in(path).isdisjoint(self.folders)

    def left_in(self, data: bytes) -> set[str]:
        """The labels of the values that may be in `data`. PTX spells a string as a list of numbers."""
        found = {label for label, name in self.names.items() if os.fsencode(name) in data}
        for label, folder in self.folders.items():
            start = os.fsencode(_UNUSUAL.split(folder)[0])
            if start in data or ", ".join(map(str, start)).encode() in data:
                found.add(label)
        return found
