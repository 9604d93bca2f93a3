"""Runs a valid function for one invocation. It is the definition of what the passes must keep."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from sasswrap.ir.graphs.recursion import Recursive, unwind
from sasswrap.ir.regions.nodes import Construct, Edge, Ending, Function, Instruction, Region
from sasswrap.ir.regions.operations import Value, evaluate
from sasswrap.ir.regions.types import LANE_NAMES, Type

_Arm = TypeVar("_Arm", Region, Edge)


class Trap(Exception):
    """The run has no result: it branched on an undefined value, reached `unreachable`, or lacked a value."""


class OutOfSteps(Trap):
    pass


@dataclass
class Outcome:
    outputs: dict[str, int | float | None] = field(default_factory=dict)
    """By location and lane, such as "0.x". None is undefined."""
    killed: bool = False


def interpret(
    function: Function,
    inputs: Mapping[Any, Any] | None = None,
    resources: Mapping[str, Any] | None = None,
    max_steps: int = 1_000_000,
) -> Outcome:
    """`inputs` has a number or a list of lanes for each location, and `resources` a value for each name."""
    given = {str(location): lanes for location, lanes in (inputs or {}).items()}
    return _Machine(function, given, resources or {}, max_steps).run()


def chosen(item: Construct | Ending, arms: Sequence[_Arm], number: int | float) -> _Arm:
    """The arm that an if, branch or switch takes for a condition or selector."""
    if item.op != "switch":
        return arms[0 if number else 1]
    default = next(arm for arm in arms if arm.cases is None)
    return next((arm for arm in arms if number in (arm.cases or ())), default)


def compute(instruction: Instruction, operands: list[Value], types: Mapping[str, Type]) -> Value:
    """The result of an instruction that reads nothing but its operands."""
    op, type_ = instruction.op, types[instruction.result or ""]
    if op == "literal":
        return instruction.constant
    if op == "undef":
        return (None,) * type_.lanes
    if op == "swizzle":
        return tuple(operands[0][lane] for lane in instruction.lanes) or operands[0]
    if op == "splat":
        return operands[0] * type_.lanes
    if op == "compose":
        return tuple(lane for operand in operands for lane in operand)
    return evaluate(op, operands, types[instruction.args[0]], type_)


@dataclass
class _Machine:
    function: Function
    inputs: Mapping[str, Any]
    resources: Mapping[str, Any]
    steps_left: int
    values: dict[str, Value] = field(default_factory=dict)
    memory: dict[tuple[str, int], Value] = field(default_factory=dict)
    outcome: Outcome = field(default_factory=Outcome)

    def run(self) -> Outcome:
        blocks = {block.name: block for block in self.function.body}
        ending = unwind(self._region(self.function.body[0], []))
        while ending.edges:
            edge = chosen(ending, ending.edges, self._number(ending.args[0])) if ending.args else ending.edges[0]
            ending = unwind(self._region(blocks[edge.block], edge.args))
        if ending.op == "unreachable":
            raise Trap("it reached unreachable")
        return Outcome(killed=True) if ending.op == "kill" else self.outcome

    def _bind(self, receivers: list[str], values: list[str]) -> None:
        self.values.update(zip(receivers, [self.values[value] for value in values], strict=True))

    def _number(self, value: str) -> int:
        if (lane := self.values[value][0]) is None:
            raise Trap(f"%{value} is undefined, and decides a branch or an index")
        return int(self.function.types[value].number(lane))

    def _region(self, region: Region, args: list[str]) -> Recursive[Ending]:
        """The ending by which control leaves it."""
        self._bind(region.params, args)
        self.steps_left -= len(region.steps) + 1
        if self.steps_left < 0:
            raise OutOfSteps("it ran out of steps")
        for step in region.steps:
            if isinstance(step, Instruction):
                self._instruction(step)
                continue
            ending: Ending = yield self._construct(step)
            if ending.op != "yield" and (ending.op != "br" or ending.label != step.label):
                return ending
            self._bind(step.results, ending.args)
        return region.ending

    def _construct(self, construct: Construct) -> Recursive[Ending]:
        if construct.op in ("if", "switch"):
            body, args = chosen(construct, construct.regions, self._number(construct.args[0])), []
        else:
            body, args = construct.regions[0], construct.args
        while True:
            ending: Ending = yield self._region(body, args)
            if ending.op != "continue" or ending.label != construct.label:
                return ending
            args = ending.args

    def _instruction(self, instruction: Instruction) -> None:
        op, name, args, types = instruction.op, instruction.name, instruction.args, self.function.types
        if op == "store":
            self.memory[self._cell(name, args[1:])] = self.values[args[0]]
        elif instruction.result is None:
            for lane, content in zip(instruction.lanes or range(4), self.values[args[0]], strict=False):
                number = None if content is None else types[args[0]].number(content)
                self.outcome.outputs[f"{name}.{LANE_NAMES[lane]}"] = number
        elif op == "load":
            undefined = (None,) * types[instruction.result].lanes
            self.values[instruction.result] = self.memory.get(self._cell(name, args), undefined)
        elif op in ("input", "state", "uniform"):
            self.values[instruction.result] = self._given(instruction, types[instruction.result])
        else:
            self.values[instruction.result] = compute(instruction, [self.values[value] for value in args], types)

    def _cell(self, name: str, index: list[str]) -> tuple[str, int]:
        at = self._number(index[0]) if index else 0
        if not 0 <= at < (self.function.variables[name].length or 1):
            raise Trap(f"{name} has no element {at}")
        return name, at

    def _given(self, instruction: Instruction, type_: Type) -> Value:
        name = instruction.name
        try:
            if instruction.op == "input":
                given = self.inputs[name]
            else:
                names = (name, *self.function.resources[name].aliases)
                given = self.resources[next(filter(self.resources.__contains__, names), name)]
            if instruction.args:
                given = dict(enumerate(given))[self._number(instruction.args[0])]
            lanes = given if isinstance(given, Sequence) else [given] * 4
            return tuple(type_.lane(lanes[lane]) for lane in instruction.lanes or range(type_.lanes))
        except (LookupError, TypeError, ValueError, OverflowError):
            raise Trap(f"{instruction.op} {name} was given no value of type {type_}") from None
