"""What the verbs on finished files have in common: going through the cubins, and choosing among their functions."""

from __future__ import annotations

import argparse
import os
import stat
from collections.abc import Callable
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.config import names, selectors
from sasswrap.containers import ptx, walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import Routine
from sasswrap.ir.sass.module import SassModule

if TYPE_CHECKING:
    from sasswrap.files import Buffer

HELP = "a cubin, fatbin, object, archive, library or executable"
ANY_HELP = "device code of any kind, or an object, archive, library or executable that holds some"


def add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fn", action="append", default=[], metavar="GLOB", help="only these functions")
    parser.add_argument("--sm", "--arch", action="append", default=[], metavar="GLOB", help="only these architectures")


def wants_arch(options: argparse.Namespace, arch: str) -> bool:
    try:
        return not options.sm or any(selectors.arch_matches(arch, selectors.normal_arch(glob)) for glob in options.sm)
    except ValueError as error:
        raise Error(f"--sm {error}") from None


def is_readable(image: Image) -> bool:
    return image.kind in KINDS and (image.kind != "ptx" or ptx.is_ptx(image.data))


def wants(options: argparse.Namespace, function: Routine) -> bool:
    return not options.fn or any(names.matches(s, glob) for glob in options.fn for s in engine.symbols_of(function))


def lift(image: Image, place: Place) -> SassModule:
    module = engine.lift(image, place)
    assert isinstance(module, SassModule)
    return module


def each_cubin(path: str, options: argparse.Namespace, see: Callable[[SassModule, Image, Place], bool]) -> None:
    """`see` tells whether it found anything to work on. A check of nothing must not pass for a check."""
    found = []

    def visit(image: Image, place: Place) -> None:
        if image.kind == "cubin" and wants_arch(options, image.arch):
            found.append(see(lift(image, place), image, place))

    walk.scan(path, visit)
    if not found or (options.fn and not any(found)):
        chosen = " that --fn and --sm choose" if options.fn or options.sm else ""
        raise Error(f"{path} holds no SASS{chosen}. `sasswrap inspect` lists what it has.")


def read_text(path: str) -> str:
    try:
        return files.read(path).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise Error(f"{path} is not text. Name a file that `sasswrap lift` wrote.") from None


def write_like(output: str, data: Buffer, original: str) -> None:
    files.write(output, data, stat.S_IMODE(os.stat(original).st_mode))


def refuse_to_overwrite(output: str, *inputs: str) -> None:
    if any(os.path.isfile(output) and os.path.samefile(output, path) for path in inputs):
        raise Error(f"the output {output} is an input too, and would be lost. Name another file.")
