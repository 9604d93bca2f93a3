"""`sasswrap harvest`: each function's code as NAME.code, ready for `cmp`."""

from __future__ import annotations

import argparse

from sasswrap.binaries import harvest
from sasswrap.cli.output import count, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a cubin or an AMD code object, or a file that holds some")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="with several architectures, it gets a folder for each"
    )
    parser.epilog = "Example: sasswrap harvest kernel.cubin -o before/"


def run(options: argparse.Namespace) -> int:
    written = harvest.write(options.input, options.output)
    summary = f"{options.input}: wrote {count(len(written), 'function')} to {options.output}"
    show(options.json, {"functions": written}, [summary])
    return 0
