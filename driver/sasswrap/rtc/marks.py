"""Comments at the end of PTX, by which a compile tells a later link what it has done and what is left to do."""

from __future__ import annotations

import re
from base64 import b64decode, b64encode

_NOTE = re.compile(rb"^// sasswrap note ((?:[A-Za-z0-9+/=]{4})+)$", re.MULTILINE)


def edited(digest: str) -> bytes:
    """The passes with this digest have edited the PTX, and must not run on it again."""
    return f"\n// sasswrap passes {digest}\n".encode()


def note(data: bytes) -> bytes:
    """A note to the link holds NULs, which would end the text."""
    return b"\n// sasswrap note %b\n" % b64encode(data)


def notes_in(ptx: bytes) -> bytes:
    return b"".join(map(b64decode, _NOTE.findall(ptx)))
