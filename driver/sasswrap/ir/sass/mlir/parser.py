"""Reads the text back: as it was printed, after a hand edit, or after mlir-opt has printed it in its own way."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from sasswrap.errors import Error
from sasswrap.ir.sass import control
from sasswrap.ir.sass.mlir.printer import CARRIER, CONTROL_NAMES, FORMAT, Fields
from sasswrap.ir.sass.statement import Statement

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_TAIL = rf'(?:\{{(?P<X>[^{{}}"]*(?:{_STRING}[^{{}}"]*)*)\}}\s*)?:\s*\(\s*\)\s*->\s*\(\s*\)'
_TOKEN = re.compile(
    # The first is an operation just as it is printed, which is far quicker to take apart.
    r'\s*(?:"sass\.([\w.]+)"\(\) \{at = 0x\w+, (?:guard = "([!\w]*)", )?operands = "([^"\\\n]*)", '
    r"ctrl = (#[^>]*>), raw = \#sass\.raw<0x([0-9a-f]{16}), 0x([0-9a-f]{16})>(?P<printed>\}) : \(\) -> \(\)"
    r'|"(?P<opened>[\w.]+)"\s*\(\s*\)\s*\(\s*\{'
    rf'|"sass\.(?P<name>[\w.]+)"\s*\(\s*\)\s*{_TAIL.replace("<X>", "<attributes>")}(?P<operation>)'
    rf"|\}}\s*\)\s*{_TAIL.replace('<X>', '<closing>')}(?P<closed>)"
    r"|(?P<builtin>module\s*\{)|(?P<brace>\})|(?P<skipped>//[^\n]*|\^\w+:)|(?P<end>\Z)|(?P<other>\S))"
)
_ATTRIBUTE = re.compile(rf"\s*(\w+)\s*=\s*({_STRING}|#[\w.]+<[^<>]*>|\w+)(?:\s*:\s*[su]?i\d+)?\s*(?:,|\Z)")
_RAW = re.compile(r"#sass\.raw<\s*0x([0-9a-fA-F]{1,16})\s*,\s*0x([0-9a-fA-F]{1,16})\s*>")
_NAME = re.compile(r"(\w+?)(?:_(0x[0-9a-f]{1,3}))?((?:\.\w+)*)")
_PARENTS = {
    "builtin.module": (None, "builtin.module"),
    "sass.module": (None, "builtin.module"),
    "sass.func": ("sass.module",),
}


class Operation(NamedTuple):
    position: int
    """In the text."""
    fields: Fields
    control: int
    raw: int | None


@dataclass
class FunctionText:
    name: str
    caller: str | None
    source: str
    """The digest of the code that it was lifted from."""
    start: int
    operations: list[Operation] = field(repr=False)
    arch: str = ""

    def __len__(self) -> int:
        return len(self.operations)


class Text:
    def __init__(self, text: str, path: str) -> None:
        self._text, self.path = text, path

    def error(self, position: int, message: object) -> Error:
        return Error(f"{self.path}:{self._text.count(chr(10), 0, position) + 1}: {message}.")

    def functions(self) -> Iterator[FunctionText]:
        """A module at a time."""
        open_ones: list[str] = []
        functions: list[FunctionText] = []
        operations: list[Operation] = []
        modules = 0
        for token in _TOKEN.finditer(self._text):
            kind, inside = token.lastgroup, open_ones[-1] if open_ones else None
            try:
                if kind == "printed" and inside == "sass.func":
                    name, guard, operands, code, low, high = token.group(1, 2, 3, 4, 5, 6)
                    operations.append(
                        Operation(token.end(), (name, guard or "", operands), _control(code), int(high + low, 16))
                    )
                elif kind == "operation" and inside == "sass.func":
                    operations.append(_operation(token))
                elif kind == "builtin" and inside in (None, "builtin.module"):
                    open_ones.append("builtin.module")
                elif kind == "opened" and inside in _PARENTS.get(token["opened"], ()):
                    open_ones.append(token["opened"])
                elif kind == "closed" and inside == "sass.func":
                    given = _attributes(token["closing"], ("name", "source"), ("caller", "start"))
                    functions.append(
                        FunctionText(
                            given["name"],
                            given.get("caller"),
                            given["source"],
                            int(given.get("start", "0"), 0),
                            operations,
                        )
                    )
                    operations = []
                    open_ones.pop()
                elif kind == "closed" and inside == "sass.module":
                    yield from _in_module(functions, token["closing"])
                    functions, modules = [], modules + 1
                    open_ones.pop()
                elif kind in ("closed", "brace") and inside == "builtin.module":
                    open_ones.pop()
                elif kind == "end" and (inside or not modules):
                    raise ValueError(f"it ends inside a {inside}" if inside else "it holds no sass.module")
                elif kind not in ("skipped", "end"):
                    line = self._text[token.end() - len(token[0].lstrip()) :][:60].partition("\n")[0]
                    raise ValueError(f"this is not what `sasswrap lift` writes here: {line!r}")
            except ValueError as cause:
                raise self.error(token.end(), cause) from None


def _in_module(functions: list[FunctionText], attributes: str | None) -> list[FunctionText]:
    if (version := _attributes(attributes, ("format",), None)["format"]) != str(FORMAT):
        raise ValueError(f"its format is {version}, and this sasswrap reads {FORMAT}")
    arch = _attributes(attributes, ("format", "arch"), ())["arch"]
    if not re.fullmatch(r"sm_\d{2,3}[af]?", arch):
        raise ValueError(f"{arch!r} is no architecture")
    for function in functions:
        function.arch = arch
    return functions


def _attributes(text: str | None, required: tuple[str, ...], optional: tuple[str, ...] | None) -> dict[str, str]:
    found, position, text = {}, 0, (text or "").strip()
    while position < len(text):
        if not (match := _ATTRIBUTE.match(text, position)):
            raise ValueError(f"cannot read the attribute at {text[position:][:40].strip()!r}")
        if match[1] in found or (optional is not None and match[1] not in (*required, *optional)):
            raise ValueError(f"the attribute {match[1]} is {'given twice' if match[1] in found else 'unknown here'}")
        found[match[1]], position = _unquoted(match[2]), match.end()
    if missing := [name for name in required if name not in found]:
        raise ValueError(f"the attribute {missing[0]} is missing")
    return found


def _unquoted(value: str) -> str:
    def plain(escape: re.Match[bytes]) -> bytes:
        return bytes.fromhex(escape[1].decode()) if escape[1] else {b"n": b"\n", b"t": b"\t"}.get(escape[2], escape[2])

    if not value.startswith('"'):
        return value
    return re.sub(rb"\\(?:([0-9a-fA-F]{2})|(.))", plain, value[1:-1].encode()).decode(errors="replace")


def _operation(token: re.Match[str]) -> Operation:
    is_carrier = token["name"] == CARRIER[0]
    keys = (("raw",), ("at",)) if is_carrier else (("ctrl",), ("at", "guard", "operands", "raw"))
    given = _attributes(token["attributes"], *keys)
    if not (raw := _RAW.fullmatch(given.get("raw", ""))) and "raw" in given:
        raise ValueError("raw must be #sass.raw<LOW, HIGH>, with two 64-bit numbers in hexadecimal")
    fields = (token["name"], given.get("guard", "").removeprefix("@"), given.get("operands", ""))
    word = int(raw[1], 16) | int(raw[2], 16) << 64 if raw else None
    return Operation(token.end(), fields, 0 if is_carrier else _control(given["ctrl"]), word)


@lru_cache(maxsize=1 << 14)
def _control(text: str) -> int:
    if not (inner := re.fullmatch(r"#sass\.ctrl<(.*)>", text, re.DOTALL)):
        raise ValueError("ctrl must be #sass.ctrl<...>")
    word = 0
    for name, value in _attributes(re.sub(r"\byield\b", "keep_issuing", inner[1]), tuple(CONTROL_NAMES), ()).items():
        if not re.fullmatch(r"0x[0-9a-fA-F]+|\d{1,9}", value):
            raise ValueError(f"{name} = {value} is not a number")
        if (number := int(value, 16 if "x" in value else 10)) >> CONTROL_NAMES[name].width:
            raise ValueError(f"{name} = {value} does not fit in {CONTROL_NAMES[name].width} bits")
        word = CONTROL_NAMES[name].put(word, number)
    return word & control.MASK


def statement_of(fields: Fields) -> tuple[Statement, int | None]:
    """With the opcode in its name, if it has one. Raises ValueError."""
    name, guard, operands = fields
    if not (parts := _NAME.fullmatch(name)):
        raise ValueError(f"sass.{name} is not the name of an instruction")
    if ".reuse" in operands:
        raise ValueError("a reuse flag goes in ctrl, and not on an operand")
    statement = Statement.parse(f"{f'@{guard} ' * bool(guard)}{parts[1]}{parts[3]} {operands}")
    return statement, int(parts[2], 16) if parts[2] else None
