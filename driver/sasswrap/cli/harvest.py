"""`sasswrap harvest`: each function's code as NAME.code, ready for `cmp`."""

from __future__ import annotations

import argparse
import os

from sasswrap import files
from sasswrap.cli.folder import Folder
from sasswrap.cli.output import count, show
from sasswrap.containers import amdgpu, cubin, walk
from sasswrap.containers.image import Image, Place
from sasswrap.errors import Damaged


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("input", metavar="INPUT", help="a cubin or an AMD code object, or a file that holds some")
    parser.add_argument(
        "-o", "--output", required=True, metavar="DIR", help="with several architectures, it gets a folder for each"
    )
    parser.epilog = "Example: sasswrap harvest kernel.cubin -o before/"


def run(options: argparse.Namespace) -> int:
    walk.scan(options.input, _functions)  # Nothing is written from a damaged file.
    folder, written = Folder(options.output, options.input), []
    os.makedirs(options.output, exist_ok=True)

    def see(image: Image, place: Place) -> None:
        for name, code in _functions(image, place):
            files.write(path := folder.stem(image.arch, name) + ".code", code)
            written.append({"function": name, "arch": image.arch, "path": path, "size": len(code)})

    walk.scan(options.input, see)
    show(
        options.json,
        {"functions": written},
        [f"{options.input}: wrote {count(len(written), 'function')} to {options.output}"],
    )
    return 0


def _functions(image: Image, place: Place) -> list[tuple[str, bytes]]:
    try:
        if image.kind == "amdgpu":
            return list(amdgpu.parse(image.data).code.items())
        found = cubin.parse(image.data).functions() if image.kind == "cubin" else []
        return [(code.name, image.data[code.offset : code.offset + code.size]) for code in found]
    except Damaged as cause:
        raise place.damaged(cause) from None
