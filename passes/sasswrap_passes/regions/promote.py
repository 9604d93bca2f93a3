"""`promote`: variables become values, carried by results and parameters."""

from __future__ import annotations

from collections.abc import Iterator

from sasswrap.api import Selection
from sasswrap.api.graphs import Recursive, unwind
from sasswrap.api.regions import (
    Construct,
    Edge,
    Ending,
    Function,
    Instruction,
    Region,
    RegionModule,
    RegionRoutine,
    dominators,
    drop_unreachable,
    rename,
    statements,
)
from sasswrap_passes.shader.wording import count


def run(module: RegionModule, selection: Selection) -> Iterator[tuple[RegionRoutine, str]]:
    for function in selection.functions:
        yield function, f"{count(promote(function.code), 'variable')} promoted"


def promote(function: Function) -> int:
    """The number of variables that went. Arrays and shared variables stay."""
    plain = [name for name, variable in function.variables.items() if not (variable.length or variable.is_shared)]
    if plain:
        promoter = _Promoter(function, plain)
        if function.is_graph:
            promoter.graph()
        else:
            promoter.regions()
    for name in plain:
        del function.variables[name]
    return len(plain)


class _Promoter:
    def __init__(self, function: Function, variables: list[str]) -> None:
        self.function = function
        self.places = {name: place for place, name in enumerate(variables)}
        self.current: dict[str, str | None] = dict.fromkeys(variables)
        self.loaded: dict[str, str] = {}
        self.stored: dict[Construct, list[str]] = {}
        self.labelled: dict[str, Construct] = {}

    def regions(self) -> None:
        constructs = [item for item in statements(self.function.body) if isinstance(item, Construct)]
        for construct in reversed(constructs):
            names = {name for region in construct.regions for name in self._stores(region)}
            self.stored[construct] = sorted(names, key=self.places.__getitem__)
        unwind(self._steps(self.function.body[0]))

    def graph(self) -> None:
        function = self.function
        drop_unreachable(function)
        entry = function.body[0].name
        if dominators(function).predecessors[entry]:  # It may gain parameters, and an entry has none.
            taken = {block.name for block in function.body}
            name = next(name for n in range(len(taken) + 1) if (name := f"b{n}") not in taken)
            function.body.insert(0, Region([], Ending("jump", edges=[Edge(entry)]), name=name))
        tree, blocks = dominators(function), {block.name: block for block in function.body}
        joined = self._joins(tree.frontiers())

        def visit(block: Region) -> Recursive[None]:
            before = {name: self.current[name] for name in (*joined[block.name], *self._stores(block))}
            block.params += self._receive(joined[block.name])
            yield self._steps(block)
            for edge in block.ending.edges:
                edge.args += self._values(joined[edge.block], block.steps)
            for child in tree.children[block.name]:
                yield visit(blocks[child])
            self.current.update(before)

        unwind(visit(function.body[0]))

    def _joins(self, frontiers: dict[str, list[str]]) -> dict[str, list[str]]:
        """The variables for which each block needs a parameter."""
        homes: dict[str, list[str]] = {name: [] for name in self.places}
        for block in self.function.body:
            for name in self._stores(block):
                homes[name].append(block.name)
        joined: dict[str, list[str]] = {name: [] for name in frontiers}
        for name, work in homes.items():
            while work:
                for join in frontiers[work.pop()]:
                    if joined[join][-1:] != [name]:
                        joined[join].append(name)
                        work.append(join)
        return joined

    def _stores(self, region: Region) -> set[str]:
        names: set[str] = set()
        for step in region.steps:
            if isinstance(step, Construct):
                names.update(self.stored[step])
            elif step.op == "store" and step.name in self.places:
                names.add(step.name)
        return names

    def _steps(self, region: Region) -> Recursive[None]:
        old, region.steps = region.steps, []
        for step in old:
            rename(step, self.loaded)
            if isinstance(step, Construct):
                yield self._construct(step, region)
            elif step.op not in ("load", "store") or step.name not in self.places:
                region.steps.append(step)
            elif step.result is None:
                self.current[step.name] = step.args[0]
            elif value := self.current[step.name]:
                self.loaded[step.result] = value
            else:
                region.steps.append(Instruction("undef", step.result))
        rename(region.ending, self.loaded)

    def _construct(self, construct: Construct, around: Region) -> Recursive[None]:
        names = self.stored[construct]
        self.labelled[construct.label] = construct
        if construct.op == "loop":
            construct.args += self._values(names, around.steps)
            construct.regions[0].params += self._receive(names)
        before = {name: self.current[name] for name in names}
        for region in construct.regions:
            yield self._steps(region)
            ending = region.ending
            if ending.op in ("yield", "br", "continue"):
                target = self.labelled[ending.label] if ending.label else construct
                ending.args += self._values(self.stored[target], region.steps)
            self.current.update(before)
        construct.results += self._receive(names)
        around.steps.append(construct)

    def _values(self, names: list[str], steps: list[Instruction | Construct]) -> list[str]:
        function = self.function
        return [
            self.current[name] or function.append(steps, Instruction("undef"), function.variables[name].type)
            for name in names
        ]

    def _receive(self, names: list[str]) -> list[str]:
        values = [self.function.new_value(self.function.variables[name].type) for name in names]
        self.current.update(zip(names, values, strict=True))
        return values
