"""spirv-val's opinion of an edit. It counts only under rules that the module met before."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from sasswrap import files
from sasswrap.ir.module import IllegalEdit
from sasswrap.ir.spirv.contents import Contents
from sasswrap.programs import candidates, is_program

MAX_BLOCKS, MAX_NESTING = 5000, 100
"""spirv-val is not asked beyond these: its time is quadratic in a function's blocks, and cubic in their depth."""
_VULKAN = {0: "1.0", 1: "1.1", 2: "1.1", 3: "1.1", 4: "1.1spv1.4", 5: "1.2", 6: "1.3"}
"""The first version of Vulkan that takes each minor version of SPIR-V."""


@contextmanager
def meanwhile(before: Contents, after: Contents) -> Iterator[None]:
    """Run it beside other checks, and raise `IllegalEdit` after them if it accepts `before` but not `after`."""
    if not (commands := _commands(after)):
        yield
        return
    running = _start(commands[0], after)
    try:
        yield
    finally:
        said = _finish(running)
    for command in commands:
        if command is not commands[0]:
            said = _finish(_start(command, after))
        if said is None:
            return
        if _finish(_start(command, before)) is None:
            raise IllegalEdit(f"spirv-val accepts the input, but says of the result: {said}")


def complaint(module: Contents) -> str | None:
    """What it says under the mildest rules."""
    commands = _commands(module)
    return _finish(_start(commands[-1], module)) if commands else None


def _commands(module: Contents) -> list[list[str]]:
    program = next(filter(is_program, candidates("spirv-val", os.environ.get("PATH", ""))), None)
    if program is None or any(len(f.blocks) > MAX_BLOCKS or f.nests_deeper_than(MAX_NESTING) for f in module.functions):
        return []
    return [[program, *flags, "-"] for flags in _rule_sets(module)]


def _rule_sets(module: Contents) -> list[list[str]]:
    """The strictest first."""
    if not module.has_capability("Shader"):
        return [[]]
    vulkan = ["--target-env", f"vulkan{_VULKAN.get(module.version[1], '1.4')}"]
    return [[*vulkan, "--scalar-block-layout", "--workgroup-scalar-block-layout"], ["--skip-block-layout"]]


def _start(command: list[str], module: Contents) -> subprocess.Popen[bytes] | None:
    with open(files.in_memory("module.spv"), "w+b") as file:
        file.write(module.lower())
        file.seek(0)
        try:
            return subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        except OSError:
            return None


def _finish(process: subprocess.Popen[bytes] | None) -> str | None:
    """Its complaint, if it has one."""
    if process is None:
        return "it cannot be started"
    said = " ".join(process.communicate()[0].decode(errors="replace").split()).removeprefix("error: ")
    return (said[:400] or f"exit status {process.returncode}") if process.returncode else None
