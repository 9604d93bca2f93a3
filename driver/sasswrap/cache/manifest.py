"""What a compile depended on, written down so that checking it takes about one stat per file."""

from __future__ import annotations

import os

from sasswrap import files

# An observation is four fields: one of these kinds, a subject, a signature and a detail.
FILE = "f"  # The detail is its digest, which decides when the signature differs.
TOOL = "t"  # Judged by its signature alone, which is empty if it is absent.
ABSENT = "a"  # A folder, and the names not in it, joined by slashes. They are looked up only if it changed.
NOT_A_FILE = "n"
VARIABLE = "v"  # The detail is the digest of its value.
GLOB = "g"  # The detail is the digest of its matches.


def encode(observations: list[tuple[str, str, str, str]]) -> bytes:
    return os.fsencode("\0".join(field for observation in observations for field in observation))


def holds(encoded: bytes) -> bool:
    """Whether every observation is still true."""
    fields = iter(os.fsdecode(encoded).split("\0"))
    try:
        return all(map(_holds, fields, fields, fields, fields))
    except OSError:
        return False


def _holds(kind: str, subject: str, signature: str, detail: str) -> bool:
    if kind == FILE:
        return files.signature_of(subject) == signature or (
            os.path.isfile(subject) and files.digest(files.read(subject)) == detail
        )
    if kind == TOOL:
        return files.signature_of(subject) == signature
    if kind == ABSENT:
        return bool(signature and files.signature_of(subject) == signature) or not any(
            os.path.lexists(f"{subject}/{name}") for name in detail.split("/")
        )
    if kind == NOT_A_FILE:
        return not os.path.isfile(subject)
    if kind == VARIABLE:
        return variable_digest(subject) == detail
    return kind == GLOB and glob_digest(subject) == detail


def variable_digest(name: str) -> str:
    return files.digest(ascii(os.environ.get(name)).encode())


def glob_digest(pattern: str) -> str:
    import glob

    matches = [path for path in glob.glob(pattern, recursive=True) if os.path.isfile(path)]
    return files.digest(ascii(sorted(matches)).encode())
