"""`promote` on SPIR-V: Cytron's SSA construction on the function's own graph. No block or branch changes."""

from __future__ import annotations

from sasswrap.api import Selection
from sasswrap.api.graphs import DominatorTree, predecessors
from sasswrap.api.spirv import Block, Instruction, SpirvFunction, SpirvModule, phi
from sasswrap_passes.spirv.remarks import Remarks, counts, edit_each
from sasswrap_passes.spirv.variables import CHAINS, Promotable

_DEBUG_VALUE = 29


def run(module: SpirvModule, selection: Selection) -> Remarks:
    return edit_each(selection, lambda function: counts((promote(function), "variable", "variables", "promoted")))


def promote(function: SpirvFunction) -> int:
    """The number of variables that went. One round can make an index constant, which frees an array for the next."""
    total = 0
    while (variables := Promotable(function)).types:
        _Promotion(function, variables).run()
        total += len(variables.types)
    return total


class _Join:
    """A place where a variable's values meet. It gets an id, and becomes a phi, only if something reads it."""

    __slots__ = ("id", "sources", "variable")

    def __init__(self, variable: int) -> None:
        self.variable, self.id = variable, 0
        self.sources: dict[int, _Join | int] = {}


class _Promotion:
    def __init__(self, function: SpirvFunction, variables: Promotable) -> None:
        self.function, self.module, self.variables = function, function.module, variables
        self.graph = function.graph()
        self.tree = DominatorTree(function.blocks[0].label, self.graph)
        blocks = {block.label: block for block in function.blocks}
        self.reached = [blocks[label] for label in self.tree.preorder()]
        self.joins: dict[int, list[_Join]] = {}
        self.needed: list[_Join] = []
        self.current: dict[int, _Join | int] = {}
        """Each variable's value. 0 is undefined."""
        self.undo: list[tuple[int, _Join | int]] = []
        self.loaded: dict[int, int] = {}

    def run(self) -> None:
        self.place_joins()
        path: list[tuple[int, int]] = []
        for block in self.reached:
            while path and path[-1][0] != self.tree.parent[block.label]:
                self.roll_back(path.pop()[1])
            path.append((block.label, len(self.undo)))
            self.rewrite(block)
        for block in self.function.blocks:
            if block.label not in self.tree:
                self.roll_back(0)
                self.rewrite(block)
        self.write_phis()
        self.function.rename(self.loaded)

    def place_joins(self) -> None:
        places, frontiers = self.variables.places, self.tree.frontiers()
        stored: dict[int, dict[int, None]] = {}
        scopes: dict[int, int] = {}  # A block that sets all of a variable before any other access, if there is one.
        for block in self.reached:
            for item in block.instructions:
                if item.op in ("Load", "Store") and item.operands[0] in places:
                    variable, path = places[item.operands[0]]
                    if variable not in scopes:
                        scopes[variable] = block.label if item.op == "Store" and not path else self.tree.entry
                    elif not self.tree.dominates(scopes[variable], block.label):
                        scopes[variable] = self.tree.entry
                    if item.op == "Store":
                        stored.setdefault(variable, {})[block.label] = None
        for variable, labels in stored.items():
            scope, pending = scopes[variable], list(labels)
            seen = {scope}
            while pending:
                for label in frontiers[pending.pop()]:
                    if label not in seen and self.tree.dominates(scope, label):
                        seen.add(label)
                        self.joins.setdefault(label, []).append(_Join(variable))
                        pending += () if label in labels else (label,)

    def assign(self, variable: int, value: _Join | int) -> None:
        self.undo.append((variable, self.current.get(variable, 0)))
        self.current[variable] = value

    def roll_back(self, length: int) -> None:
        while len(self.undo) > length:
            variable, value = self.undo.pop()
            self.current[variable] = value

    def id_of(self, variable: int, value: _Join | int) -> int:
        if isinstance(value, int):
            return value or self.module.undef(self.variables.types[variable])
        if not value.id:
            value.id = self.new_value(variable)
            self.needed.append(value)
        return value.id

    def read(self, variable: int) -> int:
        return self.id_of(variable, self.current.get(variable, 0))

    def new_value(self, variable: int) -> int:
        value = self.module.new_id()
        if "RelaxedPrecision" in self.module.decorations(variable):
            self.module.decorate(value, "RelaxedPrecision")
        return value

    def rewrite(self, block: Block) -> None:
        places, kept = self.variables.places, []
        for join in self.joins.get(block.label, ()):
            self.assign(join.variable, join)
        for item in block.instructions:
            if item.op == "Load" and item.operands[0] in places:
                kept += self.load(item)
            elif item.op == "Store" and item.operands[0] in places:
                kept += self.store(item)
            elif item.op == "Variable" and item.result in places:
                self.assign(item.result, item.operands[1] if len(item.operands) > 1 else 0)
            elif item.op == "ExtInst" and self.module.is_debug(item) and not places.keys().isdisjoint(item.ids):
                value = self.current.get(variable := item.operands[3], 0)
                known = value if isinstance(value, int) else value.id
                kept.append(self.debug_value(item, item.result, self.id_of(variable, known)))
            elif not (item.op in CHAINS and item.result in places):
                kept.append(item)
        block.instructions = kept
        for successor in self.graph[block.label] if block.label in self.tree else ():
            for join in self.joins.get(successor, ()):
                join.sources[block.label] = self.current.get(join.variable, 0)

    def load(self, load: Instruction) -> list[Instruction]:
        module, (variable, path) = self.module, self.variables.places[load.operands[0]]
        marked = ["NonUniform" in module.decorations(id_) for id_ in (load.result, load.operands[0], variable)]
        if any(marked) and not marked[0]:
            module.decorate(load.result, "NonUniform")
        if path or not module.is_plain(load.result):
            op = "CompositeExtract" if path else "CopyObject"
            return [Instruction(op, load.type, load.result, (self.read(variable), *path))]
        self.loaded[load.result] = self.read(variable)
        return []

    def store(self, store: Instruction) -> list[Instruction]:
        variable, path = self.variables.places[store.operands[0]]
        value, made = self.loaded.get(store.operands[1], store.operands[1]), []
        if path:
            operands, value = (value, self.read(variable), *path), self.new_value(variable)
            made.append(Instruction("CompositeInsert", self.variables.types[variable], value, operands))
        self.assign(variable, value)
        return made + self.debug_values(variable, value)

    def debug_values(self, variable: int, value: int) -> list[Instruction]:
        declares = self.variables.declares.get(variable, ())
        return [self.debug_value(declare, self.module.new_id(), value) for declare in declares]

    def debug_value(self, declare: Instruction, result: int, value: int) -> Instruction:
        set_id, _, local, _, *rest = declare.operands
        operands = (set_id, _DEBUG_VALUE, local, value, *rest)
        return Instruction("ExtInst", declare.type, result, operands, set_name=self.module.set_of(declare))

    def write_phis(self) -> None:
        sources = predecessors(self.graph, self.graph)
        homes = {id(join): label for label, joins in self.joins.items() for join in joins}
        phis: dict[int, list[Instruction]] = {}
        notes: dict[int, list[Instruction]] = {}
        for join in self.needed:  # It grows on the way.
            label, variable = homes[id(join)], join.variable
            pairs = [(self.id_of(variable, join.sources.get(source, 0)), source) for source in sources[label]]
            phis.setdefault(label, []).append(phi(self.variables.types[variable], join.id, pairs))
            notes.setdefault(label, []).extend(self.debug_values(variable, join.id))
        for block in self.reached:
            if block.label in phis:
                body = block.instructions = phis[block.label] + block.instructions
                start = 1 + max(at for at, item in enumerate(body) if item.op == "Phi")
                if notes[block.label] and self.module.extended_op(body[start]) == "DebugScope":
                    start += 1
                body[start:start] = notes[block.label]
