"""A function of the region IR. A value is its name without the `%`, as a rule a number."""

from __future__ import annotations

from dataclasses import dataclass, field

from sasswrap.errors import Damaged
from sasswrap.ir.regions.types import Lanes, Type


class Invalid(Damaged):
    """The text cannot be read, or breaks a rule of the IR."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}" if line else cause)


@dataclass(eq=False, slots=True)
class Instruction:
    """`op` is literal, undef, swizzle, compose, splat, load, store, input, output, state, uniform, or arithmetic.

    A store's arguments are its value, then the index if the variable is an array.
    """

    op: str
    result: str | None = None
    args: list[str] = field(default_factory=list)
    name: str = ""
    """The variable, resource or location. For a literal, its text."""
    lanes: tuple[int, ...] = ()
    """Those that a swizzle, input or output names."""
    constant: Lanes = ()
    line: int = 0


@dataclass(eq=False, slots=True)
class Edge:
    block: str
    args: list[str] = field(default_factory=list)
    cases: list[int] | None = None
    """In a switch, the values that take it. None is the default."""


@dataclass(eq=False, slots=True)
class Ending:
    """`op` is yield, br, continue, return, kill or unreachable, or in a graph also jump, branch or switch."""

    op: str
    args: list[str] = field(default_factory=list)
    """The values that it passes, or the condition or selector."""
    label: str = ""
    edges: list[Edge] = field(default_factory=list)
    line: int = 0


@dataclass(eq=False, slots=True, repr=False)
class Region:
    """Steps and one ending: a function's body, a part of a construct, or a block of a graph."""

    steps: list[Instruction | Construct]
    ending: Ending
    params: list[str] = field(default_factory=list)
    """Those of a loop, or of a block of a graph."""
    name: str = ""
    """That of a block of a graph."""
    cases: list[int] | None = None
    """In a switch, the values that take it. None is the default."""


@dataclass(eq=False, slots=True, repr=False)
class Construct:
    """`op` is if, block, loop or switch. `args` has the condition, the loop's first values or the selector."""

    op: str
    regions: list[Region]
    args: list[str] = field(default_factory=list)
    label: str = ""
    results: list[str] = field(default_factory=list)
    line: int = 0


@dataclass(frozen=True)
class Variable:
    type: Type
    length: int | None = None
    """That of an array."""
    is_shared: bool = False


@dataclass(frozen=True)
class Resource:
    kind: str
    """Either "state" or "uniform"."""
    type: Type | None
    aliases: tuple[str, ...] = ()
    """Its other names."""
    declaration: str = ""
    """As it was written. Reading a resource declares it too."""


@dataclass(eq=False, repr=False)
class Function:
    name: str
    body: list[Region] = field(default_factory=list)
    """One region, or the blocks of a graph with its entry first."""
    attributes: list[str] = field(default_factory=list)
    variables: dict[str, Variable] = field(default_factory=dict)
    resources: dict[str, Resource] = field(default_factory=dict)
    types: dict[str, Type] = field(default_factory=dict)
    """Of each value that it has or had."""
    next_value: int = 0

    @property
    def is_graph(self) -> bool:
        return bool(self.body[0].name)

    def new_value(self, type_: Type) -> str:
        value = str(self.next_value)
        self.next_value += 1
        self.types[value] = type_
        return value

    def append(self, steps: list[Instruction | Construct], instruction: Instruction, type_: Type) -> str:
        """Add an instruction to `steps` with a new value as its result."""
        instruction.result = self.new_value(type_)
        steps.append(instruction)
        return instruction.result


def literal(type_: Type, constant: Lanes, result: str | None = None) -> Instruction:
    return Instruction("literal", result, name=type_.literal(constant), constant=constant)
