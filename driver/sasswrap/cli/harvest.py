"""`sasswrap harvest`: each function's code as NAME.code, ready for `cmp`."""

from __future__ import annotations

import argparse
import os
from urllib.parse import quote

from sasswrap import files
from sasswrap.cli.output import count, show
from sasswrap.containers import walk
from sasswrap.containers.cubin import Cubin
from sasswrap.errors import Damaged

_MAX_NAME = 230


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a cubin, or any file that holds cubins")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="with several architectures, it gets a folder for each"
    )
    parser.epilog = "Example: sasswrap harvest kernel.cubin -o before/"


def run(options: argparse.Namespace) -> int:
    found = []
    for image, place in walk.images(options.input):
        try:
            functions = Cubin(image.data).functions() if image.kind == "cubin" else []
        except Damaged as cause:
            raise place.damaged(cause) from None
        found += [(image.arch, f.name, memoryview(image.data)[f.offset : f.offset + f.size]) for f in functions]
    by_arch = len({arch for arch, _, _ in found}) > 1
    os.makedirs(options.output, exist_ok=True)
    seen: dict[str, int] = {}
    written = []
    for arch, name, code in found:
        stem = os.path.join(options.output, arch if by_arch else "", _file_name(name))
        seen[stem] = seen.get(stem, 0) + 1
        path = stem + (f"~{seen[stem]}" if seen[stem] > 1 else "") + ".code"
        os.makedirs(os.path.dirname(path), exist_ok=True)
        files.write(path, bytes(code))
        written.append({"function": name, "arch": arch, "path": path, "size": len(code)})
    show(
        options.json,
        {"functions": written},
        [f"{options.input}: wrote {count(len(written), 'function')} to {options.output}"],
    )
    return 0


def _file_name(symbol: str) -> str:
    """A name from a binary must not steer the path, nor be too long for one."""
    name = quote(symbol, safe="$").replace("~", "%7E")
    name = "%2E" + name[1:] if name.startswith(".") else name or "%"
    return name if len(name) <= _MAX_NAME else f"{name[: _MAX_NAME - 17]}-{files.digest(symbol.encode())[:16]}"
