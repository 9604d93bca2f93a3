"""Each kernel's host stub in a finished file, and the functions that launch it."""

from __future__ import annotations

from importlib.util import find_spec
from typing import Any

from sasswrap import files
from sasswrap.binaries.selection import Filter
from sasswrap.config import names
from sasswrap.containers import archive, elf
from sasswrap.containers.image import Place
from sasswrap.errors import Damaged, Error
from sasswrap.ir.host import loader
from sasswrap.ir.host.program import Program

_LISTS = ("helpers", "launchers", "referrers", "stored")


def find(path: str, chosen: Filter) -> tuple[list[dict[str, Any]], bool]:
    """A record for each chosen kernel, and whether the file is linked."""
    if not find_spec("capstone"):
        raise Error("--host needs capstone. Install it with: pip install 'sasswrap[host]'")
    from sasswrap.ir.host import kernels

    program, found = _load(path), []
    for kernel in kernels.find(program):
        if chosen.wants_symbols([kernel.name]):
            entry: dict[str, Any] = {"name": kernel.name, "demangled": names.demangle(kernel.name)}
            for key, address in (("handle", kernel.handle), ("stub", kernel.stub), ("registrar", kernel.registrar)):
                entry[key] = address and _describe(program, address)
            found.append(entry | {key: [_describe(program, at) for at in getattr(kernel, key)] for key in _LISTS})
    return found, program.is_linked


def _load(path: str) -> Program:
    view, place = memoryview(files.load(path)), Place(path)
    members = list(archive.members(view, place)) if view[:8] == archive.MAGIC else [("", view)]
    try:
        objects = [(name, elf.Elf(body)) for name, body in members if body[:4] == elf.MAGIC]
        objects = [(name, file) for name, file in objects if loader.is_x86_64(file.view)]
        if not objects:
            raise Error(f"{path} holds no x86-64 host code. Name an object, archive, library or executable that does.")
        for _, file in objects:
            if not file.sections:
                raise Error(f"{path} has no section table to find its code by. Use it as the linker wrote it.")
            if any(section.name.startswith(".gnu.lto_.asm") for section in file.sections):
                raise Error(f"{path} was compiled with -flto, and has no final code yet. Name the linked file.")
        if view[:4] == elf.MAGIC and objects[0][1].type != elf.ET_REL:
            return loader.linked(objects[0][1])
        return loader.unlinked([(name, file) for name, file in objects if file.type == elf.ET_REL])
    except Damaged as cause:
        raise place.damaged(cause) from None


def _describe(program: Program, address: int) -> dict[str, Any]:
    """In an object, `address` counts from the start of `section`, as nm's does."""
    name, region = program.names.get(address), program.region_at(address)
    return {
        "name": name,
        "demangled": name and names.demangle(name),
        "address": region and (address if program.is_linked else address - region.start),
        "section": region and region.name,
        "member": (region and region.member) or None,
    }
