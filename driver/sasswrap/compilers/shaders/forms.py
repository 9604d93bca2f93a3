"""The forms in which a compiler writes SPIR-V: binary, numbers, assembly."""

from __future__ import annotations

import os
import shutil
from collections.abc import Callable

from sasswrap.containers import spirv
from sasswrap.errors import Damaged, Error

_ASSEMBLY = b"; SPIR-V\n; Version: "
_AS_A_STRING = b'"\\003\\002#\\a'


class OutOfReach(Exception):
    """It is SPIR-V in a form that cannot be edited."""


def unwrap(data: bytes, tool: str) -> tuple[bytes, Callable[[bytes], bytes]] | None:
    """The module, and what gives another the same form. None for an output that is no SPIR-V."""
    if spirv.is_spirv(data):
        return data, lambda module: module
    if data.startswith(_ASSEMBLY):
        version = os.fsdecode(data[len(_ASSEMBLY) :].partition(b"\n")[0]).strip()
        assembler, disassembler = (_find(name, tool) for name in ("spirv-as", "spirv-dis"))
        binary = _run(data, assembler, "--target-env", f"spv{version}", "--preserve-numeric-ids")
        return binary, lambda module: _run(module, disassembler)
    if b"\0" in data[:4096]:
        if b"\x03\x02\x23\x07\0" in data and not data.startswith((b"RIFF", b"DXBC")):
            raise OutOfReach("its SPIR-V is written together with other output. Give it a file of its own")
        return None
    from sasswrap.containers import embedded

    try:
        found = embedded.find(data)
    except Damaged as cause:
        raise OutOfReach(f"{cause}. Write the SPIR-V in another form") from None
    if found and len(embedded.starts(data)) == 1:
        return found.data, found.holding
    if found or _AS_A_STRING in data or _ASSEMBLY in data:
        raise OutOfReach("its SPIR-V is in a string, or among other output. Write it by itself, as binary or numbers")
    return None


def _find(name: str, tool: str) -> str:
    if found := shutil.which(name, path=os.path.dirname(os.path.realpath(tool))) or shutil.which(name):
        return found
    raise OutOfReach(f"it is written as assembly, and there is no {name}. Install spirv-tools")


def _run(data: bytes, *command: str) -> bytes:
    import subprocess

    done = subprocess.run([*command, "-", "-o", "-"], input=data, capture_output=True, check=False)
    if done.returncode:
        said = " ".join(os.fsdecode(done.stderr).split())[:200]
        failure = OutOfReach if data.startswith(_ASSEMBLY) else Error
        raise failure(f"it is written as assembly, and {command[0]} says: {said}. Update spirv-tools")
    return done.stdout
