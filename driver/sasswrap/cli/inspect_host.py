"""`sasswrap inspect --host`: each kernel's host stub, and the functions that launch it."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from importlib.util import find_spec
from typing import Any

from sasswrap import files
from sasswrap.cli.output import count, show
from sasswrap.config import names
from sasswrap.containers import archive, elf
from sasswrap.containers.image import Place
from sasswrap.errors import Damaged, Error
from sasswrap.ir.host import loader
from sasswrap.ir.host.program import Program

_LISTS = {
    "helpers": "through",
    "launchers": "launched by",
    "referrers": "address taken by",
    "stored": "address kept at",
}


def run(options: argparse.Namespace) -> int:
    if not find_spec("capstone"):
        raise Error("--host needs capstone. Install it with: pip install 'sasswrap[host]'")
    if options.sm or options.code:
        raise Error(f"{'--sm' if options.sm else '--code'} is for device code, and does not go with --host.")
    from sasswrap.ir.host import kernels

    program, found = _load(options.input), []
    for kernel in kernels.find(program):
        if not options.fn or any(names.matches(kernel.name, glob) for glob in options.fn):
            entry: dict[str, Any] = {"name": kernel.name, "demangled": names.demangle(kernel.name)}
            for key, address in (("handle", kernel.handle), ("stub", kernel.stub), ("registrar", kernel.registrar)):
                entry[key] = address and _describe(program, address)
            found.append(entry | {key: [_describe(program, at) for at in getattr(kernel, key)] for key in _LISTS})
    lines = [line for entry in found for line in _lines(entry, program.is_linked)]
    summary = f"{options.input}: {count(len(found), 'kernel')} registered"
    show(options.json, {"input": options.input, "kernels": found}, [*lines, summary])
    return 0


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


def _lines(entry: dict[str, Any], is_linked: bool) -> Iterator[str]:
    def row(label: str, function: dict[str, Any]) -> str:
        section = "" if is_linked else f"{function['section'][:24]}+"
        member = f"({function['member']})" if function["member"] else ""
        return f"  {label:<17}{member}{section}{function['address']:#x}  {function['demangled'] or ''}".rstrip()

    yield entry["demangled"]
    yield row("stub", entry["stub"]) if entry["stub"] else "  its stub is in another file"
    yield from (row(label, function) for key, label in _LISTS.items() for function in entry[key])
    if not entry["launchers"]:
        yield "  no launch was found in this file"
