"""Finds the images in a file of any known format, and puts changed ones back."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from sasswrap import files
from sasswrap.containers import (
    amdgpu,
    archive,
    bundle,
    cubin,
    elf,
    embedded,
    fatbin,
    host,
    llvm,
    offloading,
    ptx,
    regions,
    spirv,
    spool,
)
from sasswrap.containers.image import Image, Place, Visitor
from sasswrap.errors import Damaged, Error

if TYPE_CHECKING:
    from sasswrap.files import Buffer

_BINARY_IMAGES = (
    (cubin.is_cubin, cubin.read_image),
    (amdgpu.is_code_object, amdgpu.read_image),
    (spirv.is_spirv, spirv.read_image),
)
_BARE_IMAGES = (
    *_BINARY_IMAGES,
    (ptx.is_ptx, ptx.read_image),
    (regions.is_regions, regions.read_image),
    (llvm.is_llvm, llvm.read_image),
)


class UnknownFormat(Error):
    """The file is no container at all, as opposed to a damaged one."""


def rewrite(path: str, visit: Visitor) -> tuple[Buffer, bool]:
    """The contents of `path` with the visitor's changes, and whether there were any. The file stays as it is."""
    return _walk(Place(path), files.load(path, writable=True), visit)


def rewrite_buffer(buffer: bytearray, place: Place, visit: Visitor) -> tuple[Buffer, bool]:
    """As `rewrite`, for contents that are in memory. `buffer` may be changed."""
    return _walk(place, buffer, visit)


def scan(path: str, see: Callable[[Image, Place], object]) -> None:
    """Show each image to `see`, with one in memory at a time."""
    scan_buffer(files.load(path), Place(path), see)


def scan_buffer(buffer: Buffer, place: Place, see: Callable[[Image, Place], object], in_data: bool = False) -> None:
    """`in_data` also shows the fatbins that a host file keeps as plain data, where no pass can reach them."""

    def visit(image: Image, place: Place) -> None:
        see(image, place)

    _walk(place, buffer, visit, in_data)


def _walk(place: Place, buffer: Buffer, visitor: Visitor, in_data: bool = False) -> tuple[Buffer, bool]:
    def visit(image: Image, place: Place) -> bytes | None:
        files.release(buffer)
        return visitor(image, inside) if (inside := place.entered()) else None

    view, path = memoryview(buffer), place.label
    if read := next((read for recognises, read in _BARE_IMAGES if recognises(view)), None):
        new = _rewrite_image(read, view, place, visit)
    elif bundle.is_bundle(view):
        new = bundle.rewrite_file(view, place, visit)
    elif view[:4] == fatbin.MAGIC:
        new = fatbin.rewrite_file(view, place, visit)
    elif view[:4] == offloading.MAGIC:
        return buffer, offloading.rewrite_section(view, place, visit)
    elif view[:4] == elf.MAGIC:
        return buffer, host.rewrite(view, place, visit, in_data)
    elif view[:8] == archive.MAGIC:
        members = archive.members(view, place)
        changed = [_rewrite_member(body, place.within(f"({name})"), visit, in_data) for name, body in members]
        return buffer, any(changed)
    elif view[:8] == archive.THIN_MAGIC:
        raise Error(f"{path} is a thin archive, which holds no code itself. Name its members instead.")
    elif embedded.is_embedded(view):
        new = embedded.rewrite(bytes(view), place, visit)
    else:
        what = "is empty" if not view else "is not device code, nor an object, archive, library or executable"
        raise UnknownFormat(f"{path} {what}. Name a file that a GPU compiler or a linker wrote.")
    return (buffer, False) if new is None else (new, True)


def may_hold_compiled_code(head: bytes) -> bool:
    """Whether a file that starts so is a binary container, PTX or SPIR-V, and not IR or a thin archive."""
    known = head[:4] in (elf.MAGIC, fatbin.MAGIC, offloading.MAGIC) or head[:8] == archive.MAGIC
    return known or bundle.is_bundle(head) or spirv.is_spirv(head) or ptx.is_ptx(head)


def is_host_file(head: bytes) -> bool:
    return head[:4] == elf.MAGIC and not cubin.is_cubin(head)


def images(path: str) -> list[tuple[Image, Place]]:
    found: list[tuple[Image, Place]] = []
    scan(path, lambda image, place: found.append((image, place)))
    return found


def _rewrite_image(read: Callable[[bytes], Image], view: memoryview, place: Place, visit: Visitor) -> bytes | None:
    if not (inside := place.entered()):
        return None
    try:
        image = read(spool.to_bytes(view))
    except Damaged as cause:
        raise place.damaged(cause) from None
    return visit(image, inside)


def _rewrite_member(view: memoryview, place: Place, visit: Visitor, in_data: bool) -> bool:
    if read := next((read for recognises, read in _BINARY_IMAGES if recognises(view)), None):
        if (new := _rewrite_image(read, view, place, visit)) is None:
            return False
        if len(new) != len(view):
            raise Error(f"{place.label}: an image in an archive cannot change its size. Patch it before archiving.")
        view[:] = new
        return True
    if view[:4] == fatbin.MAGIC:
        return fatbin.rewrite_section(view, place, visit)
    if bundle.is_bundle(view):
        return bundle.rewrite_section(view, place, visit)
    if view[:4] == llvm.BITCODE:
        visit(Image("host-lto", "", b""), place)
    return view[:4] == elf.MAGIC and host.rewrite(view, place, visit, in_data)
