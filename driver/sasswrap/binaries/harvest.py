"""Each function's machine code in a file of its own."""

from __future__ import annotations

import os

from sasswrap import files
from sasswrap.binaries.folder import Folder
from sasswrap.containers import amdgpu, cubin, walk
from sasswrap.containers.image import Image, Place
from sasswrap.errors import Damaged


def write(source: str, output: str) -> list[dict[str, object]]:
    """Write NAME.code for each function below `output`, and tell what was written."""
    walk.scan(source, _functions)  # Nothing is written from a damaged file.
    folder, written = Folder(output, source), list[dict[str, object]]()
    os.makedirs(output, exist_ok=True)

    def see(image: Image, place: Place) -> None:
        for name, code in _functions(image, place):
            files.write(path := folder.stem(image.arch, name) + ".code", code)
            written.append({"function": name, "arch": image.arch, "path": path, "size": len(code)})

    walk.scan(source, see)
    return written


def _functions(image: Image, place: Place) -> list[tuple[str, bytes]]:
    try:
        if image.kind == "amdgpu":
            return list(amdgpu.parse(image.data).code.items())
        found = cubin.parse(image.data).functions() if image.kind == "cubin" else []
        return [(code.name, image.data[code.offset : code.offset + code.size]) for code in found]
    except Damaged as cause:
        raise place.damaged(cause) from None
