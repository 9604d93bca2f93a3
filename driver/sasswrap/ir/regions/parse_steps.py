"""Reads the declarations and instructions of a function."""

from __future__ import annotations

import re

from sasswrap.errors import near
from sasswrap.ir.regions.nodes import Function, Instruction, Invalid, Resource, Variable
from sasswrap.ir.regions.operations import ARITHMETIC
from sasswrap.ir.regions.tokens import Tokens
from sasswrap.ir.regions.types import LANE_NAMES, Type, read_type

NAME = re.compile(r"[A-Za-z_][\w.$]*")
_VALUE = re.compile(r"%(\w{1,100})", re.ASCII)
_LANES = r"([xyzw]{1,4}|[rgba]{1,4})"
_SWIZZLE = re.compile(rf"%(\w+)(?:\.{_LANES})?")
_LOCATION = re.compile(rf"(\w+)(?:\.{_LANES})?")
_LENGTH = re.compile(r"[1-9]\d{0,8}")
_ARRAY = re.compile(rf"(?:\[|array<)([\w<>]+)[;,] *({_LENGTH.pattern})[\]>]")
_STATE = {"state", "pipeline_state", "pipelinestate"}
_SHARED = ("shared", "workgroup")
_OTHERS = ("undef", "compose", "splat", "load", "input", "state", "uniform")


class StepParser:
    def __init__(self, tokens: Tokens) -> None:
        self.tokens, self.function = tokens, Function("")

    def declaration(self) -> bool:
        """Read one, if one is next."""
        tokens = self.tokens
        if tokens.peek(1) in ("=", "["):
            return False
        if tokens.peek() in ("var", *_SHARED):
            self._variable()
        elif tokens.peek() in ("resource", "uniform", *_STATE):
            self._resource()
        else:
            return False
        return True

    def _variable(self) -> None:
        tokens, line, length = self.tokens, self.tokens.line, None
        is_shared = tokens.skip(*_SHARED)
        tokens.skip("var")
        is_shared |= tokens.peek(1) != ":" and tokens.skip(*_SHARED)
        name = tokens.match(NAME, "a variable's name")[0]
        tokens.expect(":")
        if (array := _ARRAY.fullmatch(tokens.peek())) and (type_ := read_type(array[1])):
            length = int(array[2])
            tokens.take()
        else:
            type_ = self.type()
            if tokens.skip("["):
                length = int(tokens.match(_LENGTH, "the array's length")[0])
                tokens.expect("]")
        is_shared |= tokens.line == line and tokens.peek(1) != "var" and tokens.skip(*_SHARED)
        if name in self.function.variables:
            raise Invalid(line, f"the variable {name} is declared twice")
        self.function.variables[name] = Variable(type_, length, is_shared)

    def _resource(self) -> None:
        tokens, line, start, words = self.tokens, self.tokens.line, self.tokens.start, []
        while tokens.line == line and tokens.peek() not in ("", "{", "}"):
            words.append(tokens.take())
        types = [type_ for word in words if (type_ := read_type(word))]
        names = [word.strip('"') for word in words if word[0] == '"' or (NAME.fullmatch(word) and not read_type(word))]
        is_state = any(name.lower() in _STATE for name in names)
        names = [name for name in names if name.lower() not in ("resource", "uniform", *_STATE)]
        if not names or names[0] in self.function.resources:
            raise Invalid(line, "a resource needs a name of its own, as in 'state r0: bool'")
        kind, text = "state" if is_state else "uniform", tokens.text[start : tokens.end]
        self.function.resources[names[0]] = Resource(kind, types[0] if types else None, tuple(names[1:]), text)

    def type(self) -> Type:
        if not (type_ := read_type(self.tokens.peek())):
            raise self.tokens.unexpected("a type such as f32, u32, bool or f32x4")
        self.tokens.take()
        return type_

    def value(self) -> str:
        return self.tokens.match(_VALUE, "a value such as %0")[1]

    def values(self) -> list[str]:
        """With or without brackets and commas."""
        tokens, values = self.tokens, []
        bracketed = tokens.skip("(")
        while tokens.peek().startswith("%") and tokens.peek(1) != ":":
            values.append(self.value())
            tokens.skip(",")
        if bracketed:
            tokens.expect(")")
        return values

    def definition(self) -> str:
        line, value, function = self.tokens.line, self.value(), self.function
        self.tokens.expect(":")
        if value in function.types:
            raise Invalid(line, f"%{value} is defined twice")
        function.types[value] = self.type()
        if value.isdigit():
            function.next_value = max(function.next_value, int(value) + 1)
        return value

    def definitions(self) -> list[str]:
        bracketed = self.tokens.skip("(")
        if bracketed and self.tokens.skip(")"):
            return []
        values = [self.definition()]
        while self.tokens.skip(","):
            values.append(self.definition())
        if bracketed:
            self.tokens.expect(")")
        return values

    def instruction(self) -> Instruction:
        tokens, line = self.tokens, self.tokens.line
        if tokens.peek().startswith("%"):
            result = self.definition()
            tokens.expect("=")
            instruction = self._computation(self.function.types[result])
            instruction.result = result
        elif tokens.peek(1) not in ("=", "[") and tokens.skip("output"):
            instruction = self._location("output")
            tokens.expect("=")
            instruction.args = [self.value()]
        elif tokens.peek(1) in ("=", "[") or tokens.skip("store"):
            name, index = tokens.match(NAME, "a variable")[0], self._index()
            if not tokens.skip(","):
                tokens.expect("=")
            instruction = Instruction("store", args=[self.value(), *index], name=name)
        else:
            raise tokens.unexpected("an instruction, or an ending such as yield or return")
        instruction.line = line
        return instruction

    def _computation(self, type_: Type) -> Instruction:
        tokens, line = self.tokens, self.tokens.line
        if tokens.skip("swizzle") or tokens.peek().startswith("%"):
            found = tokens.match(_SWIZZLE, "a swizzle such as %0.xy")
            return Instruction("swizzle", args=[found[1]], lanes=_lanes(found[2]))
        if tokens.skip("input"):
            return self._location("input")
        if tokens.peek() in ("load", "state", "uniform"):
            op, name = tokens.take(), tokens.match(NAME, "a name")[0]
            if op != "load":
                self.function.resources.setdefault(name, Resource(op, type_))
            return Instruction(op, args=self._index(), name=name)
        if tokens.peek() in ARITHMETIC or tokens.peek() in _OTHERS:
            return Instruction(tokens.take(), args=self.values())
        if tokens.skip("const", "literal") or read_type(tokens.peek()) or number(tokens.peek()) is not None:
            return self._literal(type_)
        if not NAME.fullmatch(op := tokens.peek()[:40]):
            raise tokens.unexpected("an operation")
        meant = near(op, sorted([*ARITHMETIC, *_OTHERS]))
        raise Invalid(line, f"{op} is not an operation" + (f" (did you mean '{meant}'?)" if meant else ""))

    def _literal(self, type_: Type) -> Instruction:
        tokens, line, numbers = self.tokens, self.tokens.line, []
        head = tokens.take()
        if named := read_type(head):
            tokens.expect("(")
            while not tokens.skip(")"):
                if number(tokens.peek()) is None:
                    raise tokens.unexpected("a number")
                numbers.append(tokens.take())
                tokens.skip(",")
        text = f"{head}({', '.join(numbers)})" if named else head
        given = [number(word, type_.kind == "float") for word in (numbers if named else [head])]
        constant = type_.constant(given[0] if len(given) == 1 else given)
        if constant is None or named not in (None, type_, type_.with_lanes(1)):
            raise Invalid(line, f"{text[:60]} is not a value of {type_}")
        return Instruction("literal", name=text, constant=constant)

    def _location(self, op: str) -> Instruction:
        found = self.tokens.match(_LOCATION, "a location such as 0.xy")
        return Instruction(op, name=found[1], lanes=_lanes(found[2]))

    def _index(self) -> list[str]:
        if not self.tokens.skip("["):
            return []
        index = self.value()
        self.tokens.expect("]")
        return [index]


def number(word: str, is_float: bool = False) -> int | float | None:
    if word in ("true", "false"):
        return word == "true"
    try:
        if "0x" in word.lower():
            return int(word, 16)
        return int(word) if word.lstrip("+-").isdigit() and not is_float else float(word)
    except ValueError:
        return None


def _lanes(letters: str | None) -> tuple[int, ...]:
    return tuple((LANE_NAMES + "rgba").index(letter) % 4 for letter in letters or "")
