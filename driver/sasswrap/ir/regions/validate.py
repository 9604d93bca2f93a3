"""The rules of the region IR: types, scope or dominance, and exits."""

from __future__ import annotations

from collections.abc import Sequence

from sasswrap.ir import fold
from sasswrap.ir.graphs.recursion import MAX_DEPTH, Recursive, unwind
from sasswrap.ir.regions import operations
from sasswrap.ir.regions.nodes import Construct, Edge, Ending, Function, Instruction, Invalid, Region
from sasswrap.ir.regions.types import BOOL, Type
from sasswrap.ir.regions.walk import Statement, dominators, operand_lists


def validate(function: Function) -> None:
    """Raises `Invalid` at the first rule that is broken."""
    _Validator(function).check()


class _Validator:
    def __init__(self, function: Function) -> None:
        self.function, self.types = function, function.types
        self.blocks = {block.name: block for block in function.body}
        self.visible: dict[str, None] = {}
        self.defined: set[str] = set()
        self.around: dict[str, Construct] = {}

    def check(self) -> None:
        for block in self.function.body:
            if self.blocks[block.name] is not block:
                raise Invalid(self.blocks[block.name].ending.line, f"there are two blocks called {block.name}")
            for edge in block.ending.edges:
                if edge.block not in self.blocks:
                    raise Invalid(block.ending.line, f"there is no block {edge.block}")
        entry, tree = self.function.body[0], dominators(self.function)
        if entry.params:
            raise Invalid(entry.ending.line, f"the entry block {entry.name} has parameters")
        in_scope: dict[str, int] = {}
        for name in tree.preorder():
            self._forget(in_scope[tree.parent[name]] if name in tree.parent else 0)
            unwind(self._region(self.blocks[name], None, 0))
            in_scope[name] = len(self.visible)
        # Every block dominates one that is never reached.
        unreached = [block for block in self.function.body if block.name not in tree]
        self.visible = dict.fromkeys(self.types if unreached else ())
        for block in unreached:
            unwind(self._region(block, None, 0))

    def _forget(self, keep: int) -> None:
        while len(self.visible) > keep:
            self.visible.popitem()

    def _define(self, values: Sequence[str], line: int) -> None:
        for value in values:
            if value in self.defined:
                raise Invalid(line, f"%{value} is defined twice")
            self.defined.add(value)
            self.visible[value] = None

    def _region(self, region: Region, owner: Construct | None, depth: int) -> Recursive[None]:
        self._define(region.params, region.ending.line)
        for step in region.steps:
            self._uses(step)
            if isinstance(step, Construct):
                yield self._construct(step, depth + 1)
                self._define(step.results, step.line)
            else:
                self._instruction(step)
                self._define([step.result] if step.result else [], step.line)
        self._uses(region.ending)
        self._ending(region.ending, owner)

    def _uses(self, item: Statement) -> None:
        for values in operand_lists(item):
            for value in values:
                if value not in self.types:
                    raise Invalid(item.line, f"%{value} is not defined")
                if value not in self.visible:
                    cause = "does not dominate this use" if self.function.is_graph else "is not in scope"
                    raise Invalid(item.line, f"%{value} {cause}")

    def _construct(self, construct: Construct, depth: int) -> Recursive[None]:
        if self.function.is_graph:
            raise Invalid(construct.line, f"a block of a graph cannot hold a construct such as this {construct.op}")
        if depth > MAX_DEPTH:
            raise Invalid(construct.line, f"control flow is nested more than {MAX_DEPTH:,} deep")
        if construct.label in self.around:
            raise Invalid(construct.line, f"the label '{construct.label} is in use around this {construct.op}")
        if construct.op == "loop":
            self._passes(construct.args, construct.regions[0].params, "the loop", construct.line)
        elif construct.op != "block":
            self._choice(construct, construct.regions)
        if construct.label:
            self.around[construct.label] = construct
        outer = len(self.visible)
        for region in construct.regions:
            yield self._region(region, construct, depth)
            self._forget(outer)
        self.around.pop(construct.label, None)

    def _choice(self, item: Construct | Ending, arms: Sequence[Region] | Sequence[Edge]) -> None:
        type_ = self.types[item.args[0]]
        if item.op != "switch":
            if type_ != BOOL:
                raise Invalid(item.line, f"the condition %{item.args[0]} has type {type_}, not bool")
            return
        if not type_.is_integer or type_.lanes > 1:
            raise Invalid(item.line, f"the selector %{item.args[0]} has type {type_}, not that of one integer")
        if sum(arm.cases is None for arm in arms) != 1:
            raise Invalid(item.line, "a switch needs exactly one default")
        seen = set()
        for case in (case for arm in arms for case in arm.cases or ()):
            if case in seen or fold.fit(case, type_.kind, type_.bits) is None:
                raise Invalid(item.line, f"case {case} {'is there twice' if case in seen else f'is not a {type_}'}")
            seen.add(case)

    def _ending(self, ending: Ending, owner: Construct | None) -> None:
        if ending.op == "yield":
            if owner is None:
                raise Invalid(ending.line, "yield is outside any construct: a function ends with return")
            self._passes(ending.args, owner.results, f"the {owner.op}", ending.line)
        elif ending.op in ("br", "continue"):
            if not (target := self.around.get(ending.label)):
                raise Invalid(ending.line, f"no construct around this {ending.op} has the label '{ending.label}")
            if ending.op == "continue" and target.op != "loop":
                raise Invalid(ending.line, f"continue needs a loop, and '{ending.label} is a {target.op}")
            receivers = target.results if ending.op == "br" else target.regions[0].params
            self._passes(ending.args, receivers, f"{target.op} '{ending.label}", ending.line)
        elif ending.op in ("jump", "branch", "switch"):
            if owner:
                raise Invalid(ending.line, f"{ending.op} ends a block of a graph, not a region")
            if ending.args:
                self._choice(ending, ending.edges)
            for edge in ending.edges:
                self._passes(edge.args, self.blocks[edge.block].params, edge.block, ending.line)

    def _passes(self, values: list[str], receivers: list[str], what: str, line: int) -> None:
        given, wanted = ([self.types[value] for value in some] for some in (values, receivers))
        if given != wanted:
            raise Invalid(line, f"{what} takes the types ({_listed(wanted)}), and is given ({_listed(given)})")

    def _instruction(self, instruction: Instruction) -> None:
        op, operands = instruction.op, [self.types[value] for value in instruction.args]
        type_ = self.types[instruction.result] if instruction.result else operands[0]
        if op in ("load", "store", "state", "uniform"):
            self._access(instruction, type_, operands[op == "store" :])
        elif not _fits(instruction, operands, type_):
            if op in ("input", "output"):
                raise Invalid(instruction.line, f"the lanes of {op} {instruction.name} do not fit the type {type_}")
            raise Invalid(instruction.line, f"this {op} cannot make the type {type_} from ({_listed(operands)})")

    def _access(self, instruction: Instruction, type_: Type, index: list[Type]) -> None:
        name, line = instruction.name, instruction.line
        if instruction.op in ("load", "store"):
            if not (variable := self.function.variables.get(name)):
                raise Invalid(line, f"the variable {name} is not declared")
            declared, indexes = variable.type, [bool(variable.length)]
        else:
            if not (resource := self.function.resources.get(name)) or resource.kind != instruction.op:
                raise Invalid(line, f"{name} is not declared as {instruction.op}")
            declared, indexes = resource.type or type_, [False, resource.kind == "uniform"]
        if declared != type_:
            raise Invalid(line, f"{name} has type {declared}, not {type_}")
        if len(index) not in indexes or not all(each.is_integer and each.lanes == 1 for each in index):
            raise Invalid(line, f"{name} takes {'one integer as its' if any(indexes) else 'no'} index")


def _fits(instruction: Instruction, operands: list[Type], type_: Type) -> bool:
    op, lanes = instruction.op, instruction.lanes
    if op in ("literal", "undef"):
        return not operands
    if op in ("input", "output"):
        return not lanes or (len(lanes) == type_.lanes and (op == "input" or len(set(lanes)) == len(lanes)))
    if op == "swizzle":
        source = operands[0]
        return type_ == source.with_lanes(len(lanes) or source.lanes) and max(lanes, default=0) < source.lanes
    if op == "splat":
        return operands == [type_.with_lanes(1)]
    if op == "compose":
        alike = all(operand.with_lanes(type_.lanes) == type_ for operand in operands)
        return alike and sum(operand.lanes for operand in operands) == type_.lanes
    return op in operations.ARITHMETIC and operations.accepts(op, operands, type_)


def _listed(types: list[Type]) -> str:
    return ", ".join(map(str, types))
