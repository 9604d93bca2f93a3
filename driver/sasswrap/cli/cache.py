"""`sasswrap cache stats` and `sasswrap cache clear`."""

from __future__ import annotations

import argparse

from sasswrap import counters
from sasswrap.cache import stats, upkeep
from sasswrap.cache.store import Store
from sasswrap.cli.output import count, show
from sasswrap.config import find
from sasswrap.config.settings import CacheSettings
from sasswrap.errors import Error


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=_ACTIONS, help="show the counters, or delete every entry, record and counter")
    parser.epilog = "Example: sasswrap cache stats --json"


def run(options: argparse.Namespace) -> int:
    _ACTIONS[options.action](Store(CacheSettings(find.find(options.config, None))), options.json)
    return 0


def _megabytes(size: int) -> str:
    return f"{size / 1e6:,.1f} MB"


def _stats(store: Store, as_json: bool) -> None:
    totals, items, settings = stats.read(store), upkeep.items(store), store.settings
    hits, misses, size = (totals.get(counters.HIT, 0), totals.get(counters.MISS, 0), sum(item.size for item in items))
    reasons = {reason: totals.get(reason, 0) for reason in counters.REASONS}
    lines = [
        f"directory   {settings.dir}",
        f"size        {_megabytes(size)} in {count(len(items), 'file')}"
        + (f", limit {_megabytes(settings.max_size)}" if settings.max_size else ""),
        f"hits        {hits}",
        f"misses      {misses}",
        f"not cached  {sum(reasons.values())}",
        *(f"  {total:>8}  {reason}: {counters.REASONS[reason]}" for reason, total in reasons.items() if total),
    ]
    document = {"dir": settings.dir, "size": size, "max_size": settings.max_size, "files": len(items)}
    show(as_json, {**document, "hits": hits, "misses": misses, "not_cached": reasons}, lines)


def _clear(store: Store, as_json: bool) -> None:
    if store.settings.read_only:
        raise Error(f"the cache in {store.settings.dir} is read-only. Set SASSWRAP_CACHE_READ_ONLY=0 to clear it.")
    items = upkeep.clear(store)
    size = sum(item.size for item in items)
    line = f"removed {count(len(items), 'file')}, {_megabytes(size)}, from {store.settings.dir}"
    show(as_json, {"dir": store.settings.dir, "files": len(items), "size": size}, [line])


_ACTIONS = {"stats": _stats, "clear": _clear}
