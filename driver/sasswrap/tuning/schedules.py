"""`tune --schedule`: anneals the order of each kernel's instructions, and tests the best as any other variant."""

from __future__ import annotations

import math
import os
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace

from sasswrap import files
from sasswrap.binaries import selection
from sasswrap.binaries.selection import Filter
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.saved_patch import SavedPatch
from sasswrap.reporting.wording import count
from sasswrap.tuning import kernels
from sasswrap.tuning.annealing import Annealing
from sasswrap.tuning.benchmark import Rejected
from sasswrap.tuning.candidates import Variant
from sasswrap.tuning.kernels import Kernel
from sasswrap.tuning.orders import Order, Orders
from sasswrap.tuning.search import Redundant, Result, Search
from sasswrap.tuning.tables import Table
from sasswrap.tuning.tree import Tree

_TRIALS_AN_ACCESS = 40
_FEWEST_TRIALS, _MOST_TRIALS = 100, 4000
_RUNS_OF_A_TEST = 45
"""About how many it takes to screen a kernel's best orders and to confirm a clear win."""


@dataclass(frozen=True)
class Limits:
    seconds: float
    trials: int | None
    """For each kernel. None goes by its size."""


@dataclass(frozen=True)
class Subject:
    kernel: Kernel
    selector: Table
    orders: Orders
    digests: Sequence[str]


def subjects(tree: Tree, chosen: Filter, say: Callable[[str], None]) -> list[Subject]:
    """The kernels that have something to move. A build with a block that moves nothing tells which a patch reaches."""
    made = tree.build([*tree.blocks, {"name": "move-loads", "by": 0}])
    rows = kernels.findings(made, tree.folder)
    seen = [(kernel, finding["arch"]) for kernel, finding in rows if finding["block"] > len(tree.blocks)]
    naming, reached = kernels.Naming(kernel for kernel, _ in seen), {(kernel.symbol, arch) for kernel, arch in seen}
    found: dict[str, dict[tuple[str, str, str], Function]] = {}

    def see(image: Image, place: Place) -> None:
        if image.kind == "cubin" and image.final and chosen.wants_arch(image.arch):
            for function in filter(chosen.wants, selection.lift(image, place).functions):
                if ((symbol := function.caller or function.name), function.arch) in reached:
                    found.setdefault(symbol, {})[function.arch, function.name, SavedPatch.digest(function)] = function

    for path in sorted({path for record in made for path in record.outputs if not files.is_special(path)}):
        with suppress(walk.UnknownFormat, FileNotFoundError):
            walk.scan(path, see)
    usable = []
    for symbol, functions in sorted(found.items()):
        kernel, orders = Kernel(symbol), Orders([functions[key] for key in sorted(functions)])
        if len(orders):
            usable.append(Subject(kernel, naming.selector([kernel]), orders, [key[2] for key in sorted(functions)]))
        else:
            say(f"{kernel} is left out: {next(iter(orders.declined), 'none of its instructions can be moved')}")
    return usable


class ScheduleSearch:
    def __init__(self, search: Search, folder: str, limits: Limits, clock: Callable[[], float]) -> None:
        """Patches go in `folder`, beside the config. `clock` gives the seconds that all runs so far have taken."""
        self._measure_as_it_is, self._folder, self._limits, self._clock = search.measure, folder, limits, clock
        self._search = replace(search, measure=self._measure)
        self._patches: dict[str, bytes] = {}
        """By their names."""
        self._runs = 0

    def run(self, subjects: Sequence[Subject]) -> list[Result]:
        """The patch of each win is left in the folder."""
        finalists: list[Variant] = []
        rejected: list[Result] = []
        for number, subject in enumerate(subjects):
            finalists += self._anneal(subject, len(subjects) - number, rejected)
        results = self._search.run(finalists)
        for name in (result.variant.block["path"] for result in results if result.verdict == "win"):
            files.write(os.path.join(self._folder, name), self._patches[name])
        return results + rejected

    def _anneal(self, subject: Subject, kernels_left: int, rejected: list[Result]) -> list[Variant]:
        search, orders, started = self._search, subject.orders, self._clock()
        wanted = min(max(_TRIALS_AN_ACCESS * len(orders.accesses), _FEWEST_TRIALS), _MOST_TRIALS)
        trials, where = self._limits.trials or wanted, " in its innermost loops" * orders.in_loops
        search.say(f"{subject.kernel}: up to {count(trials, 'trial')} on {count(len(orders), 'instruction')}{where}")
        if (architectures := orders.architectures())[1:]:
            search.say(f"it is built for {', '.join(architectures)}. Give --sm the one that runs, to waste no trials")
        steps = iter(search.track(range(trials + 1)))

        def progress(done: int) -> float:
            next(steps, None)
            share = (self._limits.seconds - started) / kernels_left
            allowed = max(share - _RUNS_OF_A_TEST * self._clock() / max(self._runs, 1), share / 2)
            return max(done / trials, (self._clock() - started) / allowed) if allowed > 0 else 1

        def cost(order: Order) -> float | None:
            variants = [self._variant(subject, order)] if order else []
            try:
                return math.log(self._measure(variants)) * (-1 if search.higher_is_better else 1)
            except Rejected as reason:
                if not isinstance(reason, Redundant):
                    rejected.append(Result(variants[0], "rejected", str(reason)))
                    search.say(f"rejected {variants[0]}: {reason}")
                return None
            finally:
                for variant in variants:
                    del self._patches[variant.block["path"]]

        chance = random.Random(f"{search.seed} {subject.kernel.symbol}")
        best = Annealing(cost, orders.neighbour, chance, math.log(search.least_speed_up)).run((), progress)
        return [self._variant(subject, order) for order in best]

    def _variant(self, subject: Subject, order: Order) -> Variant:
        patch = subject.orders.patch(order)
        text = patch.text().encode()
        self._patches[name := f"sasswrap-schedule-{files.digest(text)[:12]}.toml"] = text
        architectures = sorted({entry.arch for entry in patch.entries})
        block = {"name": "patch", **subject.selector, "sm": architectures, "path": name}
        return Variant(subject.kernel, block | {"experimental": True, "mode": "apply"}, tuple(architectures))

    def _measure(self, variants: Sequence[Variant]) -> float:
        self._runs += 1
        with ExitStack() as stack:
            for name in (variant.block["path"] for variant in variants):
                stack.enter_context(_for_a_while(os.path.join(self._folder, name), self._patches[name]))
            return self._measure_as_it_is(variants)


@contextmanager
def _for_a_while(path: str, data: bytes) -> Iterator[None]:
    """A file that is there already is an earlier win with these very contents, and stays."""
    was_there = os.path.lexists(path)
    try:
        files.write(path, data)
        yield
    finally:
        if not was_there:
            files.remove(path)
