"""The adapter for nvcc. Its graph is made of nvcc's own dry run."""

from __future__ import annotations

import os
from collections.abc import Callable

from sasswrap import files
from sasswrap.compilers.nvcc import flags, gcc_style, listing, planner
from sasswrap.compilers.nvcc.command import NvccInvocation
from sasswrap.graph.model import Ask, Graph, Unfamiliar


class Nvcc(NvccInvocation):
    def command(self, tool: str) -> list[str]:
        return gcc_style.command(self, tool)

    def answer(self, tool: str, passes: Callable[[], str | None]) -> int | None:
        from sasswrap.compilers import outer_caches

        return outer_caches.answer(self, tool, passes, asks_for_steps=self.has("-dryrun"))

    def graph(self, tool: str, scratch: str, ask: Ask) -> Graph:
        if self.has(*flags.NOT_IN_THE_DRY_RUN) or "-" in self.inputs:  # A dry run would use up stdin.
            raise Unfamiliar
        translation = gcc_style.Translation()
        answer = ask(listing.dry_run(tool, self.args, scratch))
        if answer.status and gcc_style.is_needed(self) and not gcc_style.wants_host_compiler(self):
            translation = gcc_style.translate(self, with_stand_ins=True)
            answer = ask(listing.dry_run(tool, translation.args, scratch))
        if answer.status:
            raise Unfamiliar
        # Temporary names hold nvcc's process id and reach the object. With a fixed one, builds repeat.
        identity = list(map(os.path.basename, self.sources))
        if listing.PATH_AS_ID in answer.stderr:  # Then they make up a unit's id, which no other unit may share.
            identity = list(map(os.path.abspath, self.inputs + self.outputs))
        listed = listing.parse(answer, scratch, f"tmpxft_{files.digest(ascii(identity).encode())[:8]}_")
        listed.lines = list(map(translation.restore, listed.lines))
        return planner.Planner(self, tool, scratch, listed).graph(verbatim=not translation.stand_ins)
