"""What is known of one kernel, or of another piece of an image, once the image itself is gone from memory."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

from sasswrap.binaries.selection import Filter
from sasswrap.config import names
from sasswrap.containers import amdgpu, cubin, ptx
from sasswrap.containers.image import Image
from sasswrap.engine import run as engine
from sasswrap.errors import Damaged
from sasswrap.inventory import fingerprints, symbols
from sasswrap.inventory.scanning import Address, Found
from sasswrap.ir.figures import Figures, amd, nvidia
from sasswrap.ir.figures.functions import figures_of
from sasswrap.ir.kinds import KINDS, TITLES
from sasswrap.ir.module import TextModule

OUTSIDE = "(outside the functions)"
UNREAD = "(code that is not read)"
NO_DIGEST = "0" * fingerprints.DIGITS
UNTIL_COMPILED: Figures = dict.fromkeys(("registers", "spills", "stack", "static_shared"))


class Entry(NamedTuple):
    name: str
    """The symbol without the hashes of its path."""
    kind: str
    arch: str
    file: str
    is_kernel: bool
    """Whether the gates judge it. The PTX of a kernel that the file also has as machine code is not judged."""
    figures: Figures
    code: str
    attributes: str = NO_DIGEST
    """The digest of what it has beside its code, as `code` is the digest of that."""
    symbol: str = ""
    """As the file has it. This and the fields below are not in a baseline."""
    address: Address | None = None
    functions: int = 1
    """It counts the private copies of functions in a kernel's section too."""
    is_final: bool = True

    @property
    def target(self) -> str:
        return target(self.kind, self.arch)

    @property
    def title(self) -> str:
        return names.demangle(self.name)


def target(kind: str, arch: str) -> str:
    return (
        arch if kind in ("cubin", "amdgpu") else f"{arch} {TITLES.get(kind) or kind.replace('lto', 'LTO IR')}".strip()
    )


def is_readable(image: Image) -> bool:
    return image.kind in KINDS and (image.kind != "ptx" or ptx.is_ptx(image.data))


def of_image(found: Found, chosen: Filter) -> list[Entry]:
    image = found.image
    if image.arch and not chosen.wants_arch(image.arch):
        return []
    read = _READERS.get(image.kind, _of_text) if is_readable(image) else _of_unread
    try:
        pieces = list(read(found))
    except Damaged as cause:
        raise cause if read is _of_text else found.place.damaged(cause) from None
    kind, arch, file, made = image.kind, image.arch, found.file, []
    for symbol, is_kernel, figures, code, attributes, callees in pieces:
        # Choosing a kernel chooses its private copies of functions, and choosing one of those chooses that alone.
        if not chosen.fn or chosen.wants_symbols([symbol]):
            functions = 0 if symbol in (OUTSIDE, UNREAD) else 1 + len(callees)
        elif not (functions := sum(chosen.wants_symbols([callee]) for callee in callees)):
            continue
        origin = (symbol, found.address, functions, image.final)
        made.append(Entry(symbols.stable(symbol), kind, arch, file, is_kernel, figures, code, attributes, *origin))
    return made


def settle(entries: list[Entry]) -> list[Entry]:
    """Correct the entries for what the rest of the build tells of them."""
    compiled = {(entry.file, entry.name) for entry in entries if entry.kind == "cubin"}
    linked = {(entry.arch, entry.name) for entry in entries if entry.is_final and entry.kind == "cubin"}
    for index, entry in enumerate(entries):
        if entry.kind == "ptx" and entry.is_kernel and (entry.file, entry.name) in compiled:
            entries[index] = entry._replace(is_kernel=False, figures={"size": entry.figures["size"]})
        elif not entry.is_final and entry.is_kernel and (entry.arch, entry.name) in linked:
            entries[index] = entry._replace(is_kernel=False)
    return entries


class _Piece(NamedTuple):
    symbol: str
    is_kernel: bool
    figures: Figures
    code: str
    attributes: str = NO_DIGEST
    callees: tuple[str, ...] = ()


def _of_cubin(found: Found) -> Iterator[_Piece]:
    parsed = cubin.parse(found.image.data)
    reader, digests = nvidia.reader(parsed), fingerprints.CubinDigests(parsed)
    for code in parsed.functions():
        figures = reader.figures(code)
        attributes = digests.attributes(code, (code.resources.registers, code.resources.stack, figures.get("barriers")))
        callees = tuple([name for name, _, _ in code.callees]) if code.callees else ()
        yield _Piece(code.name, code.is_kernel, figures, digests.code(code), attributes, callees)
    if lines := list(digests.data_lines()):
        yield _Piece(OUTSIDE, False, {"size": digests.data_size()}, fingerprints.of_text("\n".join(lines)))


def _of_code_object(found: Found) -> Iterator[_Piece]:
    parsed = amdgpu.parse(found.image.data)
    for name, code in parsed.code.items():
        digests = fingerprints.digest(code), fingerprints.amd_attributes(parsed, name)
        yield _Piece(name, name in parsed.kernels, amd.figures(parsed, name), *digests)
    if lines := fingerprints.amd_data_lines(parsed):
        size = sum(len(one) for one in parsed.variables.values() if not isinstance(one, int))
        yield _Piece(OUTSIDE, False, {"size": size}, fingerprints.of_text("\n".join(lines)))


def _of_ptx(found: Found) -> Iterator[_Piece]:
    module = fingerprints.PtxDigests(found.image.data)
    for span in module.spans:
        figures = (UNTIL_COMPILED if span.is_kernel else {}) | {"size": span.end - span.start}
        yield _Piece(span.name, span.is_kernel, figures, module.digest(module.body(span)))
    yield _Piece(OUTSIDE, False, {"size": sum(map(len, module.outside))}, module.digest(module.outside))


def _of_text(found: Found) -> Iterator[_Piece]:
    module = cast(TextModule, engine.lift(found.image, found.place))
    for function in module.functions:
        figures = figures_of(function) or {"size": len(function.text)}
        digests = fingerprints.of_text(function.text), fingerprints.of_text(repr(dict(function.figures)))
        yield _Piece(function.name, function.is_kernel, figures, *digests)
    if preamble := module.preamble:
        yield _Piece(OUTSIDE, False, {}, fingerprints.of_text(preamble))


def _of_unread(found: Found) -> Iterator[_Piece]:
    if stored := found.image.stored or found.image.data:
        yield _Piece(UNREAD, False, {"size": len(stored)}, fingerprints.digest(stored))


_READERS: dict[str, Any] = {"cubin": _of_cubin, "amdgpu": _of_code_object, "ptx": _of_ptx}
