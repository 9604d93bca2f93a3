"""Makes a compile depend on its headers, and on every header that it looked for and did not find.

A preprocessor lists only what it read. A header that would shadow one of those, or turn a `__has_include`
true, shows in no list. So the sources are scanned for every name that they could ask for, `#if` or no `#if`,
and each name is looked up in every folder of the search path.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sasswrap.cache.observer import Observer
from sasswrap.counters import Uncacheable
from sasswrap.plan.model import HeaderSearch

_GAP = rb"(?:[ \t]|/\*.*?\*/)*"
_NAME = rb'(?:<([^>\n]+)>|"([^"\n]+)")'
_DIRECTIVE = re.compile(rb"#" + _GAP + rb"(?:include(?:_next)?|import)\b" + _GAP + rb"(?:" + _NAME + rb"|(?=\w))")
_PROBES = frozenset({b"__has_include", b"__has_include_next"})
# #define _CCCL_HAS_INCLUDE(_X) __has_include(_X)
_DEFINITION = re.compile(rb"#\s*define\s+(\w+)(?:\(([^)]*)\))?")
_COMMENT_OR_STRING = re.compile(rb"""//.*|/\*(?s:.*?)\*/|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""")
_OUT_OF_REACH = {
    "time_macro": ((b"__DATE__", b"__TIME"), re.compile(rb"\b__(?:DATE|TIME|TIMESTAMP)__\b")),
    "hidden_inputs": (
        (b".incbin", b".include", b"embed"),
        re.compile(rb'\.incbin\b|\.include\s*\\"|__has_embed\s*\(|#\s*embed\b'),
    ),
}


@dataclass
class _Source:
    text: bytes
    angled: set[str] = field(default_factory=set)
    quoted: set[str] = field(default_factory=set)
    computes_names: bool = False

    def add(self, angled: bytes | None, quoted: bytes | None) -> None:
        if angled or quoted:
            (self.angled if angled else self.quoted).add(os.fsdecode(angled or quoted or b""))
        else:
            self.computes_names = True


def observe(observer: Observer, searches: list[HeaderSearch]) -> None:
    sources = {path: _scan(observer.file(path)) for path in {path for search in searches for path in search.used}}
    _add_probes(list(sources.values()))
    wanted: set[tuple[str, str]] = set()
    for folders in {tuple(search.folders) for search in searches}:
        alike = [search for search in searches if tuple(search.folders) == folders]
        wanted.update(
            _places({p: sources[p] for s in alike for p in s.used}, folders, {n for s in alike for n in s.forced})
        )
    for folder, name in wanted:
        if (found := observer.look_up(folder, name)) and not observer.knows(found):
            observer.file(found)
    # gcc takes a precompiled header in place of the first that a source includes, and does not list it.
    for search in searches:
        first = sources[search.used[0]]
        for folder in {".", os.path.dirname(search.used[0]), *search.folders}:
            for name in {*first.angled, *first.quoted, *search.forced}:
                observer.absent_or_refuse(folder, f"{name}.gch")


def _places(sources: dict[str, _Source], folders: tuple[str, ...], forced: set[str]) -> Iterator[tuple[str, str]]:
    """Each folder and name at which the preprocessor may have looked."""
    # A name that came from a macro, or from the compiler itself, is some ending of a path that was read.
    homes = {os.path.dirname(path) for path, source in sources.items() if source.computes_names}
    prefixes = {os.path.join(p, "") if p else "" for f in (*folders, *homes) for p in (f, f and os.path.realpath(f))}
    inferred = {
        path[len(prefix) :]
        for path in sources
        for prefix in prefixes
        if path.startswith(prefix) and (prefix or path[0] != "/")
    }
    names = forced | inferred | {name for source in sources.values() for name in source.angled | source.quoted}
    yield from ((folder, name) for folder in folders for name in names)
    yield from ((folder, name) for folder in homes for name in inferred)
    yield from (("", name) for name in forced)
    yield from ((os.path.dirname(path), name) for path, source in sources.items() for name in source.quoted)


def _without_comments(text: bytes) -> bytes:
    return _COMMENT_OR_STRING.sub(lambda match: match[1] or b" ", text)


def _scan(text: bytes) -> _Source:
    source = _Source(text.replace(b"\\\r\n", b"").replace(b"\\\n", b""))
    for reason, (hints, pattern) in _OUT_OF_REACH.items():
        if (
            any(hint in source.text for hint in hints)
            and pattern.search(source.text)
            and pattern.search(_without_comments(source.text))
        ):
            raise Uncacheable(reason)
    for match in _DIRECTIVE.finditer(source.text):
        source.add(match[1], match[2])
    return source


def _add_probes(sources: list[_Source]) -> None:
    """Add the operands of `__has_include`, and of the macros that stand for it."""
    known, fresh = set(_PROBES), set(_PROBES)
    while fresh:
        use = re.compile(rb"\b(?:" + b"|".join(fresh) + rb")\b\s*(\(\s*(?:" + _NAME + rb"|(\w+)\s*\))?)?")
        aliases: set[bytes] = set()
        for source in sources:
            if any(name in source.text for name in fresh):
                for line in _without_comments(source.text).split(b"\n"):
                    if any(name in line for name in fresh):
                        aliases.update(_probes_in(line, use, source, sources))
        fresh = aliases - known
        known |= fresh


def _probes_in(line: bytes, use: re.Pattern[bytes], source: _Source, everyone: list[_Source]) -> Iterator[bytes]:
    """Note the names that a line probes for, and yield the macro that it defines as a probe, if it does."""
    definition = _DEFINITION.search(line)
    for match in use.finditer(line, definition.end() if definition else 0):
        call, angled, quoted, parameter = match.groups()
        if angled or quoted:
            # In a macro, a quoted name is looked for beside whichever file expands it.
            for holder in everyone if definition and quoted else [source]:
                holder.add(angled, quoted)
        elif definition and (not call or parameter == (definition[2] or b"").strip().replace(b"...", b"__VA_ARGS__")):
            yield definition[1]
        elif call:
            raise Uncacheable("computed_probe")
