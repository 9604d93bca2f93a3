"""Writes the text form."""

from __future__ import annotations

from sasswrap.ir.regions.nodes import Construct, Edge, Ending, Function, Instruction, Region
from sasswrap.ir.regions.types import LANE_NAMES

HEADER = "iridia-ir 1\n"

_Pending = tuple[int, str | Region | Construct]


def to_text(function: Function) -> str:
    return f"{HEADER}{function_text(function)}\n"


def function_text(function: Function) -> str:
    lines = [" ".join(["fn", function.name, *function.attributes, "{"])]
    lines += [f"  {resource.declaration}" for resource in function.resources.values() if resource.declaration]
    for name, variable in function.variables.items():
        length = f"[{variable.length}]" if variable.length else ""
        lines.append(f"  {'shared ' * variable.is_shared}var {name}: {variable.type}{length}")
    stack: list[_Pending] = []
    for block in reversed(function.body):
        head = f"{block.name}{_bracketed(_typed(function, block.params))}:"
        stack += [(2, block), (1, head)] if block.name else [(1, block)]
    while stack:
        depth, item = stack.pop()
        if isinstance(item, Region):
            stack.append((depth, _ending(item.ending)))
            stack += ((depth, s if isinstance(s, Construct) else _instruction(function, s)) for s in item.steps[::-1])
        elif isinstance(item, Construct):
            stack += reversed(_construct(function, item, depth))
        else:
            lines.append("  " * depth + item)
    return "\n".join([*lines, "}"])


def _construct(function: Function, construct: Construct, depth: int) -> list[_Pending]:
    first, args = construct.regions[0], _values(construct.args)
    if construct.op == "loop" and args:
        args = f"({_typed(function, first.params)}) = ({args})"
    parts: list[_Pending] = [(depth, _words(construct.op, construct.label and f"'{construct.label}", args, "{"))]
    for region in construct.regions:
        if construct.op == "switch":
            parts += [(depth + 1, _cases(region.cases)), (depth + 2, region)]
        else:
            parts += [(depth + 1, region)] if region is first else [(depth, "} else {"), (depth + 1, region)]
    return [*parts, (depth, f"}} -> {_typed(function, construct.results)}" if construct.results else "}")]


def _instruction(function: Function, instruction: Instruction) -> str:
    op, args, name = instruction.op, instruction.args, instruction.name
    lanes = "." + "".join(LANE_NAMES[lane] for lane in instruction.lanes) if instruction.lanes else ""
    if instruction.result is None:
        place = f"output {name}{lanes}" if op == "output" else name + _index(args[1:])
        return f"{place} = %{args[0]}"
    if op in ("literal", "swizzle"):
        text = name or f"%{args[0]}{lanes}"
    else:
        text = f"{op} {name}{lanes}{_index(args)}" if name else _words(op, _values(args))
    return f"{_typed(function, [instruction.result])} = {text}"


def _ending(ending: Ending) -> str:
    if ending.op == "switch":
        cases = (f"{_cases(edge.cases)} {_edge(edge)}" for edge in ending.edges)
        return _words("switch", _values(ending.args), "{", *cases, "}")
    operands = ", ".join([*(f"%{value}" for value in ending.args), *map(_edge, ending.edges)])
    return _words(ending.op, ending.label and f"'{ending.label}", operands)


def _cases(cases: list[int] | None) -> str:
    return "default:" if cases is None else f"case {', '.join(map(str, cases))}:"


def _edge(edge: Edge) -> str:
    return edge.block + _bracketed(_values(edge.args))


def _index(values: list[str]) -> str:
    return f"[%{values[0]}]" if values else ""


def _bracketed(text: str) -> str:
    return text and f"({text})"


def _values(values: list[str]) -> str:
    return ", ".join(f"%{value}" for value in values)


def _typed(function: Function, values: list[str]) -> str:
    return ", ".join(f"%{value}: {function.types[value]}" for value in values)


def _words(*words: str) -> str:
    return " ".join(filter(None, words))
