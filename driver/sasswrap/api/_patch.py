"""`patch`: the passes on code that a program holds in memory."""

from __future__ import annotations

import os
import threading
import time
from dataclasses import dataclass, replace

from sasswrap import files
from sasswrap.call import Call
from sasswrap.compilers.invocation import Invocation
from sasswrap.containers.walk import UnknownFormat
from sasswrap.engine import run as engine
from sasswrap.engine.findings import Finding
from sasswrap.errors import CheckFailed, ConfigError, Damaged, Error, InputError, PassFailed, Unreachable
from sasswrap.patching.finished import FinishedFile
from sasswrap.patching.patcher import Patcher
from sasswrap.wrapper import in_memory

_LABEL = "the data"
_lock = threading.RLock()
"""The engine shares its tables between calls, and fills them as it goes."""


@dataclass(frozen=True)
class Patched:
    data: bytes
    findings: list[Finding]


class _Data(Invocation):
    is_in_memory = True

    def __init__(self, data: bytes) -> None:
        super().__init__([])
        self.products = {f"api.patch#{files.digest(data)[:8]}": []}


def patch(data: bytes | bytearray | memoryview, config: str | os.PathLike[str] | None = None) -> Patched:
    """Run a config's passes on an image, or on any container of images, as `sasswrap apply` would on a file.

    With no `config`, it is the one in SASSWRAP_CONFIG, or else the nearest above the working directory.
    Raises `ConfigError`, `InputError`, `Unreachable`, `PassFailed` or `CheckFailed`. Threads take turns.
    """
    given, has_begun = bytes(memoryview(data)), False

    def work(patcher: Patcher, _: str) -> Patched:
        nonlocal has_begun
        has_begun = True
        (loaded,) = patcher.configs.own
        job = FinishedFile(_LABEL, loaded, data=given, findings=patcher.findings, session=patcher.session)
        try:
            new, is_changed = job.run()
        except Error as error:
            if isinstance(error, (Damaged, UnknownFormat)) or not job.images:
                raise InputError(str(error)) from None
            raise
        engine.enforce(job.findings)
        findings = [replace(finding, offsets=list(finding.offsets)) for finding in job.findings]
        return Patched(bytes(new) if is_changed else given, findings)

    try:
        _need_a_working_directory()
        with _lock:
            call = Call("api", _Data(given), None, None if config is None else os.fspath(config), tool="sasswrap.api")
            call.started = time.time()
            if not (call.config or call.disabled):
                raise Error("no sasswrap.toml was found above the working directory. Name one with config=PATH.")
            return Patched(given, []) if call.disabled else in_memory.run(call, work)
    except (CheckFailed, InputError, Unreachable):
        raise
    except Error as error:
        raise (PassFailed if has_begun else ConfigError)(str(error)) from error.__cause__


def _need_a_working_directory() -> None:
    try:
        os.getcwd()
    except FileNotFoundError:
        raise Error("the working directory has been deleted. Change to one that exists.") from None


def _renew_the_lock() -> None:
    """Another thread may have held it, and that thread does not exist in the child."""
    global _lock
    _lock = threading.RLock()


os.register_at_fork(after_in_child=_renew_the_lock)
