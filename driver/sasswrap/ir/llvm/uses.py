"""Where each function of a module is used. llvmlite has no lists of uses, so the text is searched."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sasswrap.ir.llvm.function import NAME, STRING

if TYPE_CHECKING:
    from sasswrap.ir.llvm.function import LlvmFunction
    from sasswrap.ir.llvm.module import LlvmModule

_REFERENCE = re.compile(rf"({NAME})|{STRING}|;.*")
_CALL = re.compile(r"  (?:%\S+ = )?(?:(tail|musttail|notail) )?(?:call|invoke) ")
_NO_USES = ("!", "uselistorder", "  uselistorder", "    #dbg_")


@dataclass(frozen=True)
class Use:
    user: str | None
    """The function that it is in. None in the value of a global."""
    is_call: bool = False
    """A direct call, as opposed to taking the address."""
    marks: frozenset[str] = frozenset()
    """Of a call: any of `noinline`, `musttail` and `bundle`."""


def uses(module: LlvmModule) -> dict[str, list[Use]]:
    """By the names of the functions that the module defines."""
    by_reference = {function.reference: function for function in module.functions}
    found: dict[str, list[Use]] = {function.name: [] for function in module.functions}
    definitions = iter(module.functions)
    user: LlvmFunction | None = None
    for line in module.text.split("\n"):
        start = 0
        if line.startswith("define "):
            user = next(definitions)
            start = len(user.signature)
        elif line.startswith("}"):
            user = None
        if "@" in line and not line.startswith(_NO_USES):
            for match in _REFERENCE.finditer(line, start):
                if (used := by_reference.get(match[1])) and not line.startswith("  call void @llvm.dbg."):
                    found[used.name].append(_use(line, match.end(), user, module.groups))
    return found


def _use(line: str, end: int, user: LlvmFunction | None, groups: dict[str, str]) -> Use:
    if not (user and (call := _CALL.match(line)) and line[end : end + 1] == "("):
        return Use(user.name if user else None)
    group = re.search(r"\) (#\d+)", line[end:])
    marks = {
        "noinline": group and "noinline" in groups[group[1]].split(),
        "musttail": call[1] == "musttail",
        "bundle": re.search(r'\)(?: #\d+)? \[ "', line[end:]),
    }
    return Use(user.name, True, frozenset(name for name, present in marks.items() if present))
