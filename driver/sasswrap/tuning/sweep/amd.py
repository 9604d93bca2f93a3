"""The sweep of kernels of LLVM IR. Their attributes do not touch each other, so one run tries a setting on them all."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from itertools import product

from sasswrap.errors import Error
from sasswrap.ir.figures import occupancy
from sasswrap.ir.llvm.codegen import Generated, generate
from sasswrap.ir.llvm.module import LlvmModule
from sasswrap.tuning.sweep.rows import BuiltInPasses, Counts, Setting, Sweep, Trial, rows_of
from sasswrap.tuning.tables import Table

PASSES = ("amd-attributes",)
_SCHEDULERS, _FIRST_WITH_SCHEDULERS = ("max-ilp", "max-memory-clause"), 20
_WAVES = (1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 16, 20)
_LARGEST_GROUP, _WORD_BYTES = 1024, 4


def sweep(
    module: LlvmModule, kernels: Sequence[str], threads: int | None, passes: BuiltInPasses, pool: Executor
) -> list[Sweep]:
    archs = {function.name: function.arch for function in module.functions}
    if other := next((name for name in kernels if not archs[name].startswith("gfx")), None):
        raise Error(f"{other} is not LLVM IR for a named AMD GPU. For an NVIDIA GPU, name its PTX.")
    plain = pool.submit(generate, module).result()
    bounds = {name: plain[name].figures["threads"] or _LARGEST_GROUP for name in kernels}
    sizes = {name: min(bound, threads or bound) for name, bound in bounds.items()}

    def measure(setting: Setting, name: str, made: Generated) -> Trial:
        fits = occupancy.of(archs[name], made.figures | {"threads": sizes[name]})
        return Trial(setting, Counts.of(made.figures, fits, len(made.code) // _WORD_BYTES), made.code)

    def attempt(block: Table) -> dict[str, Trial | str]:
        names = [name for name in kernels if "max_threads" not in block or sizes[name] < bounds[name]]
        edited = module.copy()
        reasons = passes.run(block, edited, [function for function in edited.functions if function.name in names])
        made = generate(edited) if len(reasons) < len(names) else {}
        return {name: reasons.get(name) or measure((block,), name, made[name]) for name in names}

    most = max((made.occupancy.max_warps for made in plain.values() if made.occupancy), default=0)
    blocks = list(_blocks(threads if sizes != bounds else None, most, module.version))
    results = list(zip(blocks, pool.map(attempt, blocks), strict=True))
    sweeps = []
    for name in kernels:
        trials = [trial for _, result in results if isinstance(trial := result.get(name), Trial)]
        declined = [((block,), why) for block, result in results if isinstance(why := result.get(name), str)]
        rows = rows_of([measure((), name, plain[name]), *trials])
        sweeps.append(Sweep(name, archs[name], sizes[name], rows, list(declined)))
    return sweeps


def _blocks(threads: int | None, most_waves: int, version: int) -> Iterator[Table]:
    """A low `waves_per_eu` counts only together with a small work-group."""
    schedulers = _SCHEDULERS if version >= _FIRST_WITH_SCHEDULERS else ()
    waves = [count for count in _WAVES if count <= most_waves]
    for values in product((None, *schedulers), (None, *waves), dict.fromkeys((None, threads))):
        if any(values):
            pairs = zip(("max_threads", "waves_per_eu", "scheduler"), reversed(values), strict=True)
            yield {"name": "amd-attributes"} | {option: value for option, value in pairs if value}
