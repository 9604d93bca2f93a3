"""The host's side of `struct sass_api` in plugin.h. The order of `TABLE` is the ABI: add at the end only."""

from __future__ import annotations

import ctypes
import json
from collections.abc import Callable, Mapping
from ctypes import POINTER, c_char_p, c_double, c_int, c_int32, c_int64, c_size_t, c_uint64, c_void_p
from typing import Any

from sasswrap.engine.native.moves import Moves
from sasswrap.engine.passes import Decline, PassError
from sasswrap.ir.sass import control
from sasswrap.ir.sass.function import Function

_KINDS = (
    "register",
    "uniform-register",
    "predicate",
    "uniform-predicate",
    "immediate",
    "float",
    "constant",
    "address",
    "target",
    "barrier",
    "name",
)
_DIRECTIONS = (None, "read", "write", "read-write")
_CONTROLS = tuple(control.FIELDS)
_STRING = c_void_p  # A result that must outlive the call.
_LIST = (POINTER(c_size_t), c_size_t)


class _Operand(ctypes.Structure):
    _fields_ = (
        ("text", c_void_p),
        ("value", c_int64),
        ("real", c_double),
        *((name, c_int32) for name in ("kind", "width", "direction", "negated", "absolute", "base", "bank")),
    )


TABLE: dict[str, tuple[Any, ...]] = {
    "mode": (c_int,),
    "option_int": (c_int, c_char_p, POINTER(c_int64)),
    "option_float": (c_int, c_char_p, POINTER(c_double)),
    "option_bool": (c_int, c_char_p, POINTER(c_int64)),
    "option_string": (_STRING, c_char_p),
    "option_json": (_STRING, c_char_p),
    "func_name": (_STRING,),
    "func_arch": (_STRING,),
    "func_is_kernel": (c_int,),
    "func_registers": (c_int,),
    "func_size": (c_size_t,),
    "decline": (None, c_char_p),
    "offset": (c_uint64, c_size_t),
    "editable": (c_int, c_size_t),
    "flag": (None, c_size_t),
    "mnemonic": (_STRING, c_size_t),
    "text": (_STRING, c_size_t),
    "set_text": (c_int, c_size_t, c_char_p),
    "control": (c_int, c_size_t, c_int),
    "set_control": (c_int, c_size_t, c_int, c_int),
    "modifiers": (_STRING, c_size_t),
    "set_modifiers": (c_int, c_size_t, c_char_p),
    "has_modifier": (c_int, c_size_t, c_char_p),
    "set_modifier": (c_int, c_size_t, c_char_p, c_int),
    "guard": (_STRING, c_size_t),
    "set_guard": (c_int, c_size_t, c_char_p),
    "operand_count": (c_size_t, c_size_t),
    "operand": (c_int, c_size_t, c_size_t, c_void_p, c_size_t),
    "set_operand": (c_int, c_size_t, c_size_t, c_char_p),
    "set_operand_value": (c_int, c_size_t, c_size_t, c_int64),
    "flow_unknown": (_STRING,),
    "block_count": (c_size_t,),
    "block_of": (c_size_t, c_size_t),
    "block": (c_int, c_size_t, c_void_p, c_size_t),
    "successors": (c_int, c_size_t, *_LIST),
    "predecessors": (c_int, c_size_t, *_LIST),
    "dominates": (c_int, c_size_t, c_size_t),
    "reads": (_STRING, c_size_t),
    "writes": (_STRING, c_size_t),
    "definitions": (c_int, c_size_t, c_char_p, *_LIST),
    "uses": (c_int, c_size_t, c_char_p, *_LIST),
    "live_before": (c_int, c_size_t, c_char_p),
    "live_after": (c_int, c_size_t, c_char_p),
    "unmovable": (_STRING,),
    "destinations": (c_int, c_size_t, POINTER(c_size_t), POINTER(c_size_t)),
    "move": (c_int, c_size_t, c_size_t),
}


def _text(given: bytes | None) -> str:
    return (given or b"").decode(errors="replace")


class Accessors(Moves):
    """An exception cannot cross the plugin's frames. The first is kept in `trouble`, and raised when it returns."""

    def __init__(self, options: Mapping[str, object], applies: bool) -> None:
        self._options, self._applies = options, applies
        self._callbacks = [ctypes.CFUNCTYPE(*types)(self._guarded(name, types[0])) for name, types in TABLE.items()]
        pointers = [ctypes.cast(callback, c_void_p) for callback in self._callbacks]
        self._table = (c_void_p * (1 + len(TABLE)))(ctypes.sizeof(c_void_p) * (1 + len(TABLE)), *pointers)
        self.handle = ctypes.pointer(c_void_p(ctypes.addressof(self._table)))

    def start(self, function: Function) -> None:
        self._function, self._instructions = function, list(function)
        self._forget()
        self._schedule = None
        self._strings: dict[str, ctypes.Array[ctypes.c_char]] = {}
        self.trouble: Exception | None = None
        self.flagged: set[int] = set()

    def _guarded(self, name: str, result: object) -> Callable[..., object]:
        method = getattr(self, name)
        on_error = -1 if result is c_int and name not in ("editable", "has_modifier") else None if result is None else 0
        edits = name.startswith("set_") or name == "move"

        def call(*arguments: object) -> object:
            try:
                if edits and not self._applies:
                    raise PassError(f"it called sass_{name} in report mode, where a pass may only count")
                if edits and name != "set_control":
                    self._forget()
                value = method(*arguments)
                return self._keep(value) if result is _STRING else 0 if edits else value
            except Exception as error:
                self.trouble = error if self.trouble is None or isinstance(self.trouble, Decline) else self.trouble
                return on_error

        return call

    def _keep(self, text: str | None) -> int | None:
        if text is None:
            return None
        if text not in self._strings:
            self._strings[text] = ctypes.create_string_buffer(text.encode(errors="replace"))
        return ctypes.addressof(self._strings[text])

    def _option(self, name: bytes, types: tuple[type, ...], noun: str) -> Any:
        value = self._options.get(_text(name))
        if value is not None and type(value) not in types:
            raise PassError(f"its option {_text(name)} must be {noun}, not {value!r}")
        return value

    def _put(self, out: Any, value: object) -> int:
        if value is not None:
            out[0] = value
        return value is not None

    def mode(self) -> int:
        return self._applies

    def option_int(self, name: bytes, out: Any) -> int:
        value = self._option(name, (int,), "a whole number")
        if value is not None and not -(1 << 63) <= value < 1 << 63:
            raise PassError(f"its option {_text(name)} does not fit in 64 bits")
        return self._put(out, value)

    def option_float(self, name: bytes, out: Any) -> int:
        return self._put(out, self._option(name, (int, float), "a number"))

    def option_bool(self, name: bytes, out: Any) -> int:
        return self._put(out, self._option(name, (bool,), "true or false"))

    def option_string(self, name: bytes) -> object:
        return self._option(name, (str,), "a string")

    def option_json(self, name: bytes) -> str | None:
        return json.dumps(self._options[_text(name)], default=str) if _text(name) in self._options else None

    def func_name(self) -> str:
        return self._function.name

    def func_arch(self) -> str:
        return self._function.arch

    def func_is_kernel(self) -> int:
        return self._function.is_kernel

    def func_registers(self) -> int:
        return self._function.resources.registers

    def func_size(self) -> int:
        return len(self._instructions)

    def decline(self, reason: bytes | None) -> None:
        self.trouble = self.trouble or Decline(_text(reason))

    def offset(self, index: int) -> int:
        return self._instruction(index).offset

    def editable(self, index: int) -> int:
        return self._instruction(index).editable

    def flag(self, index: int) -> None:
        self.flagged.add(self._instruction(index).offset)

    def mnemonic(self, index: int) -> str | None:
        return self._instruction(index).mnemonic

    def text(self, index: int) -> str | None:
        return self._instruction(index).text

    def set_text(self, index: int, text: bytes | None) -> None:
        self._instruction(index).text = _text(text)

    def _control_name(self, field: int) -> str:
        if not 0 <= field < len(_CONTROLS):
            raise PassError(f"it named control field {field}, and there is none")
        return _CONTROLS[field]

    def control(self, index: int, field: int) -> object:
        instruction = self._instruction(index)
        return getattr(instruction, self._control_name(field)) if instruction.mnemonic else -1

    def set_control(self, index: int, field: int, value: int) -> None:
        setattr(self._instruction(index), self._control_name(field), value)

    def modifiers(self, index: int) -> str | None:
        instruction = self._instruction(index)
        return instruction.mnemonic and ".".join(instruction.modifiers)

    def set_modifiers(self, index: int, modifiers: bytes | None) -> None:
        self._instruction(index).modifiers = _text(modifiers).split(".")

    def has_modifier(self, index: int, name: bytes | None) -> int:
        return _text(name) in self._instruction(index).modifiers

    def set_modifier(self, index: int, name: bytes | None, present: int) -> None:
        instruction, word = self._instruction(index), _text(name)
        if (word in instruction.modifiers) != bool(present) or not instruction.editable:
            instruction.modifiers = [other for other in instruction.modifiers if other != word] + [word] * bool(present)

    def guard(self, index: int) -> str | None:
        instruction = self._instruction(index)
        return instruction.mnemonic and str(instruction.guard or "")

    def set_guard(self, index: int, guard: bytes | None) -> None:
        self._instruction(index).guard = _text(guard)

    def operand_count(self, index: int) -> int:
        return len(self._instruction(index).operands)

    def operand(self, index: int, number: int, out: int, size: int) -> int:
        if number >= len(operands := self._instruction(index).operands):
            return -1
        one = operands[number]
        bases = sorted(one.registers, key=lambda register: register.file != "R") if "[" in one.source else []
        filled = _Operand(
            text=self._keep(str(one)),
            value=one.value if isinstance(one.value, int) else 0,
            real=one.value if isinstance(one.value, float) else 0,
            kind=_KINDS.index(one.kind),
            width=-1 if one.width is None else one.width,
            direction=_DIRECTIONS.index(one.direction),
            negated=one.negated,
            absolute=one.absolute,
            base=bases[0].number if bases else -1,
            bank=-1 if one.bank is None else one.bank,
        )
        ctypes.memmove(out, ctypes.byref(filled), min(size, ctypes.sizeof(filled)))  # An older plugin's is shorter.
        return 0

    def set_operand(self, index: int, number: int, text: bytes | None) -> None:
        self._instruction(index).set_operand(number, _text(text))

    def set_operand_value(self, index: int, number: int, value: int) -> None:
        instruction = self._instruction(index)
        operands = instruction.operands
        instruction.set_operand(number, operands[number].replace(value=value) if number < len(operands) else "")
