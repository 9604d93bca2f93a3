"""What the verbs on finished files have in common: the options that choose functions, and writing a result."""

from __future__ import annotations

import argparse
import os
import stat
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.binaries.selection import Filter
from sasswrap.errors import Error

if TYPE_CHECKING:
    from sasswrap.files import Buffer

HELP = "a cubin, fatbin, object, archive, library or executable"
ANY_HELP = "device code of any kind, or an object, archive, library or executable that holds some"
BUILD_HELP = "device code of any kind, a file, folder or wheel that holds some, or a baseline"


def add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fn", action="append", default=[], metavar="GLOB", help="only these functions")
    parser.add_argument("--sm", "--arch", action="append", default=[], metavar="GLOB", help="only these architectures")


def chosen(options: argparse.Namespace) -> Filter:
    return Filter(options.fn, options.sm)


def add_threads(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--threads", type=_block_size, metavar="N", help="the block size where a kernel states none")


def _block_size(text: str) -> int:
    if not (text.isdecimal() and len(text) < 5 and 1 <= int(text) <= 1024):
        raise argparse.ArgumentTypeError("a block has 1 to 1024 threads")
    return int(text)


def write_like(output: str, data: Buffer, original: str) -> None:
    files.write(output, data, stat.S_IMODE(os.stat(original).st_mode))


def refuse_to_overwrite(output: str, *inputs: str) -> None:
    if any(os.path.isfile(output) and os.path.samefile(output, path) for path in inputs):
        raise Error(f"the output {output} is an input too, and would be lost. Name another file.")
