"""Finds the fewest edits that make a test fail."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from sasswrap.engine.findings import Outcome
from sasswrap.errors import Error
from sasswrap.reporting.wording import count
from sasswrap.tuning import kernels, shell
from sasswrap.tuning.kernels import Kernel
from sasswrap.tuning.tables import Table
from sasswrap.tuning.tree import BuildFailed, Tree

Item = TypeVar("Item")


@dataclass(frozen=True, order=True)
class Edit:
    block: int
    """Its place in the config, from 1."""
    kernel: Kernel


@dataclass(frozen=True)
class Culprit:
    edits: list[Edit]
    """They fail the test together."""
    failure: str
    unsplit: str = ""
    """Why the edits could not be told apart, if they could not."""


@dataclass(frozen=True)
class Finding:
    verdict: str
    """One of "found", "passes" and "fails-without-edits"."""
    failure: str = ""
    """How the test fails without edits."""
    culprits: Sequence[Culprit] = ()
    rest_passes: bool = False
    """Whether the test is known to pass with all the other edits."""


def smallest(items: Sequence[Item], fails: Callable[[list[Item]], bool]) -> list[Item]:
    """Items that fail, and of which each is needed. All of `items` must fail, and none must pass."""
    needed: list[Item] = []
    rest = list(items)
    while rest and not (needed and fails(needed)):
        last = bisect_left(range(1, len(rest)), True, key=lambda size: fails(rest[:size] + needed))
        needed.insert(0, rest[last])
        del rest[last:]
    return needed


class Bisection:
    def __init__(self, tree: Tree, test: str, repeat: int, timeout: float | None, say: Callable[[str], None]) -> None:
        self._tree, self._test, self._repeat, self._timeout, self._say = tree, test, repeat, timeout, say
        self.builds = 0
        self._known: dict[frozenset[Edit], str] = {}
        found = list(kernels.findings(tree.own_build, tree.folder))
        self._naming = kernels.Naming(kernel for kernel, _ in found)
        made = {Edit(finding["block"], kernel) for kernel, finding in found if finding["outcome"] == Outcome.REWROTE}
        named = {(edit.block, edit.kernel.source) for edit in made if edit.kernel.symbol}
        self.edits = sorted(
            edit for edit in made if edit.kernel.symbol or (edit.block, edit.kernel.source) not in named
        )

    def run(self) -> Finding:
        if not self.edits:
            document = self._tree.document
            where = f"no apply block of {document.path} changed anything" if document else "it has no config"
            raise Error(f"the build made no edit to search among: {where}. `sasswrap report` shows what it did.")
        blocks = {edit.block for edit in self.edits}
        self._say(f"searching among {count(len(self.edits), 'edit')} by {count(len(blocks), 'block')}")
        if failure := self.failure([]):
            return Finding("fails-without-edits", failure)
        if not self.failure(self.edits):
            return Finding("passes")
        return Finding("found", "", *self.culprits())

    def selector(self, edit: Edit) -> Table:
        return self._naming.selector([edit.kernel])

    def failure(self, edits: Sequence[Edit], afresh: bool = False) -> str:
        """How the test fails with only these edits, or nothing."""
        key = frozenset(edits)
        if afresh or key not in self._known:
            self._tree.build(self._blocks(key))
            for _ in range(self._repeat):
                done = shell.run(self._test, self._tree.env, self._timeout)
                self._timeout = self._timeout or shell.patience(done.seconds)
                if done.failure:
                    break
            self._tree.check_configs()
            self.builds += 1
            self._say(f"with {len(key)} of them, the test {'fails' if done.failure else 'passes'}")
            if bool(self._known.setdefault(key, done.failure)) != bool(done.failure):
                raise Error("the test passed and failed with the same edits. Run it several times over with --repeat.")
        return self._known[key]

    def _blocks(self, edits: frozenset[Edit]) -> list[Table]:
        blocks = []
        for number, block in enumerate(self._tree.blocks, 1):
            all_its = [edit for edit in self.edits if edit.block == number]
            chosen = [edit.kernel for edit in all_its if edit in edits]
            blocks += [block] if 0 < len(chosen) == len(all_its) else self._naming.narrow(block, chosen)
        return blocks

    def culprits(self) -> tuple[list[Culprit], bool]:
        """Each fails the test by itself. Also tells whether the test is known to pass without them all."""
        found: list[Culprit] = []
        rest = self.edits
        try:
            while self.failure(rest):
                found.append(culprit := self._culprit_among(rest))
                rest = [edit for edit in rest if edit not in culprit.edits]
        except BuildFailed as failure:
            if not found:
                raise Error(f"with only some of the blocks, {failure}. Leave one out with SASSWRAP_SKIP.") from None
            return found, False
        self.failure(rest, afresh=True)
        return found, True

    def _culprit_among(self, edits: list[Edit]) -> Culprit:
        def of_blocks(numbers: list[int]) -> list[Edit]:
            return [edit for edit in edits if edit.block in numbers]

        numbers = sorted({edit.block for edit in edits})
        suspects, unsplit = of_blocks(smallest(numbers, lambda some: bool(self.failure(of_blocks(some))))), ""
        try:
            suspects = smallest(suspects, lambda some: bool(self.failure(some)))
        except BuildFailed as failure:  # As with a script that edits every function, whichever are selected.
            unsplit = f"with only some of them, {failure}"
        return Culprit(suspects, self.failure(suspects, afresh=True), unsplit)
