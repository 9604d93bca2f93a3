"""Sweeps the chosen kernels of some modules, on all the cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from sasswrap.binaries.selection import Filter
from sasswrap.ir.module import Module
from sasswrap.ir.ptx.function import PtxFunction
from sasswrap.ir.ptx.module import PtxModule
from sasswrap.tuning.sweep import nvidia
from sasswrap.tuning.sweep.rows import BuiltInPasses, Sweep

Track = Callable[[range], Iterable[int]]
_Job = Callable[[Executor], list[Sweep]]


def sweep(modules: Iterable[Module], chosen: Filter, threads: int | None, track: Track = iter) -> list[Sweep]:
    """A kernel that several modules have for one chip is taken from the first."""
    jobs, seen = list[_Job](), set[tuple[str, str]]()
    for module in modules:
        kernels = [
            function
            for function in module.functions
            if getattr(function, "is_kernel", False)
            and chosen.wants(function)
            and chosen.wants_arch(function.arch)
            and (function.name, function.arch) not in seen
        ]
        seen.update((kernel.name, kernel.arch) for kernel in kernels)
        if isinstance(module, PtxModule):
            passes = BuiltInPasses(*nvidia.PASSES)
            own = (kernel for kernel in kernels if isinstance(kernel, PtxFunction))
            jobs += [partial(_of_ptx, module, kernel, threads, passes) for kernel in own]
        elif kernels:
            jobs.append(_of_llvm(module, [kernel.name for kernel in kernels], threads))
    # A job waits for its runs of the compiler, so the two cannot share a pool.
    with _pool() as coordinators, _pool() as workers:
        pending = [coordinators.submit(job, workers) for job in jobs]
        return [one for index in track(range(len(pending))) for one in pending[index].result()]


def _of_ptx(
    module: PtxModule, kernel: PtxFunction, threads: int | None, passes: BuiltInPasses, pool: Executor
) -> list[Sweep]:
    return [nvidia.sweep(module, kernel, threads, passes, pool)]


def _of_llvm(module: Module, kernels: Sequence[str], threads: int | None) -> _Job:
    from sasswrap.ir.llvm.module import LlvmModule
    from sasswrap.tuning.sweep import amd

    assert isinstance(module, LlvmModule)
    return partial(amd.sweep, module, kernels, threads, BuiltInPasses(*amd.PASSES))


@contextmanager
def _pool() -> Iterator[Executor]:
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
