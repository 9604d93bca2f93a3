"""Whole calls in the local store: under a call's key, a few manifests, each with the key of its result."""

from __future__ import annotations

from sasswrap import files
from sasswrap.cache import manifest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.cache.store import Store

_MAX_MANIFESTS = 8
_STRIDE = manifest.PARTS + 1


class Result:
    def __init__(
        self,
        outputs: list[bytes],
        transcript: list[tuple[int, bytes]],
        lines: bytes,
        record: bytes,
        milliseconds: int,
        account: str,
    ) -> None:
        self.outputs = outputs
        """In the order of the call's own list of outputs."""
        self.transcript = transcript
        self.lines = lines
        """What the passes found, as text and as JSON."""
        self.record = record
        self.milliseconds = milliseconds
        """What its steps took to run."""
        self.account = account
        """The key of the entry that tells what went into it."""


def find(store: Store, key: str, output_count: int) -> Result | None:
    index = store.get(key) or []
    for start in range(0, len(index), _STRIDE):
        *observations, result_key = index[start : start + _STRIDE]
        if not any(manifest.changes(observations)) and (parts := store.get(result_key.decode())):
            lines, record, milliseconds, account, *rest = parts
            store.touch(key, result_key.decode(), account.decode())
            said = decode_transcript(rest[output_count:])
            return Result(rest[:output_count], said, lines, record, int(milliseconds), account.decode())
    return None


def save(store: Store, key: str, observations: list[bytes], result: Result) -> str:
    """Returns the result's key. Raises OSError."""
    result_key = files.digest(key.encode(), *observations)
    about = [result.lines, result.record, b"%d" % result.milliseconds, result.account.encode()]
    store.put(result_key, [*about, *result.outputs, *encode_transcript(result.transcript)])
    store.put(key, [*observations, result_key.encode(), *(store.get(key) or [])][: _STRIDE * _MAX_MANIFESTS])
    return result_key


def encode_transcript(transcript: list[tuple[int, bytes]]) -> list[bytes]:
    return [b"%d%s" % item for item in transcript]


def decode_transcript(parts: list[bytes]) -> list[tuple[int, bytes]]:
    return [(1 if part[:1] == b"1" else 2, part[1:]) for part in parts]
