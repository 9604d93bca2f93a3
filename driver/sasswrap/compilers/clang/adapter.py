"""The adapters for clang and hipcc. Their graph is made of clang's own list of jobs."""

from __future__ import annotations

from collections.abc import Callable

from sasswrap.compilers.clang import listing, planner
from sasswrap.compilers.clang.command import ClangInvocation, HipccInvocation
from sasswrap.graph.model import Ask, Graph, Unfamiliar


class Clang(ClangInvocation):
    def answer(self, tool: str, passes: Callable[[], str | None]) -> int | None:
        from sasswrap.compilers import outer_caches

        return outer_caches.answer(self, tool, passes, asks_for_steps=self.has("-###"))

    def graph(self, tool: str, scratch: str, ask: Ask) -> Graph:
        if self.is_host_compile:
            raise Unfamiliar
        return planner.Planner(self, listing.of(self, tool, scratch, ask), scratch, ask).graph()


class Hipcc(Clang, HipccInvocation):
    pass
