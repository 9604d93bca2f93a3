"""Reads a plainly written table without the TOML parser, whose import would double the time of a cache hit."""

from __future__ import annotations

_BARE = frozenset("abcdefghijklmnopqrstuvwxyz_")
_WORDS = {"true": True, "false": False}


def table(data: bytes, name: str) -> dict[str, object] | None:
    """The top-level table `name` of a valid document, or None if it takes the real parser to tell."""
    if not data.isascii() or any(mark in data for mark in (b"\\", b"\0", b'"""', b"'''")):
        return None
    found: dict[str, object] = {}
    section, depth = None, 0
    for line in data.decode().split("\n"):
        pieces = _pieces(line)
        code = '"'.join(pieces[::2]).replace(" ", "").replace("\t", "").rstrip("\r")
        is_header = code.startswith("[") and not depth
        if is_header:
            section = code
        elif section == f"[{name}]" and code:
            key, _, text = code.partition("=")
            if not key or not _BARE.issuperset(key) or (value := _value(text, pieces[1::2])) is None:
                return None
            found[key] = value
        # Another way to name the table, or `tool.sasswrap`, which puts all tables one level down.
        is_top_level = (is_header or section is None) and not depth
        if is_top_level and code not in (f"[{name}]", "[tools]") and code.lstrip("[").startswith((name, '"', "tool")):
            return None
        depth += code.count("[") + code.count("{") - code.count("]") - code.count("}")
    return found


def _pieces(line: str) -> list[str]:
    """Code and the contents of strings, by turns, without the comment."""
    pieces, quote = [""], ""
    for character in line:
        if character == quote or (not quote and character in "\"'"):
            quote = "" if quote else character
            pieces.append("")
        elif character == "#" and not quote:
            break
        else:
            pieces[-1] += character
    return pieces


def _value(text: str, strings: list[str]) -> object:
    """`text` has one quotation mark in place of each string."""
    if text == '"':
        return strings[0]
    if text.replace(",]", "]") == "[" + ",".join('"' * len(strings)) + "]":
        return strings
    return int(text) if text.isdigit() else _WORDS.get(text)
