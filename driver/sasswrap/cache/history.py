"""How the last compile of each file ended, for `sasswrap cache explain`."""

from __future__ import annotations

import os

from sasswrap.cache import key

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.cache.store import Store

_MAX_TARGETS = 4


class History:
    """One file's entry: the outcome, the reasons as JSON, and an account for each target that it was built into."""

    def __init__(self, store: Store, path: str) -> None:
        self._store, self._key = store, key.of("history", os.path.abspath(path))
        self._parts = store.get(self._key) or [b"", b""]
        self.outcome, self.reasons = self._parts[0].decode(), self._parts[1]
        self.accounts = dict(zip(self._parts[2::2], map(bytes.decode, self._parts[3::2]), strict=True))
        """The latest comes first."""

    def account_for(self, outputs: list[str]) -> str | None:
        """That of the last compile into the same outputs, or else of the last."""
        return self.accounts.get(_target(outputs)) or next(iter(self.accounts.values()), None)

    def add(self, outcome: str, reasons: bytes, outputs: list[str], account: str | None) -> None:
        """Raises OSError."""
        latest = {_target(outputs): account} if account else {}
        kept = list((latest | self.accounts | latest).items())[:_MAX_TARGETS]
        parts = [outcome.encode(), reasons, *(part for target, name in kept for part in (target, name.encode()))]
        if parts != self._parts:
            self._store.put(self._key, parts)


def _target(outputs: list[str]) -> bytes:
    return key.of(os.getcwd(), outputs).encode()
