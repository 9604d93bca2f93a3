"""`sasswrap cache`: stats, explain, trim, verify and clear."""

from __future__ import annotations

import argparse
import json
import os
from collections import Counter

from sasswrap import counters
from sasswrap.cache import stats, upkeep
from sasswrap.cache.remote.client import Remote
from sasswrap.cache.remote.pause import Pause
from sasswrap.cache.store import Store
from sasswrap.cli.output import count, show
from sasswrap.config import find
from sasswrap.config.settings import CacheSettings, parse_size
from sasswrap.errors import Error
from sasswrap.records import explanation
from sasswrap.records.history import History

_EPILOG = """\
actions:
  stats           show the counters, the size and the time saved
  explain [FILE]  tell why the last compile of a source, or the last compile that missed, was not a hit
  trim            delete what was used longest ago, down to the size limit
  verify          check every entry, and delete the damaged; exit 1 if there were any
  clear [FILE]    delete every entry, record and counter, or only the results of a source's last compile

Example: sasswrap cache explain src/kernel.cu"""
_REASONS_SHOWN = 20


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=_ACTIONS)
    parser.add_argument("file", nargs="?", metavar="FILE", help="a source, or the output of a link")
    parser.add_argument("--max-size", metavar="SIZE", help="for trim, in place of the configured limit")
    parser.epilog, parser.formatter_class = _EPILOG, argparse.RawDescriptionHelpFormatter


def run(options: argparse.Namespace) -> int:
    if options.file and options.action not in ("explain", "clear"):
        raise Error(f"cache {options.action} takes no file. Leave {options.file} out.")
    if options.max_size and options.action != "trim":
        raise Error("--max-size is for cache trim alone. Leave it out.")
    document = find.find(options.config, options.file)
    if document:
        document.check_requires()
    store = Store(CacheSettings(document))
    if options.action in ("trim", "clear") and store.settings.read_only:
        raise Error(
            f"the cache in {store.settings.dir} is read-only. Set SASSWRAP_CACHE_READ_ONLY=0 to {options.action} it."
        )
    return _ACTIONS[options.action](store, options) or 0


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _stats(store: Store, options: argparse.Namespace) -> None:
    totals, items, settings = Counter(stats.read(store)), upkeep.items(store), store.settings
    size, seconds = sum(item.size for item in items), totals[counters.MILLISECONDS_SAVED] / 1e3
    reasons = {reason: totals[reason] for reason in counters.REASONS}
    steps = {"reused": totals[counters.STEPS_REUSED], "run": totals[counters.STEPS_RUN]}
    remote = {
        "url": settings.remote_shown,
        "hits": totals[counters.REMOTE_HITS],
        "writes": totals[counters.REMOTE_WRITES],
        "errors": totals[counters.REMOTE_ERRORS],
        "paused": Remote(store).trouble if settings.remote else None,
    }
    local = {reason: totals[counters.LOCAL + reason] for reason in counters.LOCAL_REASONS}
    paused = Pause(store, "execute").reason if settings.uses_workers else None
    workers = {"ran": totals[counters.REMOTE_RUNS], "ran_here": local, "paused": paused}
    lines = [
        f"directory   {settings.dir}",
        f"size        {_megabytes(size)} in {count(len(items), 'file')}"
        + (f", limit {_megabytes(settings.max_size)}" if settings.max_size else ""),
        f"hits        {totals[counters.HIT]}",
        f"misses      {totals[counters.MISS]}",
        f"steps       {steps['reused']} reused, {steps['run']} run",
        f"time saved  {seconds:,.1f} s",
        f"not cached  {sum(reasons.values())}",
        *(f"  {total:>8}  {reason}: {counters.REASONS[reason]}" for reason, total in reasons.items() if total),
    ]
    if settings.remote:
        lines.append(f"remote      {remote['url']} {remote['paused'] or ''}".rstrip())
        lines.append("            " + ", ".join(f"{remote[name]} {name}" for name in ("hits", "writes", "errors")))
    if settings.uses_workers or workers["ran"]:
        lines.append(
            f"workers     ran {count(totals[counters.REMOTE_RUNS], 'step')}, and {sum(local.values())} ran here"
        )
        lines += [f"  {n:>8}  {reason}: {counters.LOCAL_REASONS[reason]}" for reason, n in local.items() if n]
        lines += [f"            not used for now: {paused}"] * bool(paused)
    document = {"dir": settings.dir, "size": size, "max_size": settings.max_size, "files": len(items)}
    counts = {"hits": totals[counters.HIT], "misses": totals[counters.MISS], "not_cached": reasons}
    shared = {"remote": remote, "workers": workers}
    show(options.json, {**document, **counts, "steps": steps, "seconds_saved": seconds, **shared}, lines)


def _history(store: Store, path: str | None) -> tuple[str, History]:
    if not (path := path or explanation.last_miss(store)):
        raise Error(f"no miss is on record in {store.settings.dir}. Name a source that was compiled with this cache.")
    if not (history := History(store, path)).latest.outcome:
        advice = "Name a source, or a link's output" if os.path.exists(path) else "Give its path from this folder"
        raise Error(f"no compile of {path} is on record in {store.settings.dir}. {advice}.")
    return path, history


def _explain(store: Store, options: argparse.Namespace) -> None:
    path, history = _history(store, options.file)
    details = {"reasons": [], "ran": [], "reused": [], "cause": ""} | json.loads(history.latest.details or "{}")
    outcome = history.latest.outcome.decode()
    reasons = [dict(zip(("kind", "name", "change"), reason, strict=True)) for reason in details["reasons"]]
    why_not = counters.REASONS.get(outcome)
    lines = [f"{path}: the last compile was " + (f"not cached: {why_not}" if why_not else f"a {outcome}")]
    lines += [f"  because of {details['cause']}"] * bool(details["cause"] and outcome != "link")
    lines += [f"  {' '.join(reason.values())}".replace("  history ", "  ") for reason in reasons[:_REASONS_SHOWN]]
    lines += [f"  and {len(reasons) - _REASONS_SHOWN:,} more, which --json lists"] * (len(reasons) > _REASONS_SHOWN)
    lines += [f"{name + ':':<8}{', '.join(details[name])}" for name in ("ran", "reused") if details[name]]
    show(options.json, {"file": path, "cache": outcome, **details, "reasons": reasons}, lines)


def _removed(store: Store, sizes: list[int], as_json: bool) -> None:
    line = f"removed {count(len(sizes), 'file')}, {_megabytes(sum(sizes))}, from {store.settings.dir}"
    show(as_json, {"dir": store.settings.dir, "files": len(sizes), "size": sum(sizes)}, [line])


def _trim(store: Store, options: argparse.Namespace) -> None:
    try:
        limit = parse_size(options.max_size) if options.max_size else store.settings.max_size or 1 << 62
    except ValueError as wanted:
        raise Error(f"--max-size must be {wanted}, not '{options.max_size}'.") from None
    _removed(store, [item.size for item in upkeep.trim(store, limit)], options.json)


def _verify(store: Store, options: argparse.Namespace) -> int:
    verdict = upkeep.verify(store)
    lines = [f"damaged{'' if store.settings.read_only else ', and removed'}: {path}" for path in verdict.damaged]
    lines.append(
        f"{verdict.sound:,} sound, {len(verdict.damaged):,} damaged, {verdict.other_format:,} in another format"
    )
    show(options.json, {"dir": store.settings.dir, **verdict._asdict()}, lines)
    return int(bool(verdict.damaged))


def _clear(store: Store, options: argparse.Namespace) -> None:
    if not options.file:
        return _removed(store, upkeep.clear(store), options.json)
    keys = explanation.entries_of(store, _history(store, options.file)[1])
    sizes = upkeep.remove(store, list(map(store.path, keys)))
    if store.settings.remote:
        remote = Remote(store)
        remote.send(lambda connection: connection.delete(keys))
        remote.finish(was_useful=True)
        if remote.trouble and not store.settings.remote_read_only:
            raise Error(f"{store.settings.remote_shown} {remote.trouble}. It may still have the results; try again.")
    return _removed(store, sizes, options.json)


_ACTIONS = {"stats": _stats, "explain": _explain, "trim": _trim, "verify": _verify, "clear": _clear}
