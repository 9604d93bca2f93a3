"""How many 32-bit locations a function's arguments and result take on an AMD GPU. llvmlite reads the types."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from sasswrap.errors import Error

if TYPE_CHECKING:
    from sasswrap.ir.llvm.module import LlvmModule

_SHARED = re.compile(r"^(?:%.* = type .*|target datalayout = .*)$", re.MULTILINE)
_POINTERS = re.compile(r'[-"]p(\d*):(\d+)')
_SCALARS = ("integer", "half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128")


@dataclass(frozen=True)
class Signature:
    is_local: bool
    is_variadic: bool
    arguments: int | None
    """None if a type has no fixed size."""
    result: int | None


def signatures(module: LlvmModule) -> dict[str, Signature]:
    """By the functions' names. llvmlite gets no bodies, as it may be of another version than the module."""
    try:
        from llvmlite import binding
    except ImportError:
        raise Error("llvmlite is missing. Install the package llvmlite, or sasswrap with its `hip` extra") from None
    shared = "\n".join(_SHARED.findall(module.text))
    heads = (
        function.signature.replace(f"{function.reference}(", f"@f{n}(", 1)
        for n, function in enumerate(module.functions)
    )
    text = shared + "".join(f"\n{head} {{ unreachable }}" for head in heads)
    try:
        parsed = binding.parse_assembly(text.encode(errors="replace").decode(), binding.create_context())
    except RuntimeError as error:
        raise Error(
            f"llvmlite cannot read the functions' types: {' '.join(str(error).split())[:200]}. Update it"
        ) from None
    pointer_bits = {int(space or 0): int(bits) for space, bits in _POINTERS.findall(shared)}
    found = {}
    for number, function in enumerate(module.functions):
        declared = parsed.get_function(f"f{number}")
        kind = declared.global_value_type
        counts = [_locations(one, pointer_bits) for one in kind.get_function_parameters()]
        is_local = declared.linkage.name in ("internal", "private")
        result = _locations(kind.get_function_return(), pointer_bits)
        found[function.name] = Signature(is_local, kind.is_function_vararg, _total(counts), result)
    return found


def _total(counts: list[int | None]) -> int | None:
    return None if None in counts else sum(count or 0 for count in counts)


def _bits(kind: Any, pointer_bits: dict[int, int]) -> int | None:
    if kind.is_pointer:
        space = re.search(r"addrspace\((\d+)\)", str(kind))
        return pointer_bits.get(int(space[1]) if space else 0, pointer_bits.get(0, 64))
    return int(kind.type_width) if kind.type_kind.name in _SCALARS else None


def _locations(kind: Any, pointer_bits: dict[int, int]) -> int | None:
    name = kind.type_kind.name
    if name == "struct":
        return None if kind.is_opaque_struct else _total([_locations(member, pointer_bits) for member in kind.elements])
    if name in ("array", "vector"):
        element, count = next(iter(kind.elements)), int(kind.element_count)
        if name == "vector" and _bits(element, pointer_bits) == 16:
            return (count + 1) // 2
        each = _locations(element, pointer_bits)
        return None if each is None else count * each
    bits = _bits(kind, pointer_bits)
    return 0 if name == "void" else None if bits is None else max(1, -(-bits // 32))
