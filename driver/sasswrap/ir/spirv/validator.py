"""spirv-val's opinion of an edit. It counts only under rules that the module met before."""

from __future__ import annotations

import os
import subprocess

from sasswrap.ir.spirv.module import SpirvModule
from sasswrap.programs import candidates, is_program

_VULKAN = {0: "1.0", 1: "1.1", 2: "1.1", 3: "1.1", 4: "1.1spv1.4", 5: "1.2", 6: "1.3"}
"""The first version of Vulkan that takes each minor version of SPIR-V."""


def complaint(before: SpirvModule, after: SpirvModule) -> str | None:
    """None if it has none, is not installed, or rejects `before` too."""
    program = next(filter(is_program, candidates("spirv-val", os.environ.get("PATH", ""))), None)
    if program is None:
        return None
    data = after.lower()
    for flags in _rule_sets(max(before, after, key=lambda module: module.version)):
        if (found := _run([program, *flags], data)) is None:
            break
        if _run([program, *flags], before.lower()) is None:
            return found
    return None


def _rule_sets(module: SpirvModule) -> list[list[str]]:
    """The strictest first."""
    if not module.has_capability("Shader"):
        return [[]]
    vulkan = ["--target-env", f"vulkan{_VULKAN.get(module.version[1], '1.4')}"]
    return [[*vulkan, "--scalar-block-layout", "--workgroup-scalar-block-layout"], ["--skip-block-layout"]]


def _run(command: list[str], data: bytes) -> str | None:
    try:
        done = subprocess.run([*command, "-"], input=data, capture_output=True, check=False)
    except OSError as error:
        return str(error)
    said = " ".join((done.stderr + done.stdout).decode(errors="replace").split())
    return None if done.returncode == 0 else said.removeprefix("error: ")[:400] or f"exit status {done.returncode}"
