"""Tells what a call did: in the counters, on stderr or in a log if asked, and in a record per output."""

from __future__ import annotations

import os
import time

from sasswrap import counters, files
from sasswrap.cache import stats
from sasswrap.cache.history import History
from sasswrap.cache.store import REPORTS
from sasswrap.environment import switch

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.wrapper.call import Call

_UNCONFIGURED = b'{"configs": []'
"""How the record of a call starts if neither it nor, in a link, any input has a config."""


def note_history(call: Call, outcome: str, reasons: bytes, account: str | None) -> None:
    try:
        for path in call.subjects():
            History(call.store, path).add(outcome, reasons, call.invocation.outputs, account)
    except OSError:
        pass


def publish(call: Call, outcome: str, lines: bytes, record: bytes, sums: dict[str, int], remark: str = "") -> None:
    """`outcome` is a counter's name. `record` is a JSON object, which gains that name and the time."""
    if call.disabled:
        return
    subjects = list(call.invocation.products) or call.invocation.sources  # The code may go to stdout.
    subject = " ".join(subjects)
    verdict = (
        f"cache {outcome}" if outcome in (counters.HIT, counters.MISS) else f"not cached: {counters.REASONS[outcome]}"
    )
    lines += os.fsencode(f"sasswrap: {subject}: {verdict}{remark}\n")
    if switch("SASSWRAP_VERBOSE"):
        files.emit(2, lines)
    uses_cache = not switch("SASSWRAP_NO_CACHE")
    is_configured, now = not record.startswith(_UNCONFIGURED), time.time()
    this_time = (outcome.encode(), now, max(0, now - call.started_ns / 1e9))
    record = record and b'{"cache": "%s", "time": %.6f, "seconds": %.3f, %s' % (*this_time, record[1:])
    name = os.path.basename(next(iter(subjects), "")).lstrip(".")[:50]
    name += f"-{files.digest(os.fsencode(os.path.join(os.getcwd(), subject)))[:16]}.json"
    try:
        if log := os.environ.get("SASSWRAP_LOG"):
            with open(log, "ab", buffering=0) as file:
                file.write(lines)
        if record and (folder := os.environ.get("SASSWRAP_REPORT_DIR")):
            os.makedirs(folder, exist_ok=True)
            files.write(os.path.join(folder, name), record)
            record = b""
    except OSError as error:
        files.emit(2, os.fsencode(f"sasswrap: warning: cannot write {error.filename}: {error.strerror}.\n"))
    if not uses_cache or call.store.settings.read_only:
        return
    try:
        if record and is_configured:
            call.store.write(os.path.join(call.store.settings.dir, REPORTS, name), record)
    except OSError:
        pass
    size = stats.add(call.store, {outcome: 1, stats.BYTES: call.store.growth, **sums}).get(stats.BYTES, 0)
    if 0 < call.store.settings.max_size < size:
        from sasswrap.cache import upkeep

        upkeep.trim_unless_busy(call.store)
