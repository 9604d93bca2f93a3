"""Each kernel that host code registers, with its stub and the functions that launch it. No symbol is needed."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from sasswrap.ir.host import references
from sasswrap.ir.host.code import MINUS_ONE, Reader
from sasswrap.ir.host.program import Program, Span

_REGISTER = ("__cudaRegisterFunction", "__hipRegisterFunction")
# Their fifth argument is -1, which goes to r8d by mov, or, or push and pop.
_SETS_MINUS_ONE = re.compile(rb"\x41\xb8\xff\xff\xff\xff|[\x41\x49]\x83\xc8\xff|\x6a\xff.{0,16}\x41\x58", re.DOTALL)
_NAME = re.compile(rb"[\w$.\x80-\xff]+")
_LAUNCHES = re.compile(r"(cuda|hip|cu)\w*(Launch\w*Kernel|CallConfiguration)")
_STUB_DEPTH = 3


@dataclass
class HostKernel:
    name: str
    handle: int
    """What the runtime knows it by: the stub, or in HIP a pointer to that."""
    stub: int | None
    registrar: int
    helpers: list[int] = field(default_factory=list)
    """The functions in which nvcc's stub does its work."""
    launchers: list[int] = field(default_factory=list)
    referrers: list[int] = field(default_factory=list)
    """They take its address and are not seen to launch it. They may pass it to a function that does."""
    stored: list[int] = field(default_factory=list)
    """The places in data that hold its address, as a table of kernels does."""


def find(program: Program) -> list[HostKernel]:
    search = _Search(program)
    kernels = {(kernel.name, kernel.handle): kernel for kernel in search.registered()}
    if unknown := {kernel.stub for kernel in kernels.values() if kernel.stub} - program.sizes.keys():
        # With neither symbols nor unwind tables, the bounds of functions are a guess.
        program.sizes = dict.fromkeys(unknown | references.likely_starts(program), 0) | program.sizes
        program.index_functions()
        search = _Search(program)
        kernels = {(kernel.name, kernel.handle): kernel for kernel in search.registered()}
    search.add_users(list(kernels.values()))
    return sorted(kernels.values(), key=lambda kernel: (kernel.name, kernel.handle))


class _Search:
    def __init__(self, program: Program) -> None:
        self._program, self._reader = program, Reader(program)
        self._summary = self._reader.summary
        self._registrars: set[Span] = set()

    def _aliases(self, addresses: set[int]) -> set[int]:
        """With the pointers to them, and their entries in the PLT."""
        leading = (*self._program.pointers.items(), *self._reader.plt.items())
        return addresses | {place for place, target in leading if target in addresses}

    def registered(self) -> Iterator[HostKernel]:
        """From the calls `register(module, handle, name, name, -1, ...)`, whose target is nameless if stripped."""
        program = self._program
        named = {address for address, name in program.names.items() if name in _REGISTER}
        suspects = references.may_refer(program, self._aliases(named)) or references.holding(program, _SETS_MINUS_ONE)
        for function in sorted(suspects):
            for call in self._summary(function).with_arguments:
                assert call.rsi and call.rdx and call.rcx
                is_likely = not named and call.r8 == MINUS_ONE and call.target not in program.names
                if (call.target in named or is_likely) and _NAME.fullmatch(name := program.string_at(call.rdx)):
                    stub = call.rsi if program.is_code(call.rsi) else program.pointer_at(call.rsi)
                    stub = stub if stub and program.is_code(stub) else None
                    if call.target in named or (stub and name == program.string_at(call.rcx)):
                        self._registrars.add(function)
                        yield HostKernel(name.decode(errors="backslashreplace"), call.rsi, stub, function.start)

    def add_users(self, kernels: list[HostKernel]) -> None:
        program = self._program
        handles = {kernel.handle for kernel in kernels}
        (takers, _), stored = self._users(handles), references.in_data(program, handles)
        parts = [self._parts(kernel, takers.get(kernel.handle, set())) for kernel in kernels]
        _, callers = self._users({function.start for some in parts for function in some})
        runtime = {target for some in parts for part in some for target in self._callees(part)} - program.names.keys()
        runtime -= {function.start for some in parts for function in some}
        runtime |= {address for address, name in program.names.items() if _LAUNCHES.search(name)}
        for kernel, own in zip(kernels, parts, strict=True):
            taking = takers.get(kernel.handle, set()) - own
            launching = {caller for part in own for caller in callers.get(part.start, ())} - own
            launching |= {function for function in taking if not runtime.isdisjoint(self._callees(function))}
            kernel.helpers = sorted(part.start for part in own if part.start != kernel.stub)
            kernel.launchers = sorted(function.start for function in launching)
            kernel.referrers = sorted(function.start for function in taking - launching)
            kernel.stored = stored.get(kernel.handle, [])

    def _callees(self, function: Span) -> set[int]:
        return self._summary(function).calls | self._summary(function).jumps

    def _users(self, targets: set[int]) -> tuple[dict[int, set[Span]], dict[int, set[Span]]]:
        """By target: the functions that take its address, and those that call it."""
        takers: dict[int, set[Span]] = {}
        callers: dict[int, set[Span]] = {}
        for function in references.may_refer(self._program, self._aliases(targets)) - self._registrars:
            for users, used in ((takers, self._summary(function).takes), (callers, self._callees(function))):
                for target in used & targets:
                    users.setdefault(target, set()).add(function)
        return takers, callers

    def _parts(self, kernel: HostKernel, takers: set[Span]) -> set[Span]:
        """The stub, and what it calls on its way to the function that hands the handle to the runtime."""
        if not (stub := self._program.function_at(kernel.stub or 0)):
            return set()
        path = self._path(stub, takers, _STUB_DEPTH) or [stub]
        # Where that last one is inlined, its own copy is left too. It calls just the same, and a launcher does not.
        calls = self._summary(path[-1]).calls
        return {*path, *(function for function in takers if calls and self._summary(function).calls == calls)}

    def _path(self, function: Span, goals: set[Span], depth: int) -> list[Span]:
        if function in goals:
            return [function]
        for target in sorted(self._callees(function)) if depth else ():
            if (callee := self._program.function_at(target)) and (rest := self._path(callee, goals, depth - 1)):
                return [function, *rest]
        return []
