"""A SPIR-V function and its blocks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from sasswrap.ir.spirv.declarations import Declarations
from sasswrap.ir.spirv.instruction import UNKNOWN, Instruction

MERGES = ("SelectionMerge", "LoopMerge")
LINES = ("Line", "NoLine")
BRANCHES = ("Branch", "BranchConditional", "Switch")
TERMINATORS = frozenset(
    (
        *BRANCHES,
        *("Return", "ReturnValue", "Kill", "Unreachable", "TerminateInvocation", "AbortKHR"),
        *("IgnoreIntersectionKHR", "TerminateRayKHR", "EmitMeshTasksEXT"),
    )
)


class Block:
    __slots__ = ("instructions", "label", "trailer")

    def __init__(self, label: int, instructions: list[Instruction], trailer: tuple[Instruction, ...] = ()) -> None:
        self.label = label
        self.instructions = instructions
        """All after the label: phis first; the merge instruction, if any, and the terminator last."""
        self.trailer = trailer
        """Line markers between the terminator and the next label."""

    @property
    def terminator(self) -> Instruction:
        return self.instructions[-1]

    @property
    def merge(self) -> Instruction | None:
        body = self.instructions
        return body[-2] if len(body) > 1 and body[-2].op in MERGES else None

    @property
    def phis(self) -> list[Instruction]:
        return [instruction for instruction in self.instructions if instruction.op == "Phi"]

    @property
    def successors(self) -> list[int]:
        """The labels that it can branch to, each once."""
        last = self.instructions[-1]
        if last.op not in BRANCHES:
            return []
        return last.ids if last.op == "Branch" else list(dict.fromkeys(last.ids[1:]))


class Definitions(Declarations):
    """What a function can refer to: the declarations of its module, and the other functions."""

    functions: list[SpirvFunction]


class SpirvFunction:
    caller = None

    def __init__(self, module: Definitions, head: list[Instruction]) -> None:
        self.module = module
        self.head = head
        """`OpFunction` and the parameters."""
        self.blocks: list[Block] = []
        """The entry first. An imported function has none."""
        self.tail: list[Instruction] = []
        """`OpFunctionEnd`, and any debug instructions before the next function."""
        self.name, self.arch, self.is_kernel = "", "", False

    @property
    def id(self) -> int:
        return self.head[0].result

    def copy(self, module: Definitions) -> SpirvFunction:
        made = SpirvFunction(module, list(self.head))
        made.blocks = [Block(block.label, list(block.instructions), block.trailer) for block in self.blocks]
        made.tail, made.name, made.arch, made.is_kernel = list(self.tail), self.name, self.arch, self.is_kernel
        return made

    def body(self) -> list[Instruction]:
        """The instructions of its blocks."""
        return [instruction for block in self.blocks for instruction in block.instructions]

    def __iter__(self) -> Iterator[Instruction]:
        """Every instruction as it is written, labels too."""
        yield from self.head
        for block in self.blocks:
            yield Instruction("Label", 0, block.label)
            yield from block.instructions
            yield from block.trailer
        yield from self.tail

    def __len__(self) -> int:
        inside = sum(1 + len(block.instructions) + len(block.trailer) for block in self.blocks)
        return len(self.head) + inside + len(self.tail)

    def same_as(self, other: SpirvFunction) -> bool:
        mine, theirs = ([(b.label, b.instructions, b.trailer) for b in f.blocks] for f in (self, other))
        return mine == theirs and self.head == other.head and self.tail == other.tail

    def definitions(self) -> dict[int, Instruction]:
        """Its parameters and values, by id."""
        return {item.result: item for item in (*self.head[1:], *self.body()) if item.result}

    def graph(self) -> dict[int, list[int]]:
        """The successors of each block, by label."""
        return {block.label: block.successors for block in self.blocks}

    def nests_deeper_than(self, limit: int) -> bool:
        if len(self.blocks) <= limit:
            return False
        blocks = {block.label: block for block in self.blocks}
        pending = [self.blocks[0].label]
        depths = {pending[0]: 0}
        while pending:
            if block := blocks.get(pending.pop()):
                depth = depths[block.label]
                after = [(label, depth) for label in block.merge.operands[:1]] if block.merge else []
                for label, its_depth in after + [(label, depth + len(after)) for label in block.successors]:
                    if label not in depths:
                        depths[label] = its_depth
                        pending.append(label)
        return max(depths.values()) > limit

    def callees(self) -> list[int]:
        return [item.operands[0] for item in self.body() if item.op == "FunctionCall" and item.operands]

    def rename(self, new_ids: Mapping[int, int]) -> None:
        """Replace ids wherever they are used."""
        if new_ids:
            for block in self.blocks:
                block.instructions = [instruction.renamed(new_ids) for instruction in block.instructions]

    @property
    def uneditable(self) -> str | None:
        """Why its ids cannot be told from its literals, if they cannot. No pass may edit it then."""
        for item in (*self.head, *self.body(), *self.tail):
            if item.op == UNKNOWN:
                return f"it has the unknown opcode {item.operands[0]}"
            if item.id_positions is None:
                if item.op == "ExtInst" and len(item.operands) > 1:
                    return f"it has the unknown instruction {item.operands[1]} of {self.module.set_of(item)}"
                return f"it has an Op{item.op} with unknown operands"
        return None

    @property
    def text(self) -> str:
        from sasswrap.ir.spirv.text import disassemble

        return disassemble(self.module, self)

    @property
    def figures(self) -> dict[str, int | None]:
        body = self.body()
        local = {item.result for item in body if item.op == "Variable"}
        variables, loads = len(local), 0
        for item in body:
            if item.operands and item.operands[0] in local:
                loads += item.op == "Load"
                if item.op.endswith("AccessChain"):
                    local.add(item.result)
        return {"blocks": len(self.blocks), "variables": variables, "variable_loads": loads}
