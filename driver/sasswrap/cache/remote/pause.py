"""Tells the rest of a build to leave a failing server alone, so that the build waits for it once."""

from __future__ import annotations

import os
import tempfile
import time
from contextlib import suppress

from sasswrap import files
from sasswrap.cache.store import Store

PREFIX = "remote-pause-"
_QUIET_SECONDS = 60
_LONGEST_SECONDS = 30 * 60


class Pause:
    """It lasts while calls keep coming, as they do in a build. It is a file: when it began, and why."""

    def __init__(self, store: Store, what: str) -> None:
        settings, self._store = store.settings, store
        access = [settings.remote, settings.remote_token, settings.remote_ca, settings.client_certificate]
        name = PREFIX + files.digest(ascii([settings.dir, access, what]).encode())[:8]
        self._paths = [os.path.join(tempfile.gettempdir(), f"sasswrap-{os.geteuid()}-{name}")]
        if not settings.read_only:
            self._paths.insert(0, os.path.join(settings.dir, name))
        self._served = self._paths[0] + "-served"
        self.reason: str | None = None
        for path in self._paths:
            with suppress(OSError, ValueError):
                began, _, reason = files.read(path).decode("ascii").partition(" ")
                now = time.time()
                if abs(now - os.path.getmtime(path)) < _QUIET_SECONDS and abs(now - int(began)) < _LONGEST_SECONDS:
                    self.reason, self._paths = reason, [path]
                    break

    def begin(self, reason: str) -> None:
        self.reason = reason
        for path in self._paths:
            with suppress(OSError):
                self._store.make_folder(os.path.dirname(path))
                files.replace(path, f"{time.time():.0f} {reason}".encode(), self._store.mode(0o666))
                self._paths = [path]
                return

    def prolong(self) -> None:
        if self.reason:
            with suppress(OSError):
                os.utime(self._paths[0])

    def note_served(self, seconds: float) -> None:
        """The server has done a job that it was given so long ago."""
        with suppress(OSError):
            files.replace(self._served, str(time.time() - seconds).encode(), self._store.mode(0o666))

    def was_overtaken(self, seconds: float) -> bool:
        """Whether it has done a job, for any call, that it was given in the last `seconds`."""
        try:
            return 0 <= time.time() - float(files.read(self._served)) < seconds
        except (OSError, ValueError):
            return False
