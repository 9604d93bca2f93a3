"""The settings of a sweep as blocks of a config."""

from __future__ import annotations

from sasswrap.tuning import tables
from sasswrap.tuning.kernels import Kernel, Naming
from sasswrap.tuning.sweep.rows import Setting, Sweep
from sasswrap.tuning.tables import Table


def blocks_of(setting: Setting, sweep: Sweep, naming: Naming) -> list[Table]:
    """They select the kernel on that chip alone, as the counts are those of that chip."""
    selector = naming.selector([Kernel(sweep.symbol)]) | {"arch": sweep.arch.partition(":")[0]}
    return [{"name": block["name"]} | selector | block | {"mode": "apply"} for block in setting]


def title(setting: Setting) -> str:
    """As in `launch-bounds (max_threads = 256, min_blocks = 3)`."""
    return " + ".join(map(tables.title, setting)) or "as it is"
