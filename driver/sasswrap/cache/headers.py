"""Makes a compile depend on its headers, and on every header that it looked for and did not find.

A preprocessor lists only what it read. A header that would shadow one of those, or turn a `__has_include`
true, shows in no list. So the sources are scanned for every name that they could ask for, `#if` or no `#if`,
and each name is looked up in every folder of the search path.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from sasswrap.cache.manifest import REAL_PATH
from sasswrap.cache.observer import Observer
from sasswrap.cache.spelling import Spelling
from sasswrap.counters import Uncacheable
from sasswrap.plan.recipe import HeaderSearch

_GAP = rb"(?:[ \t]|/\*.*?\*/)*"
_NAME = rb'(?:<([^>\n]+)>|"([^"\n]+)")'
_DIRECTIVE = re.compile(rb"#" + _GAP + rb"(?:include(?:_next)?|import)\b" + _GAP + rb"(?:" + _NAME + rb"|(?=\w))")
_PROBES = frozenset({b"__has_include", b"__has_include_next"})
# #define _CCCL_HAS_INCLUDE(_X) __has_include(_X)
_DEFINITION = re.compile(rb"#\s*define\s+(\w+)(?:\(([^)]*)\))?")
_COMMENT_OR_STRING = re.compile(rb"""//.*|/\*(?s:.*?)\*/|("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*')""")
# Each pattern starts with plain text, which makes the search many times faster.
_OUT_OF_REACH = [
    ("time_macro", re.compile(rb"__(?:DATE|TIME|TIMESTAMP)__\b(?<!\w__DATE__)(?<!\w__TIME__)")),
    ("hidden_inputs", re.compile(rb'\.inc(?:bin\b|lude\s*\\")')),
    ("hidden_inputs", re.compile(rb"__has_embed\s*\(")),
    ("hidden_inputs", re.compile(rb"#\s*embed\b")),
]
_OWN_PATH = (b"__FILE__", b"__BASE_FILE__", b"__builtin_FILE", b"source_location")


@dataclass
class _Names:
    angled: set[str] = field(default_factory=set)
    quoted: set[str] = field(default_factory=set)
    computed: bool = False

    def add(self, angled: bytes | None, quoted: bytes | None) -> None:
        if angled or quoted:
            (self.angled if angled else self.quoted).add(os.fsdecode(angled or quoted or b""))
        else:
            self.computed = True


class _Source:
    def __init__(self, text: bytes) -> None:
        self.text = text.replace(b"\\\r\n", b"").replace(b"\\\n", b"")
        self._code: bytes | None = None
        for reason, pattern in _OUT_OF_REACH:
            if pattern.search(self.text) and pattern.search(self.code()):
                raise Uncacheable(reason)
        self.includes = _Names()
        for angled, quoted in _DIRECTIVE.findall(self.text):
            self.includes.add(angled, quoted)

    def code(self) -> bytes:
        """The text without its comments."""
        if self._code is None:
            self._code = b" ".join(filter(None, _COMMENT_OR_STRING.split(self.text)))
        return self._code


Scans = dict[str, _Source]
"""The sources seen so far, by their digests."""


def observe(observer: Observer, scans: Scans, searches: list[HeaderSearch], spelling: Spelling) -> list[str]:
    """Returns the paths that the code may have computed with."""
    exposed = []
    for search in searches:
        search = _tidied(search, {folder: observer.measure(REAL_PATH, folder) for folder in search.folders})
        sources = {}
        for path in search.used:
            text, digest = observer.text(path)
            sources[path] = scans[digest] = scans.get(digest) or _Source(text)
        asked = _with_probes(sources)
        for folder, names in _places(asked, search, observer.scratch):
            for found in observer.look_up(folder, names):
                observer.file(found)
        _refuse_precompiled(observer, search, asked[search.used[0]])
        if search.compiled:
            exposed += _exposed(sources, spelling)
    return exposed


def _tidied(search: HeaderSearch, real: dict[str, str]) -> HeaderSearch:
    """gcc may report a system header by its real path. With one spelling for `bin/../include`, a hit checks it once."""
    detours = {f"{folder}/": f"{path}/" for folder, path in real.items() if folder[:1] == "/" and "/../" in folder}

    def tidy(path: str) -> str:
        return next((new + path[len(old) :] for old, new in detours.items() if path.startswith(old)), path)

    folders = [real[folder] if f"{folder}/" in detours else folder for folder in search.folders]
    return replace(search, used=list(map(tidy, search.used)), folders=folders)


def _exposed(sources: dict[str, _Source], spelling: Spelling) -> list[str]:
    """A project's macro can be expanded in any of its files. A system's, such as assert, leaves the path whole."""
    own = [path for path in sources if spelling.moves(path) or not os.path.isabs(path)] if spelling.folders else []
    return own if any(word in sources[path].text for path in own for word in _OWN_PATH) else []


def _refuse_precompiled(observer: Observer, search: HeaderSearch, first: _Names) -> None:
    """gcc takes a precompiled header in place of the first that a source includes, and does not list it."""
    names = [f"{name}.gch" for name in {*first.angled, *first.quoted, *search.forced}]
    for folder in {"", os.path.dirname(search.used[0]), *search.folders}:
        if list(observer.look_up(folder, names)) or any(os.path.isdir(os.path.join(folder, name)) for name in names):
            raise Uncacheable("hidden_inputs")


def _places(asked: dict[str, _Names], search: HeaderSearch, scratch: str) -> Iterator[tuple[str, set[str]]]:
    """Each folder in which the preprocessor may have looked, with the names that it may have looked for."""
    # A name that came from a macro, or from the compiler itself, is some ending of a path that was read.
    homes = {os.path.dirname(path) for path, names in asked.items() if names.computed}
    prefixes = {p and os.path.join(p, "") for f in (*search.folders, *homes) for p in (f, f and os.path.realpath(f))}
    lasting = [path for path in asked if not path.startswith(scratch)]
    inferred = {
        p[len(start) :] for start in prefixes for p in lasting if p.startswith(start) and (start or p[0] != "/")
    }
    everywhere = inferred.union(search.forced, *(n.angled for n in asked.values()), *(n.quoted for n in asked.values()))
    wanted = {"": set(search.forced)} | {home: inferred.union(search.forced * (not home)) for home in homes}
    for path, names in asked.items():
        if names.quoted:
            wanted.setdefault(os.path.dirname(path), set()).update(names.quoted)
    yield from ((folder, everywhere) for folder in dict.fromkeys(search.folders))
    yield from wanted.items()


def _with_probes(sources: dict[str, _Source]) -> dict[str, _Names]:
    """The names that each file includes, and the operands of `__has_include` and of the macros that stand for it."""
    asked = {p: _Names(set(s.includes.angled), set(s.includes.quoted), s.includes.computed) for p, s in sources.items()}
    known, fresh = set(_PROBES), set(_PROBES)
    while fresh:
        use = re.compile(rb"\b(?:" + b"|".join(fresh) + rb")\b\s*(\(\s*(?:" + _NAME + rb"|(\w+)\s*\))?)?")
        hints = [name for name in fresh if not any(other != name and other in name for other in fresh)]
        aliases: set[bytes] = set()
        for path, source in sources.items():
            if any(hint in source.text for hint in hints):
                for line in source.code().split(b"\n"):
                    if any(hint in line for hint in hints):
                        aliases.update(_probes_in(line, use, asked[path], list(asked.values())))
        fresh = aliases - known
        known |= fresh
    return asked


def _probes_in(line: bytes, use: re.Pattern[bytes], own: _Names, everyone: list[_Names]) -> Iterator[bytes]:
    """Note the names that a line probes for, and yield the macro that it defines as a probe, if it does."""
    definition = _DEFINITION.search(line)
    for match in use.finditer(line, definition.end() if definition else 0):
        call, angled, quoted, parameter = match.groups()
        if angled or quoted:
            # In a macro, a quoted name is looked for beside whichever file expands it.
            for holder in everyone if definition and quoted else [own]:
                holder.add(angled, quoted)
        elif definition and (not call or parameter == (definition[2] or b"").strip().replace(b"...", b"__VA_ARGS__")):
            yield definition[1]
        elif call:
            raise Uncacheable("computed_probe")
