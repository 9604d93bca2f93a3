"""`break-flags`: an exit past the innermost construct goes one construct at a time, by way of a variable."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from sasswrap.api import Decline, Selection
from sasswrap.api.graphs import Recursive, unwind
from sasswrap.api.regions import (
    BOOL,
    U32,
    Construct,
    Ending,
    Function,
    Instruction,
    Region,
    RegionModule,
    RegionRoutine,
    Type,
    Variable,
    literal,
)
from sasswrap_passes.shader.wording import count

_Steps = list[Instruction | Construct]
_Goal = tuple[str, Construct]
"""Either "br" or "continue", and its target."""


def run(module: RegionModule, selection: Selection) -> Iterator[tuple[RegionRoutine, str | Decline]]:
    for function in selection.functions:
        if function.code.is_graph:
            yield function, Decline("it is a graph of blocks: run structurize first")
        else:
            yield function, f"{count(break_flags(function.code), 'exit')} routed"


def break_flags(function: Function) -> int:
    """The number of exits routed."""
    router, body = _Router(function), function.body[0]
    unwind(router.region(body, None))
    if router.routed:
        start: _Steps = []
        router.set_jump(start, 0)
        body.steps[:0] = start
    return router.routed


@dataclass
class _Scope:
    """A construct that has a label."""

    construct: Construct
    loop: Construct | None
    """The innermost, which may be itself."""
    passing: set[int] = field(default_factory=set)
    """The numbers of the exits that leave it on their way."""

    def goals(self) -> list[_Goal]:
        """The exits that can be taken from here."""
        return [("br", self.construct), *([("continue", self.loop)] if self.loop else [])]


class _Router:
    def __init__(self, function: Function) -> None:
        self.function, self.routed, self.jump = function, 0, ""
        self.labelled: dict[str, Construct] = {}
        self.numbers: dict[_Goal, int] = {}
        self.carriers: dict[int, list[str]] = {}
        """The variables that hold the values of each exit meanwhile."""

    def region(self, region: Region, scope: _Scope | None) -> Recursive[None]:
        old, region.steps = region.steps, []
        for step in old:
            region.steps.append(step)
            if not isinstance(step, Construct):
                continue
            inner = scope
            if step.label:
                self.labelled[step.label] = step
                inner = _Scope(step, step if step.op == "loop" else scope.loop if scope else None)
            for part in step.regions:
                yield self.region(part, inner)
            if scope and inner and inner is not scope:
                self._guard(region.steps, inner.passing, scope)
        ending = region.ending
        if scope and ending.label and (goal := (ending.op, self.labelled[ending.label])) not in scope.goals():
            self._route(region, goal, scope)

    def _route(self, region: Region, goal: _Goal, scope: _Scope) -> None:
        values = region.ending.args
        self.routed += 1
        self.jump = self.jump or self._variable("jump", U32)
        if (number := self.numbers.setdefault(goal, len(self.numbers) + 1)) not in self.carriers:
            names = (f"{self.jump}{number}_{place}" for place in range(len(values)))
            self.carriers[number] = list(map(self._variable, names, map(self.function.types.__getitem__, values)))
        for name, value in zip(self.carriers[number], values, strict=True):
            region.steps.append(Instruction("store", args=[value], name=name))
        self.set_jump(region.steps, number)
        region.ending = self._leave(region.steps, scope)
        scope.passing.add(number)

    def _guard(self, steps: _Steps, passing: set[int], scope: _Scope) -> None:
        """After a construct, take the exits that end here, and pass the others on."""
        if not passing:
            return
        jump = self._load(steps, self.jump)
        for op, target in scope.goals():
            if (number := self.numbers.get((op, target), 0)) in passing:
                passing.remove(number)
                arm = self._if(steps, "icmp.eq", jump, number)
                self.set_jump(arm.steps, 0)
                arm.ending = Ending(op, [self._load(arm.steps, name) for name in self.carriers[number]], target.label)
        if passing:
            arm = self._if(steps, "icmp.ne", jump, 0)
            arm.ending = self._leave(arm.steps, scope)
            scope.passing |= passing

    def _if(self, steps: _Steps, comparison: str, jump: str, number: int) -> Region:
        constant = self.function.append(steps, literal(U32, (number,)), U32)
        condition = self.function.append(steps, Instruction(comparison, args=[jump, constant]), BOOL)
        arms = [Region([], Ending("yield")) for _ in range(2)]
        steps.append(Construct("if", arms, [condition]))
        return arms[0]

    def _leave(self, steps: _Steps, scope: _Scope) -> Ending:
        types = [self.function.types[result] for result in scope.construct.results]
        return Ending(
            "br", [self.function.append(steps, Instruction("undef"), t) for t in types], scope.construct.label
        )

    def set_jump(self, steps: _Steps, number: int) -> None:
        value = self.function.append(steps, literal(U32, (number,)), U32)
        steps.append(Instruction("store", args=[value], name=self.jump))

    def _load(self, steps: _Steps, name: str) -> str:
        return self.function.append(steps, Instruction("load", name=name), self.function.variables[name].type)

    def _variable(self, name: str, type_: Type) -> str:
        while name in self.function.variables:
            name += "_"
        self.function.variables[name] = Variable(type_)
        return name
