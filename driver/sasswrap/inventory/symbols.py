"""The names by which a kernel is recognised in another checkout, under another file name, or from another toolkit."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from sasswrap.config.names import demangle

# nvcc scopes what is private to a file by the hash of its path: 37_GLOBAL__N__5e0b1c2d_4_a_cu_8f1e2a3b.
_UNIT_SCOPE = re.compile(r"(_GLOBAL__N__|_INTERNAL_)[0-9a-f]{8}_(\d+)_")
_STATIC_PREFIX = re.compile(r"__nv_static_(\d+)_")
_HIP_SUFFIX = re.compile(r"\.(?:intern|static|anon)\.[0-9a-f]+")
_WORD = re.compile(r"[\w$]+")
_MAX_UNITS, _SHORT_NAME = 16, 80
# CUB, Thrust and libcu++ put their version, and the architectures of the build, in the names of inline namespaces.
_PASSING_SCOPES = re.compile(
    r"\(anonymous namespace\)::|\b(?:_INTERNAL\w*|(?:CUB|THRUST|ROCPRIM)_\d{6}\w*|_V_\d+\w*|__\d+)::"
)
_LIBRARY = re.compile(r"_ZN\d+(?:cub|thrust|rocprim)\d+(?:CUB|THRUST|ROCPRIM|_V)_(\d{6})")
_SCOPES_AND_CASTS = re.compile(r"\w+::|\([\w:]+\)(?=\d)")
_PARAMETERS = re.compile(r"\((?:[^()]|\([^()]*\))*\)$")
_LENGTH = re.compile(r"L?(\d+)")


def stable(symbol: str, with_file: bool = True) -> str:
    """The symbol without the hashes that depend on where it was built. It can still be demangled."""
    if (
        "_GLOBAL__N__" not in symbol
        and "_INTERNAL_" not in symbol
        and "__nv_static_" not in symbol
        and "." not in symbol
    ):
        return symbol
    kept, position = [], 0
    for start, end, scope, file in _unit_ids(symbol):
        name = scope + file * with_file
        kept += [symbol[position:start], f"{len(name)}{name}" if name else ""]
        position = end
    return _HIP_SUFFIX.sub("", "".join(kept) + symbol[position:])


def unit_ids(text: str) -> list[str]:
    """Each scope or prefix in a text that depends on where it was built. The longest comes first."""
    marked = set()
    for mark in ("_GLOBAL__N__", "_INTERNAL_", "__nv_static_"):
        position = 0
        while (start := text.find(mark, position)) >= 0 and (word := _WORD.match(text, start)):
            marked.add(text[max(0, start - 4) : (position := word.end())])
    found = {word[start:end] for word in marked for start, end, _, _ in _unit_ids(word)}
    return sorted(found, key=lambda unit: (-len(unit), unit))[:_MAX_UNITS]


def _unit_ids(symbol: str) -> Iterator[tuple[int, int, str, str]]:
    """The start and the end of each, with its kind of scope and the name of its source file."""
    position = 0
    if (start := symbol.find("__nv_static_")) >= 0 and (prefix := _STATIC_PREFIX.match(symbol, start)):
        position = prefix.end() + int(prefix[1][:9]) + 1
        yield start, position, "", ""
    while scope := _UNIT_SCOPE.search(symbol, position):
        # The name before the length may end in digits too. The length is the fewest of them that can be enough.
        before, end_of_file = symbol[max(position, scope.start() - 4) : scope.start()], scope.end() + int(scope[2][:9])
        digits = before[len(before.rstrip("0123456789")) :]
        lengths = (digits[-count:] for count in range(1, len(digits) + 1))
        length = next((text for text in lengths if scope.start() + int(text) > end_of_file), None)
        position = scope.start() + int(length) if length else scope.end()
        if length:
            yield scope.start() - len(length), position, scope[1], symbol[scope.end() : end_of_file]


@cache
def signature(symbol: str) -> str:
    """The demangled name, without the namespaces that change with the file or the toolkit."""
    return _PASSING_SCOPES.sub("", demangle(symbol))


def without_parameters(symbol: str) -> str:
    text = signature(symbol)
    return _PARAMETERS.sub("", text) if text.endswith(")") else text


def library_version(symbol: str) -> str | None:
    """For a kernel of CUB, Thrust or rocPRIM, the version in its name."""
    return found[1] if (found := _LIBRARY.match(symbol)) else None


def words(symbol: str) -> list[str]:
    """The words of the name and its template arguments. A bool and the enumerator that replaces it are one word."""
    text = _SCOPES_AND_CASTS.sub("", without_parameters(symbol))
    return [{"false": "0", "true": "1"}.get(word, word) for word in re.findall(r"\w+", text)]


def short(symbol: str) -> str:
    """The demangled name, without its parameters if it is long."""
    text = demangle(symbol)
    return text if len(text) <= _SHORT_NAME else without_parameters(symbol).removeprefix("void ")


def template(symbol: str) -> str:
    """The qualified name up to its first template argument. It is read from the symbol, as demangling is slow."""
    if not symbol.startswith("_Z"):
        return symbol
    is_nested, parts = symbol[2:3] == "N", list[str]()
    position = 2 + is_nested
    while (length := _LENGTH.match(symbol, position)) and (is_nested or not parts):
        position = length.end() + int(length[1][:9])
        if not (part := symbol[length.end() : position]).startswith("_GLOBAL__N_"):
            parts.append(part)
    return _PASSING_SCOPES.sub("", "::".join(parts)) or symbol
