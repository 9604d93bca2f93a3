"""The pass `ffma-interleave`, after the post-pass of DeepGEMM's first version. docs/passes.md gives the rule."""

from collections.abc import Iterator
from dataclasses import dataclass

from sasswrap.api import Function, FunctionPass, Instruction

_SHORTEST_RUN = 8
_REUSE_B = 0b010
_SIZE = 16


@dataclass(frozen=True)
class FfmaInterleave(FunctionPass):
    """Let other warps in during the first part of each long run of FFMAs."""

    name = "ffma-interleave"
    idempotent = True
    undoes = ("natural-yield",)

    def run(self, function: Function) -> None:
        for run in _runs(function):
            if len(run) >= _SHORTEST_RUN:
                _interleave(run[: len(run) * 9 // 16])


def _runs(function: Function) -> Iterator[list[Instruction]]:
    run: list[Instruction] = []
    for instruction in function.select("FFMA"):
        if run and instruction.offset != run[-1].offset + _SIZE:
            yield run
            run = []
        run.append(instruction)
    yield run


def _interleave(instructions: list[Instruction]) -> None:
    seen: set[object] = set()
    kept = None  # The B register of the FFMA before, if that one still reuses it.
    for instruction in instructions:
        b = instruction.operands[2]
        register = b.value if b.kind == "register" else None
        # With reuse A or C left on and keep-issuing off, the control code would be illegal.
        if instruction.reuse == _REUSE_B and (register not in seen or register == kept) and instruction.editable:
            instruction.reuse = instruction.keep_issuing = 0
        seen.add(register)
        kept = register if instruction.reuse & _REUSE_B else None
