"""`sasswrap env`: settings for other tools."""

from __future__ import annotations

import argparse
from collections.abc import Callable

from sasswrap.cli.output import show
from sasswrap.config import find
from sasswrap.config.document import Document
from sasswrap.errors import Error, suggest
from sasswrap.integration import build_systems, jits, places, state
from sasswrap.integration.settings import Settings

_SYSTEMS: dict[str, Callable[[Document | None], Settings]] = {
    "make": build_systems.make,
    "cmake": build_systems.cmake,
    "meson": build_systems.meson,
    "scons": build_systems.scons,
    "bazel": build_systems.bazel,
    "pytorch": build_systems.pytorch,
    "path": build_systems.path,
    "triton": jits.triton,
    "deepgemm": jits.deepgemm,
    "nvrtc": jits.nvrtc,
    "cupy": jits.cupy,
    "jax": jits.jax,
}
_PLACES: dict[str, Callable[[], str]] = {
    "include": lambda: places.shared("include"),
    "mk": lambda: places.shared("sasswrap.mk"),
    "cmake-dir": lambda: places.shared("cmake", "sasswrap"),
    "cmake-toolchain": lambda: places.shared("cmake", "sasswrap", "toolchain.cmake"),
    "scons-dir": places.scons_site,
}
_ALIASES = {
    "torch": "pytorch",
    "deep-gemm": "deepgemm",
    "xla": "jax",
    **dict.fromkeys(("nvjitlink", "numba", "numba-cuda", "cuda-python"), "nvrtc"),
    "ninja": "path",
    "sasswrap.mk": "mk",
}
_NAMES = [*_SYSTEMS, *_PLACES, "toolkit", "digest", "config"]


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "what",
        metavar="SYSTEM",
        help=f"settings for {', '.join(_SYSTEMS)}; the path of {', '.join(_PLACES)}; "
        "toolkit: a CUDA toolkit whose nvcc is the wrapper; "
        "digest: a digest of the passes in force; config: the config's path",
    )
    parser.add_argument(
        "source", nargs="?", metavar="SOURCE", help="use the config that a compile of this file would find"
    )
    parser.epilog = 'Example: eval "$(sasswrap env triton)"'


def run(options: argparse.Namespace) -> int:
    what = options.what.lower().replace("_", "-")
    what = _ALIASES.get(what, what)
    if what not in _NAMES:
        raise Error(f"there are no settings for {options.what!r}. {suggest(what, _NAMES)}")
    if what in _PLACES:
        place = _PLACES[what]()
        show(options.json, {what: place}, [place])
        return 0
    document = find.find(options.config, options.source)
    path = document and document.path
    if what == "digest":
        digest, covered = state.digest(document)
        show(options.json, {"digest": digest, "config": path, "files": covered}, [digest])
    elif what == "toolkit":
        folder = build_systems.toolkit(document)
        show(options.json, {what: folder}, [folder])
    elif what == "config":
        facts = {"config": path, "names": state.named_paths(document), "tools": state.real_tools(document)}
        show(options.json, facts | {"selects_files": state.selects_files(document)}, [path] if path else [])
    else:
        settings = _SYSTEMS[what](document)
        show(options.json, {"system": what, **vars(settings)}, settings.lines())
    return 0
