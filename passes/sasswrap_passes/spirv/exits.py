"""Routes an exit past the innermost loop or switch through a flag, and a guard after each construct that it leaves."""

from __future__ import annotations

from dataclasses import dataclass, field

from sasswrap.api.graphs import reverse_postorder
from sasswrap.api.spirv import Block, Instruction, SpirvFunction, phi


@dataclass(eq=False)
class _Scope:
    """A loop or a switch."""

    header: Block
    merge: int
    parent: _Scope | None
    loop: _Scope | None = None
    """The innermost, which may be itself."""
    continue_target: int = 0
    breaks: list[Block] = field(default_factory=list)
    guard: int = 0
    """Its new merge block, once an exit has to pass."""
    flags: list[tuple[int, int]] = field(default_factory=list)
    """The flag's value from each block that leaves it on the way to somewhere else."""
    goals: set[int] = field(default_factory=set)
    """Where those are going."""

    def is_inside_one_that_ends_at(self, label: int) -> bool:
        scope = self.parent
        while scope and label not in (scope.merge, scope.continue_target):
            scope = scope.parent
        return scope is not None


def route_exits(function: SpirvFunction, for_wgsl: bool) -> int:
    """The number of exits routed. SPIR-V can leave a loop from inside a switch, and WGSL cannot. Use `rewiring`."""
    router = _Router(function, for_wgsl)
    for scope in reversed(router.find_scopes()):
        if scope.guard:
            router.add_guard(scope)
    return router.routed


def lacks_merges(function: SpirvFunction) -> bool:
    """Whether it has a loop or a choice that is not structured."""
    graph = function.graph()
    reached = reverse_postorder(function.blocks[0].label, graph)
    merges = {block.label: block.merge for block in function.blocks if block.merge}
    # Where there are merges, what is never reached may be part of a construct. Without any, it must be plain too.
    position = {label: place for place, label in enumerate(dict.fromkeys((*reached, *(() if merges else graph))))}
    loops = {label for label, merge in merges.items() if merge.op == "LoopMerge"}
    switches = {block.label for block in function.blocks if block.terminator.op == "Switch"}
    ends = loops.union(*(merge.ids for merge in merges.values()), *(graph[label] for label in switches))
    for label, place in position.items():
        earliest = 0 if place < len(reached) else len(reached)
        if any(earliest <= position[target] <= place and target not in loops for target in graph[label]):
            return True
        if label not in merges and (label in switches or len(set(graph[label]) - ends) > 1):
            return True
    return False


def branch(target: int) -> Instruction:
    return Instruction("Branch", operands=[target])


class _Router:
    def __init__(self, function: SpirvFunction, for_wgsl: bool) -> None:
        self.function, self.module, self.for_wgsl, self.routed = function, function.module, for_wgsl, 0
        self.numbers: dict[int, int] = {}

    def find_scopes(self) -> list[_Scope]:
        """Outer ones first. The exits are sent to their first guards on the way."""
        blocks = {block.label: block for block in self.function.blocks}
        work: list[tuple[int, _Scope | None]] = [(self.function.blocks[0].label, None)]
        seen, ends, scopes = {work[0][0]}, set(), []
        while work:
            label, scope = work.pop()
            block, onward = blocks[label], []
            if merge := block.merge:
                onward.append((merge.operands[0], scope))
                if merge.op == "LoopMerge" or block.terminator.op == "Switch":
                    scope = _Scope(block, merge.operands[0], scope, scope and scope.loop)
                    scopes.append(scope)
                    ends.update(merge.ids)
                    if merge.op == "LoopMerge":
                        scope.loop, scope.continue_target = scope, merge.operands[1]
                        onward.append((scope.continue_target, scope))
            for target in block.successors:
                onward.append((target, scope))
                if scope and target in ends:
                    self._exit(block, target, scope)
            for target, its_scope in onward:
                if target not in seen:
                    seen.add(target)
                    work.append((target, its_scope))
        return scopes

    def _direct(self, scope: _Scope) -> dict[int, _Scope | None]:
        """The exits that need no flag, with the construct that each breaks out of."""
        exits: dict[int, _Scope | None] = {}
        if scope.loop:
            exits[scope.loop.continue_target] = None
            if not self.for_wgsl:
                exits[scope.loop.merge] = scope.loop
        return exits | {scope.merge: scope}

    def _exit(self, block: Block, target: int, scope: _Scope) -> None:
        if target in (direct := self._direct(scope)):
            if left := direct[target]:
                left.breaks.append(block)
        elif scope.is_inside_one_that_ends_at(target):
            self.routed += 1
            source, guard = block, self._guard_of(scope)
            if block.terminator.op == "Switch" or not {scope.merge, guard}.isdisjoint(block.successors):
                source = self._new_block([branch(guard)])  # A phi cannot tell two edges from one block apart.
            block.instructions[-1] = block.terminator.renamed({target: guard if source is block else source.label})
            scope.flags.append((self._flag(self.numbers.setdefault(target, len(self.numbers) + 1)), source.label))
            scope.goals.add(target)

    def add_guard(self, scope: _Scope) -> None:
        module, parent, merge = self.module, scope.parent, scope.header.merge
        assert parent and merge
        scope.header.instructions[-2] = merge.with_operands((scope.guard, *merge.operands[1:]))
        for source in scope.breaks:
            source.instructions[-1] = source.terminator.renamed({scope.merge: scope.guard})
        flag, normal = module.new_id(), [(self._flag(0), source.label) for source in scope.breaks]
        block = self._new_block([phi(module.int_type(), flag, normal + scope.flags)], scope.guard)
        direct = {goal: left for goal, left in self._direct(parent).items() if goal in scope.goals}
        tests = [("IEqual", self.numbers[goal], goal) for goal in direct]
        if further := scope.goals - direct.keys():
            tests.append(("INotEqual", 0, self._guard_of(parent)))
            parent.goals |= further
        for place, (op, number, goal) in enumerate(tests, 1):
            test = Instruction(op, module.bool_type(), module.new_id(), (flag, self._flag(number)))
            otherwise = scope.merge if place == len(tests) else module.new_id()
            block.instructions += [test, Instruction("BranchConditional", operands=(test.result, goal, otherwise))]
            if not number:
                parent.flags.append((flag, block.label))
            elif left := direct[goal]:
                left.breaks.append(block)
            if place < len(tests):
                block = self._new_block([], otherwise)

    def _guard_of(self, scope: _Scope) -> int:
        scope.guard = scope.guard or self.module.new_id()
        return scope.guard

    def _flag(self, number: int) -> int:
        return self.module.constant(self.module.int_type(), number)

    def _new_block(self, instructions: list[Instruction], label: int = 0) -> Block:
        self.function.blocks.append(Block(label or self.module.new_id(), instructions))
        return self.function.blocks[-1]
