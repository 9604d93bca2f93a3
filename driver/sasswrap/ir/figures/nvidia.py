"""The figures of the functions in a cubin, as `ptxas -v` and `nvlink -v` print them."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter

from sasswrap.containers import cubin as container
from sasswrap.containers import spool
from sasswrap.containers.cubin import Attribute, Code, Cubin
from sasswrap.ir.figures import Figures, spills
from sasswrap.ir.figures.spills import Access

_RESERVED_SHARED = 1024
_NO_SPILLS = {"spills": 0, "spill_stores": 0, "spill_loads": 0}
# The parts of .nv.callgraph, each of which starts with a row that holds its number.
_CALLS, _ADDRESS_TAKEN, _CALLS_INDIRECTLY = -1, -2, -3
_SYSTEM_CALLS = frozenset(("vprintf", "malloc", "free", "__assertfail"))


def of_cubin(data: bytes) -> dict[str, Figures]:
    """The figures of each kernel, and of each device function that has a section of its own. Raises `Damaged`."""
    cubin = container.parse(data)
    found = Reader(cubin)
    return {code.name: found.figures(code) for code in cubin.functions()}


def reader(cubin: Cubin) -> Reader:
    """A cubin's functions are asked about in a row. The last reader is kept, unless it would keep much memory."""
    return Reader(cubin) if len(cubin.data) > spool.LARGE else _last_reader(cubin)


@lru_cache(maxsize=1)
def _last_reader(cubin: Cubin) -> Reader:
    return Reader(cubin)


class Reader:
    def __init__(self, cubin: Cubin) -> None:
        self._cubin, self._sm = cubin, int(cubin.arch[3:].rstrip("af"))
        self._spills: dict[str, list[Access] | None] = {}

    def figures(self, code: Code) -> Figures:
        if not code.is_kernel:
            return _spill_figures(self.spills(code)) | {"size": code.size}
        cubin, records, resources = self._cubin, self._cubin.records(code.name), code.resources
        stack, shared = resources.stack, resources.shared
        reached = self._reached(code) if code.symbol in self._calls else [code]
        spilled: list[Access] | None = None
        if reached and len(reached) == 1:
            spilled = self.spills(code)
        elif reached and None not in (each := [self.spills(one) for one in reached]):
            spilled = [access for some in each for access in some or ()]
        if stack is not None and (spilled != [] or code.frame or len(reached or ()) > 1):  # noqa: SIM102
            if stack < _least_stack(reached, spilled):
                stack = None  # CUDA 12 leaves a recursive function out of the sum, and one that a pointer calls.
        if cubin.final and self._sm >= 90 and shared >= _RESERVED_SHARED:
            shared -= _RESERVED_SHARED
        found: Figures = {
            "registers": resources.registers,
            **(_NO_SPILLS if spilled == [] else _spill_figures(spilled)),
            "stack": stack,
            "static_shared": shared,
            "constants": sum([bank.size for bank in cubin.constant_banks(code)]),
            "barriers": self._barriers(code),
            "threads": _threads(records.get(Attribute.REQNTID) or records.get(Attribute.MAX_THREADS)),
            "size": code.size,
        }
        return found if cubin.final else found | self._once_linked(code, reached)

    def part(self, code: Code, span: range) -> Figures:
        """The figures of a private copy of a function, which lies in its kernel's section."""
        found = self.spills(code)
        return _spill_figures(found and [a for a in found if a.offset in span]) | {"size": span.stop - span.start}

    def spills(self, code: Code) -> list[Access] | None:
        """The spills and refills in a section, or None if they cannot be told from its other use of the stack."""
        if code.resources.stack == code.frame == 0 and not code.callees:  # noqa: SIM102
            if Attribute.ANNOTATIONS not in self._cubin.records(code.name):
                return []
        if code.name not in self._spills:
            self._spills[code.name] = self._find_spills(code)
        return self._spills[code.name]

    def _find_spills(self, code: Code) -> list[Access] | None:
        attributes = self._cubin.records(code.name)
        annotations = b"".join(one[4:] for one in container.split_records(attributes.get(Attribute.ANNOTATIONS, b"")))
        text = self._cubin.view[code.offset : code.offset + code.size]
        if self._sm < 50 or (offsets := spills.listed(annotations)) is None:
            return None
        version = int.from_bytes(attributes.get(Attribute.CUDA_API_VERSION, b"")[4:8], "little")
        if not offsets and version < spills.FIRST_LISTING_VERSION:
            return None if any(spills.all_accesses(text, self._sm, 0, code.size)) else []
        if Attribute.ANNOTATIONS in attributes and spills.is_cut_short(offsets, text, self._sm):
            return None
        found, known = list(spills.accesses(text, self._sm, offsets)), set(offsets)
        spans = [(start, start + size) for _, start, size in code.callees] if code.is_kernel else [(0, code.size)]
        for span in (span for span in spans if spills.may_have_stores(text, self._sm, *span)):
            found += spills.callee_saves(a for a in spills.all_accesses(text, self._sm, *span) if a.offset not in known)
        return found

    def _barriers(self, code: Code) -> int:
        """Version 7 of the ELF ABI has the count in the section's flags."""
        count = self._cubin.records(code.name).get(Attribute.NUM_BARRIERS)
        return count[2] if count else self._cubin.elf.flags_of(code.section) >> 20 & 0x1F

    @cached_property
    def _by_symbol(self) -> dict[int, Code]:
        return {code.symbol: code for code in self._cubin.functions()}

    @cached_property
    def _calls(self) -> dict[int, set[int]]:
        """The symbols that each function can call. A call through a pointer can reach any function of that type."""
        section = self._cubin.section(".nv.callgraph")
        parts: dict[int, list[tuple[int, int]]] = {}
        rows: list[tuple[int, int]] = []
        for first, second in self._cubin.elf.records(section, "<ii") if section else ():
            if first == 0 and second < 0:
                rows = parts.setdefault(second, [])
            else:
                rows.append((first, second))
        calls: dict[int, set[int]] = {}
        for caller, callee in parts.get(_CALLS, ()):
            calls.setdefault(caller, set()).add(callee)
        by_prototype: dict[int, set[int]] = {}
        for symbol, prototype in parts.get(_ADDRESS_TAKEN, ()):
            by_prototype.setdefault(prototype, set()).add(symbol)
        for caller, prototype in parts.get(_CALLS_INDIRECTLY, ()):
            # Before the link, the target may be in another file. The null symbol stands for that.
            calls.setdefault(caller, set()).update(by_prototype.get(prototype, ()) if self._cubin.final else (0,))
        return calls

    def callees(self, code: Code) -> list[Code]:
        """The functions in other sections that this one calls."""
        return [self._by_symbol[symbol] for symbol in self._calls.get(code.symbol, ()) if symbol in self._by_symbol]

    def _reached(self, kernel: Code) -> list[Code] | None:
        """The kernel and all that it can call, or None if some of that is in another file."""
        seen, pending = {kernel.symbol}, [kernel.symbol]
        while pending:
            fresh = self._calls.get(pending.pop(), set()) - seen
            seen |= fresh
            pending += fresh
        outside = (self._cubin.symbol_name(symbol) for symbol in seen if symbol not in self._by_symbol)
        if not self._cubin.final and not _SYSTEM_CALLS.issuperset(outside):
            return None
        return [self._by_symbol[symbol] for symbol in seen if symbol in self._by_symbol]

    def _once_linked(self, kernel: Code, reached: list[Code] | None) -> Figures:
        """What the device link will make of the figures that depend on a kernel's callees."""
        if reached is None:
            return dict.fromkeys(("registers", "stack", "static_shared", "barriers"))
        found: Figures = {
            "registers": max(code.resources.registers for code in reached),
            "stack": self._deepest_stack(kernel, reached),
            "barriers": max(map(self._barriers, reached)),
        }
        unplaced = self._cubin.section(".nv_debug.shared")  # It has the shared variables that are outside kernels.
        return found | {"static_shared": None} if unplaced and unplaced.size else found

    def _deepest_stack(self, kernel: Code, reached: Iterable[Code]) -> int | None:
        graph = {code.symbol: [callee.symbol for callee in self.callees(code)] for code in reached}
        depths: dict[int, int] = {}
        try:
            for symbol in TopologicalSorter(graph).static_order():
                depths[symbol] = self._by_symbol[symbol].frame + max(map(depths.__getitem__, graph[symbol]), default=0)
        except CycleError:
            return None
        return depths[kernel.symbol]


@lru_cache(maxsize=256)
def _threads(record: bytes | None) -> int | None:
    return math.prod(struct.unpack("<4x3I", record)) if record and len(record) == 16 else None


def _least_stack(reached: list[Code] | None, spilled: list[Access] | None) -> int:
    """The bytes of stack that the frames and the spills show to be in use."""
    ends = [1] if spilled is None else [spills.end_in_frame(access) for access in spilled]
    return max([0, *ends, *(code.frame for code in reached or ())])


def _spill_figures(found: list[Access] | None) -> Figures:
    if not found:
        return dict.fromkeys(("spills", "spill_stores", "spill_loads"), None if found is None else 0)
    stored, loaded = (sum(access.size for access in found if access.is_store is side) for side in (True, False))
    return {"spills": -(-stored // 4), "spill_stores": stored, "spill_loads": loaded}
