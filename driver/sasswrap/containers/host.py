"""Host objects, shared libraries and executables: the fatbins and bundles in their sections are rewritten in place."""

from __future__ import annotations

from sasswrap.containers import bundle, fatbin, offloading
from sasswrap.containers.elf import ET_REL, SHT_NOBITS, SHT_PROGBITS, Elf
from sasswrap.containers.image import Image, Place, Visitor
from sasswrap.errors import Damaged, Error

_FINAL = ".nv_fatbin"
_RELOCATABLE = "__nv_relfatbin"
_BUNDLES = ".hip_fatbin"
_OFFLOAD_BINARIES = (".llvm.offloading", ".llvm.offloading.relocatable")
_DATA = (".data", ".rodata", ".ldata", ".lrodata")


def rewrite(view: memoryview, place: Place, visit: Visitor, in_data: bool = False) -> bool:
    """`in_data` also shows the fatbins that lie in data sections, which cannot be changed."""
    try:
        elf = Elf(view)
        elf.check_extents()
    except Damaged as cause:
        raise place.damaged(cause) from None
    if not elf.sections:
        raise Error(f"{place.label} has no section table to find device code by. Use it as the linker wrote it.")
    if any(section.name.startswith(".gnu.lto_.asm") for section in elf.sections):
        # Under -flto the fatbin is assembly inside GCC's IR, and a linker ignores any copy outside that.
        visit(Image("host-lto", "", b""), place)
    # What a linked file still has of relocatable code is never loaded.
    wanted = (_FINAL, _RELOCATABLE) if elf.type == ET_REL else (_FINAL,)
    sections = [s for s in elf.sections if s.name in wanted and s.type != SHT_NOBITS]
    changed = [fatbin.rewrite_section(elf.contents(section), place, visit) for section in sections]
    for section in (section for section in elf.sections if section.type != SHT_NOBITS):
        if section.name == _BUNDLES:
            changed.append(bundle.rewrite_section(elf.contents(section), place, visit))
        elif elf.type == ET_REL and section.name.startswith(f"{bundle.MAGIC.decode()}hip"):
            visit(Image("lto", bundle.arch_of(section.name), b"", stored=elf.contents(section)), place)
        elif section.name in _OFFLOAD_BINARIES:
            changed.append(offloading.rewrite_section(elf.contents(section), place, visit))
        elif in_data and section.type == SHT_PROGBITS and section.name.startswith(_DATA):
            fatbin.scan_data(elf.contents(section), section.offset, place, visit)
    return any(changed)
