"""The device code of a file as text, and edited MLIR text back into the file."""

from __future__ import annotations

from typing import IO, TYPE_CHECKING, cast

from sasswrap import files
from sasswrap.binaries import selection
from sasswrap.binaries.folder import Folder
from sasswrap.binaries.selection import Filter
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import TextModule
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.mlir import printer
from sasswrap.ir.sass.mlir.lowering import Lowering
from sasswrap.ir.sass.mlir.parser import Text
from sasswrap.ir.sass.module import SassModule

if TYPE_CHECKING:
    from sasswrap.files import Buffer


def lift(path: str, chosen: Filter, out: IO[str]) -> list[int]:
    """Write SASS as MLIR, or the other kinds of image as their own text. Gives the size of each function."""
    sizes: list[int] = []

    def see(module: SassModule, functions: list[Function], _: Place) -> None:
        if functions or not chosen.fn:
            pairs = [(function, function) for function in functions]
            out.writelines(printer.module_text(pairs, module.arch, not module.uneditable))
        sizes.extend(map(len, functions))

    def see_other(image: Image, place: Place) -> None:
        if image.kind in KINDS and image.kind not in ("cubin", "ptx") and chosen.wants_arch(image.arch):
            module = cast(TextModule, engine.lift(image, place))
            functions = list(filter(chosen.wants, module.functions))
            out.writelines([f"{function.text.rstrip()}\n" for function in functions] if chosen.fn else [module.text])
            sizes.extend(map(len, functions))

    walk.scan(path, see_other)
    if not out.tell():
        selection.each_cubin(path, chosen, see)
    out.flush()
    return sizes


def read(path: str) -> Text:
    try:
        return Text(files.read(path).decode("utf-8-sig"), path)
    except UnicodeDecodeError:
        raise Error(f"{path} is not text. Name a file that `sasswrap lift` wrote.") from None


def lower(text_path: str, into: str) -> tuple[Buffer, Lowering]:
    """The contents of `into` with the edits of the text, and what they were."""
    lowering = Lowering(read(text_path))

    def visit(image: Image, place: Place) -> bytes | None:
        if image.kind != "cubin" or (data := lowering.into(selection.lift(image, place))) == image.data:
            return None
        if KINDS[image.kind].lost_at_link(image):
            raise Error(
                f"{place.label} is relocatable {image.arch} code, and the device link undoes edits to that. "
                "Edit the linked file."
            )
        return data

    data, _ = walk.rewrite(into, visit)
    lowering.check_all_used(into)
    return data, lowering


def keep_stages(folder: Folder, image: Image, place: Place, result: engine.Result) -> None:
    """Write each function that a block selected, as it was lifted and as the passes left it."""
    if image.kind != "cubin":
        return
    before = selection.lift(image, place)
    after = before.replaced_by(result.data)
    for index in sorted(result.selected):
        original = before.functions[index]
        stem = folder.stem(image.arch, original.name)
        for stage, function in (("lifted", original), ("transformed", after.functions[index])):
            text = printer.module_text([(function, original)], image.arch, not before.uneditable)
            files.write(f"{stem}.{stage}.mlir", "".join(text).encode())
