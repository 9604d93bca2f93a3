"""Assembles PTX with the ptxas inside the program's own library, and tells whether that gives the program's code."""

from __future__ import annotations

import os
import re
import shlex
import time
from collections.abc import Callable
from functools import partial

from sasswrap import files
from sasswrap.cache import facts
from sasswrap.cache.session import Session
from sasswrap.cache.slot import Slot
from sasswrap.compilers.options import INPUT
from sasswrap.compilers.ptxas import Ptxas
from sasswrap.containers.elf import Elf
from sasswrap.ir.ptx.assembler import Assembly
from sasswrap.rtc.libraries import NvJitLink, Nvrtc
from sasswrap.rtc.protocol import Request

_ABOUT_THE_TOOL = re.compile(r"\.note\.nv\.tkinfo|\.nv_debug_ptx_txt")
"""These sections hold the command line of ptxas, and the text of its first input."""
_NOT_IN_THE_FILE = re.compile(r"\.nv(_debug)?\.(shared|local|global$)")


def same_code(one: bytes, other: bytes) -> bool:
    """Whether two cubins have the same code, data, symbols and attributes."""

    def sections(data: bytes) -> list[tuple[str, int | bytes]]:
        elf = Elf(data)
        kept = (section for section in elf.sections if not _ABOUT_THE_TOOL.search(section.name))
        return [(s.name, s.size if _NOT_IN_THE_FILE.search(s.name) else bytes(elf.contents(s))) for s in kept]

    return one == other or sections(one) == sections(other)


def cached(session: Session | None, library: str, words: list[str], work: Callable[[], Assembly]) -> Assembly:
    """`words` are the options, and the digests of the inputs."""
    if not session:
        return work()
    slot = Slot(session, ["assemble in process", words], session.paths, os.environ)
    named = [path for word in words if os.path.isfile(path := word.rpartition("=")[2])]
    if found := slot.find(lambda result: session.blob(result["blobs"][0]) if result["library"] == library else None):
        session.count("ptxas", found[1], reused=True)
        return Assembly(found[0], "")
    start, seen = time.monotonic(), [slot.surroundings.fact(facts.FILE, path) for path in (library, *named)]
    assembly = work()
    session.count("ptxas", seconds := time.monotonic() - start, reused=False)
    if assembly.cubin:
        result, blobs = {"library": library, "seconds": seconds}, {files.digest(assembly.cubin): assembly.cubin}
        session.later(partial(slot.keep, result, blobs, seen, ()))
    return assembly


def write_stand_in(request: Request, folder: str) -> str:
    """A program for the passes that run ptxas themselves. Its text changes with the library, for their cache keys."""
    kind = "nvjitlink" if request.is_link else "nvrtc"
    command = shlex.join([os.environ["_SASSWRAP_COMMAND"], "--serve-rtc", kind, request.library])
    text = f'#!/bin/sh\n# {files.signature_of(request.library)}\nexec {command} "$@"\n'
    files.write(path := os.path.join(folder, "ptxas"), os.fsencode(text), 0o700)
    return path


def stand_in(args: list[str]) -> int:
    """The arguments are the kind of library, its path, and a command line of ptxas with one input."""
    kind, path, *words = args
    command = Ptxas(words)
    (source,), (output,) = command.sources, command.products
    others = (o for o in command.options if o.name not in ("-o", "-arch") and (o.name, o.value) != (INPUT, source))
    flags = ["=".join(option.words) for option in others]
    library = NvJitLink(path) if kind == "nvjitlink" else Nvrtc(path)
    assembly = library.assemble(files.read(source), command.last("-arch") or "", flags)
    files.tell(assembly.messages.encode())
    if assembly.cubin:
        files.write(output, assembly.cubin)
    return 0 if assembly.cubin else 1
