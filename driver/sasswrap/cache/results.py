"""Whole compiles in the store: under a call's key, a few manifests, each with the key of its result."""

from __future__ import annotations

from sasswrap import files
from sasswrap.cache import manifest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.cache.store import Store

_MAX_MANIFESTS = 8


class Result:
    def __init__(self, outputs: list[bytes], transcript: list[tuple[int, bytes]], lines: bytes, record: bytes) -> None:
        self.outputs = outputs
        """In the order of the call's own list of outputs."""
        self.transcript = transcript
        self.lines = lines
        """What the passes found, as text and as JSON."""
        self.record = record


def find(store: Store, key: str, output_count: int) -> Result | None:
    candidates = store.get(key) or []
    for observations, result_key in zip(candidates[::2], candidates[1::2], strict=False):
        if manifest.holds(observations) and (parts := store.get(result_key.decode())):
            store.touch(key)
            store.touch(result_key.decode())
            lines, record, *rest = parts
            said = [(1 if part[:1] == b"1" else 2, part[1:]) for part in rest[output_count:]]
            return Result(rest[:output_count], said, lines, record)
    return None


def save(store: Store, key: str, observations: bytes, result: Result) -> int:
    """The number of bytes by which the store grew. Raises OSError."""
    result_key = files.digest(key.encode() + observations)
    said = [b"%d%s" % item for item in result.transcript]
    growth = store.put(result_key, [result.lines, result.record, *result.outputs, *said])
    older = (store.get(key) or [])[: 2 * (_MAX_MANIFESTS - 1)]
    return growth + store.put(key, [observations, result_key.encode(), *older])
