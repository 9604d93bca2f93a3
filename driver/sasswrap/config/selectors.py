"""Which functions a `[[pass]]` block applies to."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from sasswrap.config import names
from sasswrap.config.document import Document, absolute
from sasswrap.config.lines import KeyPath
from sasswrap.config.versions import VersionRange

DIRECT_KEYS = ("sm", "arch", "fn", "file")
CONDITION_KEYS = (*DIRECT_KEYS, "output", "define", "flag", "compiler")
_NEED_ORIGIN = ("file", "output", "define", "flag", "compiler")
# The shader compilers' other names for the stages.
_STAGES = {
    "vert": "vertex",
    "frag": "fragment",
    "pixel": "fragment",
    "comp": "compute",
    "glcompute": "compute",
    "geom": "geometry",
    "tesc": "tesscontrol",
    "hull": "tesscontrol",
    "tese": "tesseval",
    "domain": "tesseval",
    "amplification": "task",
    "rgen": "raygen",
    "raygeneration": "raygen",
    "rint": "intersection",
    "rahit": "anyhit",
    "rchit": "closesthit",
    "rmiss": "miss",
    "rcall": "callable",
}


@dataclass(frozen=True)
class Origin:
    """The compile that a function came from. Paths are absolute."""

    source: str
    output: str
    flags: Sequence[str]
    defines: Sequence[str]
    compiler: str


@dataclass(frozen=True)
class Subject:
    """What a selector is asked about. Whatever is None is not known, as the origin is not in a finished file."""

    arch: str | None = None
    symbols: Sequence[str] | None = None
    """The function's name and, for a private copy inside a kernel, the kernel's."""
    origin: Origin | None = None


@dataclass(frozen=True)
class Test:
    """One key of a condition. It holds if any of its patterns matches."""

    key: str
    patterns: tuple[str, ...]
    folder: str

    def __call__(self, subject: Subject) -> bool | None:
        if self.key == "sm":
            return None if subject.arch is None else any(arch_matches(subject.arch, p) for p in self.patterns)
        if self.key == "fn":
            if subject.symbols is None:
                return None
            return any(names.matches(symbol, pattern) for symbol in subject.symbols for pattern in self.patterns)
        if (origin := subject.origin) is None:
            return None
        if self.key == "flag":
            return _any_glob(origin.flags, self.patterns)
        if self.key == "define":
            return _any_glob(_define_spellings(origin.defines), self.patterns)
        if self.key == "compiler":
            return any(origin.compiler in VersionRange(pattern) for pattern in self.patterns)
        path = origin.source if self.key == "file" else origin.output
        return any(_path_matches(path, pattern, self.folder) for pattern in self.patterns)


@dataclass(frozen=True)
class Selector:
    required: tuple[Test, ...]
    excluded: tuple[Test, ...]

    def __call__(self, subject: Subject) -> bool | None:
        """None if the answer depends on something that is not known."""
        wanted = _all(self.required, subject)
        if wanted is False or not self.excluded:
            return wanted
        excluded = _all(self.excluded, subject)
        return None if excluded is None else not excluded and wanted

    def excludes(self, subject: Subject) -> bool:
        return bool(self.excluded and _all(self.excluded, subject))

    @property
    def origin_keys(self) -> list[str]:
        """The keys in use that only a compile can answer."""
        return sorted({test.key for test in self.required + self.excluded if test.key in _NEED_ORIGIN})

    def answers(self, origin: Origin | None) -> list[bool | None]:
        """All that the selector takes from a compile."""
        return [test(Subject(origin=origin)) for test in self.required + self.excluded]

    @property
    def named_functions(self) -> Sequence[str]:
        """Patterns of which each selected function matches one. It is empty if the selector asks for no name."""
        return next((test.patterns for test in self.required if test.key == "fn"), ())

    @property
    def named_archs(self) -> list[str]:
        return [pattern for test in self.required if test.key == "sm" for pattern in test.patterns]

    def names_arch(self, arch: str) -> bool:
        return any(arch_matches(arch, pattern) for pattern in self.named_archs if pattern not in ("*", "sm_*", "gfx*"))

    def allows_arch(self, arch: str) -> bool:
        return self(Subject(arch)) is not False


def read(document: Document, where: KeyPath, block: dict[str, Any]) -> Selector:
    def condition(key: str) -> tuple[Test, ...]:
        return _tests(document, (*where, key), document.table((*where, key), block.get(key, {}), CONDITION_KEYS))

    direct = _tests(document, where, {key: block[key] for key in DIRECT_KEYS if key in block})
    return Selector(direct + condition("when"), condition("unless"))


def _tests(document: Document, where: KeyPath, table: dict[str, Any]) -> tuple[Test, ...]:
    if "sm" in table and "arch" in table:
        raise document.error((*where, "arch"), "sm and arch are the same key. Keep one of them.")
    tests = []
    for key, value in table.items():
        kind = "sm" if key == "arch" else key
        if kind == "sm":
            items = value if isinstance(value, list) else [value]
            value = [str(item) if type(item) in (int, float) else item for item in items]
        patterns = document.strings((*where, key), value)
        if not patterns:
            raise document.error((*where, key), f"{key} is empty, so it matches nothing. Fill it or remove it.")
        try:
            normal = _NORMALISERS.get(kind, str)
            tests.append(Test(kind, tuple(normal(pattern) for pattern in patterns), document.folder))
        except ValueError as error:
            raise document.error((*where, key), f"{key} {error}") from None
    return tuple(tests)


def normal_arch(pattern: str) -> str:
    """`SM_86`, `sm86`, `86`, `8.6` and `compute_86` are all sm_86."""
    text = pattern.strip().lower()
    if nvidia := re.fullmatch(r"(?:(?:sm|compute)[-_ ]?)?(\d+)(?:\.(?=[\d*?]))?(.*)", text):
        text = f"sm_{nvidia[1]}{nvidia[2]}"
    glob = re.search(r"[*?[]", text)
    if re.search(r"[\s,;]", text) or (text[:2] == "sm" and not glob and not re.fullmatch(r"sm_\d{2,}[af]?", text)):
        raise ValueError(f'has {pattern!r}, which is no architecture. Write them like ["sm_86", "sm_9*"].')
    return _STAGES.get(text.replace("_", "-"), text)


_NORMALISERS: dict[str, Callable[[str], str]] = {
    "sm": normal_arch,
    "compiler": lambda text: str(VersionRange(text)),
    "define": lambda text: text.removeprefix("-D"),
    "file": lambda text: text.replace("\\", "/"),
    "output": lambda text: text.replace("\\", "/"),
    "fn": str.strip,
}


def _all(tests: Iterable[Test], subject: Subject) -> bool | None:
    answer: bool | None = True
    for test in tests:
        if (result := test(subject)) is False:
            return False
        answer = answer and result
    return answer


def _any_glob(values: Sequence[str], patterns: Sequence[str]) -> bool:
    return any(value == pattern or fnmatchcase(value, pattern) for pattern in patterns for value in values)


def arch_matches(arch: str, pattern: str) -> bool:
    """sm_90 covers sm_90a, sm_100 covers sm_100f, gfx90a covers gfx90a:xnack+, and vertex covers vertex+fragment."""
    wider = [arch.rstrip("af")] if arch[:3] == "sm_" else [arch.partition(":")[0]] if ":" in arch else arch.split("+")
    return any(fnmatchcase(name, pattern) for name in (arch, *wider))


def _define_spellings(defines: Sequence[str]) -> list[str]:
    return [text for item in defines for text in (item.partition("=")[0], item if "=" in item else f"{item}=1")]


def _path_matches(path: str, pattern: str, folder: str) -> bool:
    """As in .gitignore: no slash matches a name anywhere, `**` crosses folders, a folder covers all in it."""
    anchored, pattern = "/" in pattern, os.path.expanduser(pattern)
    wanted = os.path.normpath(pattern).split("/")
    for base, candidate in ((folder, absolute(path)), (os.path.realpath(folder), os.path.realpath(path))):
        parts = (candidate if os.path.isabs(pattern) else os.path.relpath(candidate, base)).split("/")
        if not anchored:
            if _any_glob(parts[-1:] if parts[0] == ".." else parts, wanted):
                return True
        elif _parts_match(parts, wanted):
            return True
    return False


def _parts_match(parts: list[str], wanted: list[str]) -> bool:
    reached = {0}
    for piece in wanted:
        if piece == "**":
            reached = set(range(min(reached), len(parts) + 1))
        else:
            reached = {i + 1 for i in reached if i < len(parts) and _any_glob([parts[i]], [piece])}
        if not reached:
            return False
    # Only a name spelled out covers a folder: `src/*` is the files in src, and not those below.
    return len(parts) in reached or not re.search(r"[*?]", wanted[-1])
