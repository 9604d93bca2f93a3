"""The note that a relocatable compile leaves in its output, for the device link to read.

A link knows no source file, and often runs where no config can be found. The note tells it both.
"""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass

from sasswrap import files
from sasswrap.config.selectors import Origin
from sasswrap.containers import archive
from sasswrap.errors import Error

# Found by search, so that it makes no difference what holds the note or how that was combined.
_MARK = b"\0sasswrap unit note "
_FORMAT = b"1"
_DIGEST = re.compile(re.escape(_MARK + _FORMAT) + rb'\{"config": "(?:[^"\\]|\\.)*", "digest": "(\w{40})')
ANY_DIGEST = files.digest(b"any config").encode()
"""Stands in a cached object for the one part of a note that follows the config's contents."""


@dataclass(frozen=True)
class Note:
    config: str
    digest: str
    """Of the config and its files. It makes the object change when they do, so that builds link again."""
    skipped: list[str]
    origin: Origin
    functions: frozenset[str]
    """The `fingerprint` of each symbol that the unit defines."""

    def encode(self) -> bytes:
        fields = asdict(self) | {"functions": sorted(self.functions)}
        return _MARK + _FORMAT + json.dumps(fields).encode() + b"\0"


def fingerprint(symbol: str) -> str:
    """nvlink and LTO number their copies of a function, as NAME$1 or NAME.2."""
    return files.digest(files.encode(symbol.replace(".", "$").lstrip("$").partition("$")[0]))[:16]


def without_digests(data: bytes) -> bytes:
    return _DIGEST.sub(lambda note: note[0].removesuffix(note[1]) + ANY_DIGEST, data)


def is_in(path: str) -> bool:
    return os.path.isfile(path) and files.load(path).find(_MARK) >= 0


def read(paths: Iterable[str]) -> Iterator[tuple[Note, str]]:
    """Each note in the files, with the file that holds it."""
    for path in paths:
        data = files.load(path)
        yield from read(archive.outside_members(path))
        position = 0
        while (position := data.find(_MARK, position)) >= 0:
            position += len(_MARK)
            yield _decode(bytes(data[position : data.find(b"\0", position)]), path), path


def _decode(text: bytes, path: str) -> Note:
    try:
        if not text.startswith(_FORMAT + b"{"):
            raise ValueError
        fields = json.loads(text[len(_FORMAT) :])
        return Note(**fields | {"origin": Origin(**fields["origin"]), "functions": frozenset(fields["functions"])})
    except (ValueError, TypeError, KeyError):
        raise Error(
            f"{path} holds a note for the device link that this sasswrap cannot read. Compile it again."
        ) from None
