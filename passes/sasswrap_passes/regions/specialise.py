"""`specialise`: state that the config gives becomes literals, and what it decides is folded."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from sasswrap.api import PassError, Selection
from sasswrap.api.graphs import Recursive, unwind
from sasswrap.api.regions import (
    Construct,
    Edge,
    Ending,
    Function,
    Instruction,
    Lanes,
    Region,
    RegionModule,
    RegionRoutine,
    chosen,
    compute,
    drop_unreachable,
    literal,
    meaning,
    rename,
    statements,
)
from sasswrap_passes.regions.unused import needed, remove_unused

_Steps = list[Instruction | Construct]


def run(
    module: RegionModule, selection: Selection, values: Mapping[str, object], keep_bindings: bool, missing: str
) -> Iterator[tuple[RegionRoutine, str]]:
    known = {name: None for function in module.functions for name in _state_names(function.code)}
    if missing != "ignore" and (unknown := [str(name) for name in values if str(name) not in known]):
        has = ", ".join(name for name in known if not name.isdigit()) or "none"
        raise PassError(f'it has no state called {", ".join(unknown)} (it has {has}); missing = "ignore" allows that')
    for function in selection.functions:
        gone = specialise(function.code, values, keep_bindings)
        yield function, f"left the interface: {', '.join(gone)}" if gone else "it has none of the state given"


def still_open(module: RegionModule, functions: Sequence[RegionRoutine], values: Mapping[str, object]) -> list[str]:
    return [key for key in values if any(key in _state_names(function.code) for function in functions)]


def specialise(function: Function, values: Mapping[str, object], keep_bindings: bool = False) -> list[str]:
    """The resources that left the interface. Names that the function lacks are passed over."""
    if not (state := _checked(function, values)):
        return []
    read, unused = _resources_read(function), function.types.keys() - needed(function)
    folder = _Folder(function, state)
    if function.is_graph:
        while folder.graph():
            pass
    else:
        unwind(folder.region(function.body[0]))
    remove_unused(function, unused)
    dropped = set() if keep_bindings else read - _resources_read(function)
    gone = [name for name in function.resources if name in state or name in dropped]
    for name in gone:
        del function.resources[name]
    return gone


def _state_names(function: Function) -> dict[str, str]:
    """The resource for each name that a config may use. `0` stands for `r0`."""
    state = {name: resource for name, resource in function.resources.items() if resource.kind == "state"}
    numbers = {name[1:]: name for name in state if name[:1] == "r" and name[1:].isdigit()}
    return numbers | {alias: name for name in state for alias in (name, *state[name].aliases)}


def _checked(function: Function, values: Mapping[str, object]) -> dict[str, object]:
    names = _state_names(function)
    types = [(name, resource.type) for name, resource in function.resources.items() if resource.type]
    types += [(item.name, function.types[item.result or ""]) for item in _reads(function)]
    state: dict[str, object] = {}
    for key, value in values.items():
        if (name := names.get(str(key))) and state.setdefault(name, value) != value:
            raise PassError(f"{name} is given two values, {state[name]!r} and {value!r}")
    for name, type_ in types:
        if name in state and type_.constant(state[name]) is None:
            raise PassError(f"the value {str(state[name]).lower()} does not fit {name}, whose type is {type_}")
    return state


def _reads(function: Function) -> list[Instruction]:
    return [i for i in statements(function.body) if isinstance(i, Instruction) and i.op in ("state", "uniform")]


def _resources_read(function: Function) -> set[str]:
    return {item.name for item in _reads(function)}


class _Folder:
    def __init__(self, function: Function, state: Mapping[str, object]) -> None:
        self.function, self.types, self.state = function, function.types, state
        self.constants: dict[str, Lanes] = {}
        self.equal: dict[str, str] = {}
        self.breaks: Counter[str] = Counter()
        self.decided = 0

    def graph(self) -> bool:
        """Whether a branch was decided. Another round may then find more, behind a loop that has gone."""
        blocks, before = drop_unreachable(self.function), self.decided
        incoming: dict[str, set[Edge]] = {block.name: set() for block in blocks}
        for edge in (edge for block in blocks for edge in block.ending.edges):
            incoming[edge.block].add(edge)
        for block in blocks:
            self._fold_params(block, incoming[block.name])
            unwind(self.region(block))
            ending = block.ending
            lost = ending.edges if block is not blocks[0] and not incoming[block.name] else []
            if ending.args and ending.args[0] in self.constants:
                taken = chosen(ending, ending.edges, self._number(ending.args[0]))
                block.ending = Ending("jump", edges=[taken])
                lost = lost or [edge for edge in ending.edges if edge is not taken]
                self.decided += 1
            for edge in lost:
                incoming[edge.block].discard(edge)
        return self.decided > before

    def _fold_params(self, block: Region, incoming: set[Edge]) -> None:
        """A parameter that gets the same integer or bool on every edge becomes a literal."""
        for place, param in reversed(list(enumerate(block.params))):
            given = {self.constants.get(edge.args[place]) for edge in incoming if edge.args[place] != param}
            if len(given) == 1 and (constant := given.pop()) and self.types[param].kind != "float":
                block.steps.insert(0, literal(self.types[param], constant, param))
                for values in (block.params, *(edge.args for edge in incoming)):
                    del values[place]

    def region(self, region: Region) -> Recursive[None]:
        steps: _Steps = []
        region.ending = yield self._into(steps, region)
        region.steps = steps

    def _into(self, steps: _Steps, region: Region) -> Recursive[Ending]:
        """Add the region's folded steps to `steps`, and give the ending that it has now."""
        for step in region.steps:
            rename(step, self.equal)
            if isinstance(step, Instruction):
                steps += self._instruction(step)
                continue
            ending: Ending | None = yield self._construct(steps, step)
            if ending and ending.op != "yield":
                return ending
            if ending:
                self.equal.update(zip(step.results, ending.args, strict=True))
        rename(region.ending, self.equal)
        self.breaks[region.ending.label] += 1
        return region.ending

    def _construct(self, steps: _Steps, construct: Construct) -> Recursive[Ending | None]:
        """If the construct dissolves into `steps`, the ending of what was in it."""
        before, self.breaks[construct.label] = self.decided, 0
        if construct.op in ("if", "switch") and construct.args[0] in self.constants:
            arm = chosen(construct, construct.regions, self._number(construct.args[0]))
            self.decided += 1
            if construct.op == "if":
                ending: Ending = yield self._into(steps, arm)
                return ending
            construct.op, construct.args, construct.regions, arm.cases = "block", [], [arm], None
        for region in construct.regions:
            yield self.region(region)
        if construct.op == "block" and self.decided > before:
            ending = construct.regions[0].ending
            if self.breaks[construct.label] == (ending.label == construct.label):
                steps += construct.regions[0].steps
                return Ending("yield", ending.args) if ending.label == construct.label else ending
        steps.append(construct)
        return None

    def _number(self, value: str) -> int | float:
        return self.types[value].number(self.constants[value][0])

    def _instruction(self, item: Instruction) -> list[Instruction]:
        if item.result is None:
            return [item]
        if item.op == "select" and len(set(self.constants.get(item.args[0], ()))) == 1:
            self.equal[item.result] = item.args[1 if self._number(item.args[0]) else 2]
            return []
        if (constant := self._value(item, item.result)) is None:
            return [item]
        self.constants[item.result] = constant
        return [item if item.op == "literal" else literal(self.types[item.result], constant, item.result)]

    def _value(self, item: Instruction, result: str) -> Lanes | None:
        type_ = self.types[result]
        if item.op == "literal":
            return item.constant
        if item.op == "state" and item.name in self.state:
            return type_.constant(self.state[item.name])
        if item.name or not item.args or any(self.types[value].kind == "float" for value in (result, *item.args)):
            return None
        known = [self.constants[value] for value in item.args if value in self.constants]
        if len(known) == len(item.args):
            lanes = compute(item, list(known), self.types)
            return None if None in lanes else tuple(lane or 0 for lane in lanes)
        if type_.kind != "bool" or (name := meaning(item.op, type_)) not in ("and", "or"):
            return None
        decisive = (int(name == "or"),) * type_.lanes
        return decisive if decisive in known else None
