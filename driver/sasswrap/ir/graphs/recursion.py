"""Recursion as deep as the input, with no use of Python's stack."""

from __future__ import annotations

from collections.abc import Generator
from typing import Any, TypeVar

_Result = TypeVar("_Result")
Recursive = Generator[Any, Any, _Result]
"""A function that writes `result = yield self.call(...)` where it would recurse."""
MAX_DEPTH = 1023
"""How deep control flow may nest. It is SPIR-V's limit."""


def unwind(call: Recursive[_Result]) -> _Result:
    stack: list[Recursive[Any]] = [call]
    result: Any = None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as returned:
            stack.pop()
            result = returned.value
    final: _Result = result
    return final
