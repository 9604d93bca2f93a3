"""Every file that a shader's compile could have read or looked for, found with no second compile.

Each name that a source could ask for, `#if` or no `#if`, is looked up in every folder that any of the compilers
would try. That is more than was read, which can cost a miss and never gives a stale hit.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable

from sasswrap import files
from sasswrap.counters import Uncacheable

_GAP = rb"(?:[ \t]|/\*(?s:.*?)\*/)*"
_INCLUDE = re.compile(
    rb'(?:#%binclude(?:_next)?\b|__has_include(?:_next)?\s*\()%b(?:<([^>\n]+)>|"([^"\n]+)"|(?=\w))' % (_GAP, _GAP)
)
_COMMENT = re.compile(rb'("(?:[^"\\\n]|\\.)*")|//.*|/\*(?s:.*?)\*/')
_TIME = re.compile(rb"\b__(?:DATE|TIME|TIMESTAMP)__\b")
_MOST_PLACES = 20_000


def closure(sources: list[str], text: bytes, folders: list[str], asked_for: Callable[[bytes], list[str]]) -> list[str]:
    """The paths, with a file there or not. `text` is source that is in no file. Raises `Uncacheable`."""
    homes = {os.path.realpath(folder): folder for folder in ("", *folders)}
    names: dict[str, None] = {}
    paths, scanned = dict.fromkeys(sources), set()
    texts = [text]
    while True:
        for path in paths:
            # Through a link, a file has two folders.
            if (real := os.path.realpath(path) if os.path.isfile(path) else "") and path not in scanned:
                scanned.add(path)
                texts.append(files.read(path))
                for folder in (os.path.dirname(path), os.path.dirname(real)):
                    homes.setdefault(os.path.realpath(folder), folder)
        if not texts:
            return list(paths)
        names |= dict.fromkeys(name for text in texts for name in _names(text, asked_for))
        if len(names) * len(homes) > _MOST_PLACES:
            raise Uncacheable("hidden_inputs")
        paths |= dict.fromkeys(os.path.join(folder, name) for folder in (*folders, *homes.values()) for name in names)
        texts = []


def _names(text: bytes, asked_for: Callable[[bytes], list[str]]) -> list[str]:
    text = text.replace(b"\0", b"").replace(b"\\\r\n", b"").replace(b"\\\n", b"")  # dxc reads UTF-16 too.
    code = _COMMENT.sub(lambda match: match[1] or b" ", text)
    if _TIME.search(code):
        raise Uncacheable("time_macro")
    if any(not angled and not quoted for angled, quoted in _INCLUDE.findall(code)):
        raise Uncacheable("computed_probe")
    names = [os.fsdecode(angled or quoted) for angled, quoted in _INCLUDE.findall(text) if angled or quoted]
    return [*names, *(name.replace("\\", "/") for name in names), *asked_for(code)]
