"""What a whole call depended on, written down so that checking it takes about one stat per file."""

from __future__ import annotations

import os

from sasswrap import files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

# An observation is a kind, a subject and a detail. These three also have the subject's signature. While that is
# unchanged, the detail is not looked at.
FILE = "f"  # The detail is its digest.
TOOL = "t"  # Too big to read on a hit, or absent. The signature alone decides.
ABSENT = "a"  # A folder. The detail is the names not in it, joined by slashes.
# For these, the detail is what `MEASURES` gives.
IS_FILE = "n"
REAL_PATH = "r"
DATE = "d"
VARIABLE = "v"
GLOB = "g"

PARTS = 4
_FEW = 24


def _date(path: str) -> str:
    return f"{int(os.path.getmtime(path))} {os.path.getsize(path)}" if os.path.exists(path) else ""


def _matches(pattern: str) -> str:
    import glob

    return files.digest(ascii(sorted(filter(os.path.isfile, glob.glob(pattern, recursive=True)))).encode())


MEASURES: dict[str, Callable[[str], str]] = {
    IS_FILE: lambda path: "yes" if os.path.isfile(path) else "",
    REAL_PATH: os.path.realpath,
    DATE: _date,
    VARIABLE: lambda name: files.digest(ascii(os.environ.get(name)).encode()),
    GLOB: _matches,
}


def encode(signed: list[tuple[str, str, str, str]], measured: list[tuple[str, str, str]]) -> list[bytes]:
    """A signed observation ends in its signature. Each field has a column, so a hit decodes only what it needs."""
    columns = (
        [subject for _, subject, _, _ in signed],
        [signature for *_, signature in signed],
        [kind + detail for kind, _, detail, _ in signed],
        [field for observation in measured for field in observation],
    )
    return [os.fsencode("\0".join(column)) for column in columns]


def changes(parts: list[bytes]) -> Iterator[tuple[str, str]]:
    """The kind and subject of each observation that is no longer true. For a folder, the path that has appeared."""
    subjects, signatures, details, measured = parts
    paths = subjects.split(b"\0") if subjects else []
    now = list(map(files.signature_of, paths))
    if "\0".join(now).encode() != signatures:
        rows = zip(paths, now, signatures.decode().split("\0"), details.split(b"\0"), strict=False)
        for path, new, old, detail in rows:
            if new != old:
                yield from _changes_at(os.fsdecode(detail[:1]), os.fsdecode(path), os.fsdecode(detail[1:]))
    fields = iter(os.fsdecode(measured).split("\0"))
    for kind, subject, expected in zip(fields, fields, fields, strict=False):
        if MEASURES[kind](subject) != expected:
            yield kind, subject


def digests(parts: list[bytes]) -> dict[tuple[str, str], str]:
    """From a path and a signature to the digest that the file had."""
    rows = zip(*(os.fsdecode(part).split("\0") for part in parts[:3]), strict=True)
    return {(path, signature): detail[1:] for path, signature, detail in rows if detail[:1] == FILE}


def _changes_at(kind: str, path: str, detail: str) -> Iterator[tuple[str, str]]:
    if kind == ABSENT:
        names = detail.split("/")
        if len(names) > _FEW and (present := listing(path)) is not None:
            names = [name for name in names if name.lower() in present]
        yield from ((kind, f"{path}/{name}") for name in names if os.path.lexists(f"{path}/{name}"))
        return
    try:
        if kind == FILE and os.path.isfile(path) and files.digest(files.read(path)) == detail:
            return
    except OSError:
        pass
    yield kind, path


def listing(folder: str) -> frozenset[str] | None:
    """The names in a folder, in lower case as some file systems ignore it. None if it cannot be read."""
    try:
        return frozenset(map(str.lower, os.listdir(folder)))
    except (FileNotFoundError, NotADirectoryError):
        return frozenset()
    except OSError:
        return None
