"""Puts the digest of the passes into the keys under which Python's JIT compilers keep kernels on disk.

The hooks run this file inside the program, as it starts to import one of these packages. That Python may not have
sasswrap, and may be an older one, so only the standard library is used.
"""

from __future__ import annotations

import functools
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

_SETTINGS = ("SASSWRAP_CONFIG", "SASSWRAP_SKIP", "SASSWRAP_DISABLE")
_latest: tuple[list[str], object, str] = [], None, ""
"""The files that the digest covers, their state when it was taken, and the digest."""


def _state(paths: list[str]) -> object:
    """The folders are there because a new file in one may be a new plugin."""
    times = [os.stat(p).st_ctime_ns if os.path.exists(p) else None for p in (*paths, *map(os.path.dirname, paths))]
    return times, list(map(os.environ.get, _SETTINGS))


def _digest() -> str:
    """It follows edits while the program runs, as the passes do. With a broken config, no key is found again."""
    global _latest
    import json
    import subprocess
    import time

    if _latest[1] == _state(_latest[0]):
        return _latest[2]
    try:
        start, env = time.time_ns(), {name: value for name, value in os.environ.items() if name != "LD_PRELOAD"}
        command = [os.environ["_SASSWRAP_COMMAND"], "env", "digest", "--json"]
        answer = json.loads(subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True).stdout)
        if all(os.stat(path).st_ctime_ns < start for path in answer["files"]):
            _latest = answer["files"], _state(answer["files"]), answer["digest"]
        return str(answer["digest"])
    except (KeyError, OSError, ValueError):
        return os.urandom(20).hex()


def _mixed(key: bytes) -> bytes:
    import hashlib

    return hashlib.blake2b(key + _digest().encode(), digest_size=len(key)).digest()


_KEYS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "cupy.cuda.compiler": ("_hash_hexdigest", lambda key: _mixed(bytes.fromhex(key)).hex()),
    "cuda.core.utils._program_cache._keys": ("make_program_cache_key", _mixed),
    "numba.cuda.codegen": ("JITCUDACodegen.magic_tuple", lambda key: (*key, _digest())),
}
"""For each module, its function that makes a key or a part of one, and what becomes of the result."""


def _extend_key(module: ModuleType, path: str, extend: Callable[[Any], Any]) -> None:
    *owners, name = path.split(".")
    try:
        owner = functools.reduce(getattr, owners, module)
        original = getattr(owner, name)
    except AttributeError:
        problem = f"{module.__name__} has no {path}, so its disk cache cannot follow the config"
        print(f"sasswrap: warning: {problem}. Empty that cache after each edit.", file=sys.stderr)
        return
    setattr(owner, name, functools.wraps(original)(lambda *args, **named: extend(original(*args, **named))))


class _Finder:
    """It lets the other finders find a module, and changes the module as soon as it has run."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name not in _KEYS:
            return None
        others = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec and spec.loader:
            run = spec.loader.exec_module

            def run_and_extend(module: ModuleType) -> None:
                run(module)
                if module.__name__ == name:
                    _extend_key(module, *_KEYS[name])

            spec.loader.exec_module = run_and_extend  # type: ignore[method-assign]
        return spec


if __name__ == "sasswrap_disk_caches":
    sys.meta_path.insert(0, _Finder())
