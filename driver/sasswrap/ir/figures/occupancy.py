"""Theoretical occupancy, as `cuda_occupancy.h` and LLVM's AMDGPU back end work it out.

Dynamic shared memory is chosen at the launch, so it is taken to be none.
"""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple, cast

from sasswrap.ir.figures import Figures

_NO_LIMIT = 1 << 30
_MAX_THREADS = 1024


class Occupancy(NamedTuple):
    warps: int
    """Resident on one SM; on AMD, waves on one SIMD. It is 0 if a block of this size cannot be launched."""
    max_warps: int
    threads: int
    """The block size that it holds for."""
    limiters: tuple[str, ...]
    """Each resource that allows no more: registers, sgprs, shared, barriers, blocks or warps."""

    @property
    def percent(self) -> float:
        return round(100 * self.warps / self.max_warps, 1)


def of(arch: str, figures: Figures, threads: int | None = None) -> Occupancy | None:
    """`threads` is the block size where the kernel states none. None if that, a figure or the chip is unknown."""
    # An AMD kernel that states no bound is compiled for the largest block, and clang reports its occupancy there.
    threads = figures.get("threads") or threads or (None if arch.startswith("sm_") else _MAX_THREADS)
    return _occupancy(arch, threads, needs) if threads and (needs := _needs(arch, figures)) else None


def percent(arch: str, figures: Figures, threads: int | None = None) -> float | None:
    return found.percent if (found := of(arch, figures, threads)) else None


def inputs(figures: Figures) -> tuple[int | None, ...]:
    """All that the occupancy on one chip depends on. Kernels that are equal in these need it worked out only once."""
    return tuple(map(figures.get, _AMD_INPUTS if "sgprs" in figures else _NVIDIA_INPUTS))


def best(arch: str, figures: Figures) -> Occupancy | None:
    """The occupancy at the stated block size, or else at the smallest size that reaches the highest occupancy."""
    needs = _needs(arch, figures)
    return of(arch, figures) or (needs and _best(arch, needs)) or None


def applies(figures: Figures) -> bool:
    """Whether these are the figures of a kernel in machine code."""
    return "registers" in figures


def _needs(arch: str, figures: Figures) -> tuple[int, ...] | None:
    names = _NVIDIA_NEEDS if arch.startswith("sm_") else _AMD_NEEDS
    needs = tuple(map(figures.get, names))
    return None if None in needs else cast("tuple[int, ...]", needs)


@lru_cache(maxsize=1 << 16)
def _occupancy(arch: str, threads: int, needs: tuple[int, ...]) -> Occupancy | None:
    return _nvidia(arch, threads, *needs) if arch.startswith("sm_") else _amd(arch, threads, *needs)


@lru_cache(maxsize=1 << 16)
def _best(arch: str, needs: tuple[int, ...]) -> Occupancy | None:
    found = filter(None, (_occupancy(arch, threads, needs) for threads in range(32, _MAX_THREADS + 1, 32)))
    return max(found, key=lambda one: one.warps, default=None)


def _round_up(number: int, step: int) -> int:
    return -(-number // step) * step


class _Sm(NamedTuple):
    warps: int
    blocks: int
    shared_kib: int
    barriers: int = _NO_LIMIT
    registers_per_block: int = 65536


_NVIDIA_NEEDS = ("registers", "static_shared", "barriers")
_NVIDIA_INPUTS = (*_NVIDIA_NEEDS, "threads")
_SMS = {
    **dict.fromkeys((50, 60), _Sm(64, 32, 64)),
    **dict.fromkeys((52, 61, 70, 72), _Sm(64, 32, 96)),
    **dict.fromkeys((53, 62), _Sm(64, 32, 64, registers_per_block=32768)),
    75: _Sm(32, 16, 64),
    80: _Sm(64, 32, 164),
    **dict.fromkeys((86, 88), _Sm(48, 16, 100)),
    87: _Sm(48, 16, 164),
    89: _Sm(48, 24, 100),
    **dict.fromkeys((90, 100), _Sm(64, 32, 228, barriers=64)),
    **dict.fromkeys((101, 110), _Sm(48, 24, 228, barriers=24)),
    103: _Sm(64, 32, 228, barriers=32),
    107: _Sm(32, 16, 228, barriers=16),
    **dict.fromkeys((120, 121), _Sm(48, 24, 100, barriers=24)),
}


def _nvidia(arch: str, threads: int, registers: int, shared: int, barriers: int) -> Occupancy | None:
    digits = arch[3:].rstrip("af")
    if not digits.isdecimal() or not (sm := _SMS.get(number := int(digits))):
        return None
    warps, per_warp = -(-threads // 32), _round_up(32 * registers, 256)
    partitions = 2 if number == 60 else 4
    by_registers = 65536 // partitions // per_warp * partitions // warps if per_warp else _NO_LIMIT
    if per_warp * _round_up(warps, 4) > sm.registers_per_block:
        by_registers = 0
    allocated = _round_up(shared + 1024, 128) if number >= 80 else _round_up(shared, 256)
    limits = {
        "registers": by_registers,
        "shared": sm.shared_kib * 1024 // allocated if allocated else _NO_LIMIT,
        "barriers": sm.barriers // barriers if barriers else _NO_LIMIT,
        "blocks": sm.blocks,
        "warps": sm.warps // warps if threads <= _MAX_THREADS else 0,
    }
    blocks = min(limits.values())
    return Occupancy(blocks * warps, sm.warps, threads, tuple(name for name in limits if limits[name] == blocks))


class _Simd(NamedTuple):
    waves: int
    vgprs: int
    """Per lane of a 64-lane wave. A 32-lane wave has twice as many, in granules twice as large."""
    granule: int
    sgprs: tuple[int, ...] = ()
    """The most with which 10 waves fit, then 9, and so on."""
    lds: int = 65536


_AMD_NEEDS = ("allocated_vgprs", "sgprs", "static_shared", "wave_size", "cu_mode")
_AMD_INPUTS = (*_AMD_NEEDS, "threads")
_SIMDS = {
    r"gfx7\w\w": _Simd(10, 256, 4, (48, 56, 64, 72, 80)),
    r"gfx90a|gfx94[012]|gfx9-4-generic": _Simd(8, 512, 8, (80, 88, 100)),
    r"gfx950": _Simd(8, 512, 8, (80, 88, 100), 163840),
    r"gfx8\w\w|gfx90\w|gfx9-generic": _Simd(10, 256, 4, (80, 88, 100)),
    r"gfx101\d|gfx10-1-generic": _Simd(20, 512, 4),
    r"gfx110[01]|gfx1151|gfx120[01]|gfx12-generic": _Simd(16, 768, 12),
    r"gfx103\d|gfx110[23]|gfx115[023]|gfx10-3-generic|gfx11-generic": _Simd(16, 512, 8),
}


def _amd(arch: str, threads: int, vgprs: int, sgprs: int, lds: int, wave_size: int, cu_mode: int) -> Occupancy | None:
    simd = next((simd for chips, simd in _SIMDS.items() if re.fullmatch(chips, arch.partition(":")[0])), None)
    if simd is None or wave_size not in (32, 64):
        return None
    # From gfx10 on a compute unit has two SIMDs, and a workgroup spreads over two units unless it is in CU mode.
    simds, units = (4, 1) if simd.sgprs else (2, 1) if cu_mode else (4, 2)
    waves, scale = -(-threads // wave_size), 64 // wave_size
    by_groups = {
        "shared": simd.lds * units // lds if lds else _NO_LIMIT,
        "barriers": 16 * units if waves > 1 else _NO_LIMIT,
        "warps": simd.waves * simds // waves if threads <= _MAX_THREADS else 0,
    }
    limits = {
        "registers": max(1, simd.vgprs * scale // _round_up(max(vgprs, 1), simd.granule * scale)),
        "sgprs": 10 - sum(sgprs > most for most in simd.sgprs) if simd.sgprs else _NO_LIMIT,
        **{name: -(-groups * waves // simds) for name, groups in by_groups.items()},
    }
    least = min(limits.values())
    return Occupancy(least, simd.waves, threads, tuple(name for name in limits if limits[name] == least))
