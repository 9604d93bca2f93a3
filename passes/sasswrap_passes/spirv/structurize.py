"""`structurize` on SPIR-V. Structure that a function has is never derived anew, as that can change its results."""

from __future__ import annotations

from collections.abc import Iterable

from sasswrap.api import Decline, Selection, Violation
from sasswrap.api.graphs import DominatorTree, Irreducible, Recursive, unwind
from sasswrap.api.spirv import Block, Instruction, SpirvFunction, SpirvModule
from sasswrap.api.structure import Item, Leave, Nest, Run, Structure, Take, TooDeep
from sasswrap_passes.spirv.convergence import convergent_functions
from sasswrap_passes.spirv.exits import branch, lacks_merges, route_exits
from sasswrap_passes.spirv.remarks import Remarks, counts, edit_each
from sasswrap_passes.spirv.rewiring import rewiring


def run(module: SpirvModule, selection: Selection) -> Remarks:
    convergent = convergent_functions(module)
    return edit_each(selection, lambda function: _structurize(function, convergent.get(function.id)))


def _structurize(function: SpirvFunction, convergence: str | None) -> str:
    has_merges = any(block.merge for block in function.blocks)
    if not lacks_merges(function):
        return "it has its structure already" if has_merges else "it needs no merge instructions"
    structure = _structure_of(function)
    if has_merges:
        raise Decline("it has merge instructions for only some of its branches, and those are never replaced")
    if convergence:
        raise Decline(f"its results depend on convergence: it {convergence}")
    with rewiring(function):
        _Emitter(function).emit(structure)
        route_exits(function, for_wgsl=False)
    merges = [block.merge.op for block in function.blocks if block.merge]
    loops = merges.count("LoopMerge")
    return counts((loops, "loop", "loops", "made"), (len(merges) - loops, "selection", "selections", "made"))


def _structure_of(function: SpirvFunction) -> Structure[int]:
    module = function.module
    switches = {block.label for block in function.blocks if block.terminator.op == "Switch"}
    try:
        return Structure(
            DominatorTree(function.blocks[0].label, function.graph()), switches, has_conditional_exits=True
        )
    except Irreducible as irreducible:
        cause = irreducible.describe(lambda label: f"%{label} {_bracketed(module.names.get(label))}".strip())
    except TooDeep as too_deep:
        cause = str(too_deep)
    if module.has_capability("Kernel"):  # A kernel is valid without structure, and a shader is not.
        raise Decline(cause)
    raise Violation(f"in {function.name}, {cause}")


def _bracketed(name: str | None) -> str:
    return f"({name})" if name else ""


class _Emitter:
    """The last block of the function is the one being written. Its exits may still pass several constructs."""

    def __init__(self, function: SpirvFunction) -> None:
        self.function, self.module = function, function.module
        self.old = {block.label: block for block in function.blocks}
        self.targets: dict[tuple[str, Nest[int]], int] = {}
        self.adopted: dict[int, int] = {}
        """New blocks that turned out to be where an old one starts."""

    def emit(self, structure: Structure[int]) -> None:
        self.function.blocks = []
        unwind(self._sequence(structure.items, self.module.new_id(), 0))
        for block in self.function.blocks:
            block.instructions[-2:] = [item.renamed(self.adopted) for item in block.instructions[-2:]]

    def _write(self, *instructions: Instruction) -> None:
        self.function.blocks[-1].instructions += instructions

    def _start(self, label: int) -> None:
        self.function.blocks.append(Block(label, []))

    def _begin(self, label: int) -> None:
        """Go on in a block with this label. A new block that is still empty becomes that one."""
        block = self.function.blocks[-1]
        if block.instructions or block.label in self.old:
            self._write(branch(label))
            self._start(label)
        else:
            self.adopted[block.label], block.label = label, label

    def _sequence(self, items: Iterable[Item[int]], label: int, end: int) -> Recursive[None]:
        self._start(label)
        last = branch(end)
        for item in items:
            if isinstance(item, Run):
                old = self.old[item.node]
                self._begin(old.label)
                self._write(*old.instructions[:-1])
                self.function.blocks[-1].trailer = old.trailer
                if not old.successors:
                    last = old.terminator
            elif isinstance(item, Leave):
                last = branch(self.targets[item.kind, item.nest])
            elif isinstance(item, Nest):
                merge = self.targets["break", item] = self.module.new_id()
                yield (self._loop if item.kind == "loop" else self._selection)(item, merge)
                self._start(merge)
                if not item.is_left:
                    last = Instruction("Unreachable")
        self._write(last)

    def _loop(self, loop: Nest[int], merge: int) -> Recursive[None]:
        header, body, latch = (self.module.new_id() for _ in range(3))
        self.targets["continue", loop] = latch
        self._begin(header)
        old = self.old[loop.node]
        self._write(*old.phis, Instruction("LoopMerge", operands=(merge, latch, 0)), branch(body))
        self.old[loop.node] = Block(old.label, [item for item in old.instructions if item.op != "Phi"], old.trailer)
        items, last = list(loop.sequences[0]), branch(header)
        match items[-3:]:
            case [Nest(lone_exit=(_, _)) as test, Take(), Leave("continue", target)] if target is loop:
                if loop.continues == 1:  # It is a do-while, whose test belongs in the continue target.
                    items, last = items[:-3], self._exit_or(test, header)
        yield self._sequence(items, body, latch)
        self._start(latch)
        self._write(last)

    def _exit_or(self, nest: Nest[int], onward: int) -> Instruction:
        assert nest.lone_exit
        old, (edge, leave) = self.old[nest.node], nest.lone_exit
        exit_, other = old.successors[edge], old.successors[1 - edge]
        return old.terminator.renamed({exit_: self.targets[leave.kind, leave.nest], other: onward})

    def _selection(self, nest: Nest[int], merge: int) -> Recursive[None]:
        module, old = self.module, self.old[nest.node]
        if nest.lone_exit:
            self._write(self._exit_or(nest, merge))
            return
        starts = [merge if all(isinstance(i, Take) for i in items) else module.new_id() for items in nest.sequences]
        if nest.kind == "block":  # A switch with only a default is a block that can be left.
            choice = Instruction("Switch", operands=(module.constant(module.int_type(), 0), starts[0]))
        else:
            choice = old.terminator.renamed(dict(zip(old.successors, starts, strict=True)))
        self._write(Instruction("SelectionMerge", operands=(merge, 0)), choice)
        for items, start in zip(nest.sequences, starts, strict=True):
            if start != merge:
                yield self._sequence(items, start, merge)
