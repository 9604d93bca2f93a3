"""The sweep of one kernel of PTX."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from sasswrap.containers.cubin import Cubin
from sasswrap.errors import Error
from sasswrap.ir.figures import nvidia, occupancy
from sasswrap.ir.ptx import cutlass, options
from sasswrap.ir.ptx.assembler import Assembler, Assembly
from sasswrap.ir.ptx.function import PtxFunction
from sasswrap.ir.ptx.module import PtxModule
from sasswrap.ir.ptx.options import Options
from sasswrap.ir.ptx.trial import first_run
from sasswrap.tuning.sweep.rows import BuiltInPasses, Counts, Setting, Sweep, Trial, rows_of
from sasswrap.tuning.tables import Table

PASSES = ("launch-bounds", "max-registers", "cache-hints")
CAPS = (168, 128, 96, 64, 48, 32)
HINTS: tuple[Table, ...] = ({"eviction": "no_allocate"}, {"eviction": "evict_first"}, {"prefetch": 128})
_FLAGS = ("--register-usage-level=0", "--register-usage-level=10", "-O2")
_REGISTER_COUNTS = (255, *range(248, 23, -8))
_INSTRUCTION_BYTES = 16


class _Started(NamedTuple):
    setting: Setting
    future: Future[Trial | str]


@dataclass(frozen=True)
class _RememberingAssembler(Assembler):
    """A pass tries its edit on ptxas, and that is the run whose result the sweep wants too."""

    results: dict[object, Assembly] = field(default_factory=dict, compare=False)

    def run(self, ptx: bytes, kernels: Sequence[str] = ()) -> Assembly:
        if (key := (self.flags, ptx, *kernels)) not in self.results:
            self.results[key] = super().run(ptx, kernels)
        return self.results[key]


def sweep(module: PtxModule, kernel: PtxFunction, threads: int | None, passes: BuiltInPasses, pool: Executor) -> Sweep:
    """Everything that starts ptxas runs in the pool. `threads` is the block size of the launch."""
    size = kernel.required_threads or min(filter(None, (kernel.max_threads, threads)), default=None)
    # ptxas reads the kernel alone sooner than the whole module, but debug information names all its kernels.
    result = _sweep(_Bench(module.with_one_kernel(kernel.name), module.assembler, kernel, size, passes), pool)
    if isinstance(result, str):
        assembler, _ = pool.submit(first_run, module, [kernel.name]).result()
        result = _sweep(_Bench(module.copy(), assembler, kernel, size, passes), pool)
    if isinstance(result, str):
        raise Error(
            f"ptxas cannot compile {kernel.name} for {kernel.arch}: {result}. "
            "--sm names another chip, and SASSWRAP_PTXAS another ptxas."
        )
    return result


def _sweep(bench: _Bench, pool: Executor) -> Sweep | str:
    """A setting starts as soon as the result that calls for it is there. Returns ptxas's error if it has one."""
    kernel = bench.kernel

    def start(*setting: Table) -> _Started:
        return _Started(setting, pool.submit(bench.attempt, setting))

    first, bounds = start(), [start(block) for block in bench.bounds()]
    schedules = list(_schedules(kernel)) if bench.can_graft else []
    if isinstance(plain := first.future.result(), str):
        for one in bounds:
            one.future.cancel()
        return plain
    registers = plain.counts.registers or 0
    limits = [start({"name": "max-registers", "max_registers": cap}) for cap in CAPS if cap < registers]
    # These do something only together with a limit on the registers.
    for trial in _trials([first, *bounds]) if bench.threads and not kernel.spills_to_shared else ():
        if trial.counts.spills:
            limits.append(start(next(iter(trial.setting), bench.bound) | {"spill_to_shared": True}))
    # Nothing waits for these, so they keep the cores busy until the last limit is known.
    others = [start(block) for block in (*schedules, *({"name": "cache-hints", **hint} for hint in HINTS))]
    rows = rows_of(_trials([first, *bounds, *limits]))[1:] if schedules else []
    pairs = [start(*row.settings[0], schedules[0]) for row in reversed(rows) if row.kept]  # The slowest start first.
    started = [first, *bounds, *others, *limits, *reversed(pairs)]
    declined = [(setting, why) for setting, future in started if isinstance(why := future.result(), str)]
    return Sweep(kernel.name, kernel.arch, bench.threads, rows_of(_trials(started)), declined)


def _trials(started: Iterable[_Started]) -> Iterator[Trial]:
    return (trial for one in started if isinstance(trial := one.future.result(), Trial))


def _schedules(kernel: PtxFunction) -> Iterator[Table]:
    yield {"name": "ptxas-options", "cutlass": not cutlass.has_schedule(kernel.name)}
    yield from ({"name": "ptxas-options", "flags": [flag]} for flag in _FLAGS)


class _Bench:
    """Tries settings on one kernel of a module."""

    def __init__(
        self, module: PtxModule, assembler: Assembler, kernel: PtxFunction, threads: int | None, passes: BuiltInPasses
    ) -> None:
        self.module, self.kernel, self.threads, self._passes = module, kernel, threads, passes
        module.assembler = _RememberingAssembler(assembler.program, assembler.arch, assembler.flags)
        self.can_graft = not options.obstacle(assembler.flags)
        self.bound: Table = {"name": "launch-bounds"}
        if threads != kernel.max_threads:
            self.bound["max_threads"] = threads

    def bounds(self) -> Iterator[Table]:
        """The block size alone, and with each number of blocks that a count of registers allows."""
        if not self.threads:
            return
        if len(self.bound) > 1:
            yield self.bound
        fitting = (
            occupancy.of(
                self.module.assembler.arch, {"registers": count, "static_shared": 0, "barriers": 0}, self.threads
            )
            for count in _REGISTER_COUNTS
        )
        warps = -(-self.threads // 32)
        for blocks in sorted({one.warps // warps for one in fitting if one and one.warps}):
            if blocks != self.kernel.min_blocks:
                yield self.bound | {"min_blocks": blocks}

    def attempt(self, setting: Setting) -> Trial | str:
        """The result, or why there is none."""
        module, own = self.module.copy(), Options()
        for block in setting:
            if block["name"] == "ptxas-options":
                own = Options.of(block.get("flags", ()), cutlass=block.get("cutlass"))
            elif reasons := self._passes.run(
                block, module, [f for f in module.functions if f.name == self.kernel.name]
            ):
                return reasons[self.kernel.name]
        text, aliases = cutlass.renamed(module.lower(), [self.kernel.name] if own.cutlass is not None else [])
        name = next(iter(aliases), self.kernel.name)
        assembly = replace(module.assembler, flags=own.on_top_of(module.assembler.flags)).run(text, [name])
        return self._measure(setting, assembly.cubin, name) if assembly.cubin else assembly.errors

    def _measure(self, setting: Setting, data: bytes, name: str) -> Trial:
        cubin = Cubin(data)
        code = next(code for code in cubin.functions() if code.name == name)
        figures = nvidia.Reader(cubin).figures(code) | {"threads": self.threads}
        counts = Counts.of(figures, occupancy.best(cubin.arch, figures), code.size // _INSTRUCTION_BYTES)
        return Trial(setting, counts, data[code.offset : code.offset + code.size])
