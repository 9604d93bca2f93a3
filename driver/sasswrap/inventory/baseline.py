"""A build's kernels as text to commit: a line with the format's version, then a sorted line for each kernel.

    _Z4gemmPf  sm_80  gemm.o  registers=96 stack=16 spills=? threads=256  size=9216  1c0e55a1b2c3/0a7d0c41f9e2

The fields are the symbol, the target, the file, the figures that are not 0, the size, and the digests of the code and
of the attributes. Whatever else a file has for a target is summed up in one line whose name is `*`.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cache
from urllib.parse import quote, unquote

from sasswrap import files
from sasswrap.errors import Error
from sasswrap.inventory import fingerprints, sources, symbols
from sasswrap.inventory.entries import NO_DIGEST, UNTIL_COMPILED, Entry
from sasswrap.ir.figures import Figures

FORMAT = 1
REST = "(the rest of the file)"
_HEADER = "# sasswrap baseline, format"
_BOM = b"\xef\xbb\xbf"
_UNSAFE = re.compile(r"[^!-$&-~]|^[#*]|^-$")
_DIGESTS = 2 * fingerprints.DIGITS + 1
_MAX_DIGITS = 30
_COMMON = ("registers", "spills", "stack", "static_shared", "constants", "threads")
_FIGURES = {
    "cubin": (*_COMMON, "spill_stores", "spill_loads", "barriers"),
    "amdgpu": (*_COMMON, "sgprs", "allocated_vgprs", "wave_size", "cu_mode"),
    "spirv": ("static_shared", "instructions", "bindings", "spec_constants"),
    "ptx": tuple(UNTIL_COMPILED),
}
_UNSTATED = {kind: {name: None if name == "threads" else 0 for name in names} for kind, names in _FIGURES.items()}
"""The value of each figure that a line leaves out."""


def is_baseline(path: str) -> bool:
    if not os.path.isfile(sources.rereadable(path)):
        return False
    with open(sources.rereadable(path), "rb") as file:
        return _HEADER.encode() in file.read(4096).removeprefix(_BOM).partition(b"\0")[0]


def summed_up(entries: Iterable[Entry]) -> list[Entry]:
    """The entries as a baseline has them."""
    kernels, rest = [], dict[tuple[str, str, str], list[Entry]]()
    for entry in entries:
        if entry.is_kernel:
            kernels.append(entry)
        else:
            rest.setdefault((entry.kind, entry.arch, entry.file), []).append(entry)
    for place, some in rest.items():
        if len(some) == 1 and some[0].name == REST:
            kernels += some
            continue
        size = sum(entry.figures.get("size") or 0 for entry in some)
        digest = fingerprints.of_text("".join(sorted(map(_identity, some))))
        kernels.append(Entry(REST, *place, False, {"size": size}, digest))
    return kernels


def _identity(entry: Entry) -> str:
    """The code of a function in PTX has its name in it."""
    name = "" if entry.kind == "ptx" else symbols.stable(entry.symbol, with_file=False)
    return f"{name}{entry.code}{entry.attributes}"


def text(entries: Iterable[Entry]) -> bytes:
    return "\n".join([f"{_HEADER} {FORMAT}", *sorted(map(_line, summed_up(entries))), ""]).encode()


def _line(entry: Entry) -> str:
    name, kind, arch, file, is_kernel, figures, code, attributes = entry[:8]
    others = figures.copy()
    size = others.pop("size", 0)
    stated = _stated(kind, tuple(others), tuple(others.values()))
    name = "*" if not is_kernel else name if name.isascii() and name.isidentifier() else _escaped(name)
    return f"{name}\t{_place(kind, arch, file)}\t{stated}size={size}\t{code}/{attributes}"


@cache
def _stated(kind: str, names: tuple[str, ...], values: tuple[int | None, ...]) -> str:
    unstated = _UNSTATED.get(kind, {})
    ordered = (unstated | dict(zip(names, values, strict=True))).items()
    pairs = ((name, value) for name, value in ordered if value != unstated.get(name, ""))
    return "".join(f"{name}={'?' if value is None else value} " for name, value in pairs)


@cache
def _place(kind: str, arch: str, file: str) -> str:
    return f"{_escaped(arch if kind == 'cubin' else f'{kind}/{arch}')}\t{_escaped(file)}"


def _escaped(field: str) -> str:
    return (
        _UNSAFE.sub(lambda odd: "%2D" if odd[0] == "-" else quote(odd[0], "", errors="surrogateescape"), field) or "-"
    )


def _unescaped(field: str) -> str:
    return unquote(field, errors="surrogateescape") if "%" in field else "" if field == "-" else field


def read(path: str) -> list[Entry]:
    lines = files.read(sources.rereadable(path)).decode("utf-8-sig", "surrogateescape").splitlines()
    versions = {line.strip().removeprefix(_HEADER).strip() for line in lines if line[:1] in "# " and _HEADER in line}
    if versions != {str(FORMAT)}:
        raise Error(
            f"{path} is a baseline in format {min(versions - {str(FORMAT)}, default='')[:20]}, and this sasswrap reads "
            f"format {FORMAT}. Save it again with `sasswrap inspect --save`."
        )
    entries = []
    for number, line in enumerate(lines, 1):
        if (fields := line.split(None, 3)) and fields[0][0] != "#":
            try:
                entries.append(_entry(*fields))
            except (TypeError, ValueError):
                cause = "is left from a merge" if line.startswith(("<<<<<<<", "=======", ">>>>>>>")) else "is damaged"
                raise Error(
                    f"{path}:{number}: this line {cause}. Save it again with `sasswrap inspect --save`."
                ) from None
    return entries


def _entry(name: str, target: str, file: str, rest: str) -> Entry:
    stated, _, rest = rest.rpartition("size=")
    size, digests = rest.split()
    code, attributes = digests.split("/")
    if len(digests) != _DIGESTS or not size.isdecimal() or len(size) > _MAX_DIGITS:
        raise ValueError(rest)
    kind, arch, file = _parsed_place(target, file)
    if name == "*":
        return Entry(REST, kind, arch, file, False, {"size": int(size)}, code, NO_DIGEST)
    figures = _parsed_figures(kind, stated).copy()
    figures["size"] = int(size)
    return Entry(_unescaped(name), kind, arch, file, True, figures, code, attributes)


@cache
def _parsed_place(target: str, file: str) -> tuple[str, str, str]:
    kind, slash, arch = _unescaped(target).partition("/")
    return (kind, arch, _unescaped(file)) if slash else ("cubin", kind, _unescaped(file))


@cache
def _parsed_figures(kind: str, stated: str) -> Figures:
    """Most kernels share these with another."""
    figures = _UNSTATED.get(kind, {}).copy()
    figures.update(map(_parsed_figure, stated.split()))
    return figures


@cache
def _parsed_figure(field: str) -> tuple[str, int | None]:
    name, value = field.split("=")
    if not name.isidentifier() or (value != "?" and not (value.isdecimal() and len(value) <= _MAX_DIGITS)):
        raise ValueError(field)
    return name, None if value == "?" else int(value)
