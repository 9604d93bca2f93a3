"""What the verbs on finished files have in common: the options that choose functions, and writing a result."""

from __future__ import annotations

import argparse
import os
import stat
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.binaries.selection import Filter
from sasswrap.containers import ptx
from sasswrap.containers.image import Image
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import Routine

if TYPE_CHECKING:
    from sasswrap.files import Buffer

HELP = "a cubin, fatbin, object, archive, library or executable"
ANY_HELP = "device code of any kind, or an object, archive, library or executable that holds some"


def add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fn", action="append", default=[], metavar="GLOB", help="only these functions")
    parser.add_argument("--sm", "--arch", action="append", default=[], metavar="GLOB", help="only these architectures")


def chosen(options: argparse.Namespace) -> Filter:
    return Filter(options.fn, options.sm)


def wants_arch(options: argparse.Namespace, arch: str) -> bool:
    return chosen(options).wants_arch(arch)


def is_readable(image: Image) -> bool:
    return image.kind in KINDS and (image.kind != "ptx" or ptx.is_ptx(image.data))


def wants(options: argparse.Namespace, function: Routine) -> bool:
    return chosen(options).wants(function)


def write_like(output: str, data: Buffer, original: str) -> None:
    files.write(output, data, stat.S_IMODE(os.stat(original).st_mode))


def refuse_to_overwrite(output: str, *inputs: str) -> None:
    if any(os.path.isfile(output) and os.path.samefile(output, path) for path in inputs):
        raise Error(f"the output {output} is an input too, and would be lost. Name another file.")
