"""The names by which a `fn` selector knows a function."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase
from functools import lru_cache

# Separable builds prefix a static kernel: __nv_static_23__0e69d22b_4_a_cu__Z2dff__Z2skPf. 23 is the id's length.
_STATIC = re.compile(r"__nv_static_(\d+)_")
_UNIT_SCOPE = re.compile(r"\b_INTERNAL_\w+::")
_MANGLED_UNIT_SCOPE = re.compile(r"(\d+)(?=_GLOBAL__N_|_INTERNAL_)")
_OPERATOR = re.compile(r"\boperator(\(\)|\[\]|[-+*/%^&|~!=<>,]+)")


def demangle(symbol: str) -> str:
    """The C++ signature, or the plain name of an `extern "C"` function."""
    symbol = _without_unit_prefix(symbol)
    if not (symbol.startswith("_Z") and symbol.isprintable()):
        return symbol
    import pydemumble

    # nvlink and LTO number their copies of a function: NAME$1, NAME.2.
    return str(pydemumble.demangle(re.split(r"[$.]", symbol)[0])) or symbol


def matches(symbol: str, pattern: str) -> bool:
    """nvcc's unit ids spell out the file and one of its functions, so `*name*` is not let into them."""
    if pattern.startswith("_") and any(fnmatchcase(text, pattern) for text in (symbol, _without_unit_prefix(symbol))):
        return True
    pattern = tidy(pattern)
    return any(name == pattern or fnmatchcase(name, pattern) for name in _spellings(symbol))


def all_spellings(symbol: str) -> frozenset[str]:
    """Every text that `matches` holds a pattern against."""
    return _spellings(symbol) | {symbol, _without_unit_prefix(symbol)}


@lru_cache(maxsize=4096)
def _spellings(symbol: str) -> frozenset[str]:
    """For `_ZN2ns1kIfEEvPT_`: itself, `void ns::k<float>(float*)`, and on down to `ns::k` and `k`."""
    signature = _UNIT_SCOPE.sub("", demangle(symbol))
    found = {_without_unit_scopes(_without_unit_prefix(symbol)), signature}
    for text in (signature, signature.replace("(anonymous namespace)::", "")):
        outline = _outline(text)
        end = outline.rfind("(") if "(" in outline else len(text)
        qualified = outline.rfind(" ", 0, end) + 1
        bare = max(qualified, outline.rfind(":", 0, end) + 1)
        plain_end = outline.rfind("<", 0, end) if outline[:end].endswith(">") else end
        found |= {text[start:stop] for start in (qualified, bare) for stop in (plain_end, end, len(text))}
    return frozenset(tidy(name) for name in found)


def tidy(name: str) -> str:
    """Without the spaces on which demanglers differ: `a<b<c> >` and `f(int *, int)`."""
    return re.sub(r" (?=[>*&])|(?<=,) ", "", name)


def _without_unit_prefix(symbol: str) -> str:
    prefix = _STATIC.match(symbol)
    return (prefix and symbol[prefix.end() + int(prefix[1]) + 1 :]) or symbol


def _without_unit_scopes(symbol: str) -> str:
    while scope := _MANGLED_UNIT_SCOPE.search(symbol):
        symbol = symbol[: scope.start()] + symbol[scope.end() + int(scope[1]) :]
    return symbol


def _outline(signature: str) -> str:
    """The signature with all that is inside brackets, and operator signs, blanked out by underscores."""
    outline: list[str] = []
    unclosed: list[str] = []
    for character in _OPERATOR.sub(lambda match: "_" * len(match[0]), signature):
        if character in ")]}" or (character == ">" and unclosed[-1:] == ["<"]):
            del unclosed[-1:]
        outline.append("_" if unclosed else character)
        # Inside parentheses, < and > may be comparisons.
        if character in "([{" or (character == "<" and unclosed[-1:] in ([], ["<"])):
            unclosed.append(character)
    return "".join(outline)
