"""The figures of the functions in an AMD code object, as clang's resource remarks print them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from typing import Any

from sasswrap.containers.amdgpu import CodeObject
from sasswrap.errors import Damaged
from sasswrap.ir.figures import Figures

_COUNTS = {
    "vgprs": ".vgpr_count",
    "agprs": ".agpr_count",
    "sgprs": ".sgpr_count",
    "vgpr_spills": ".vgpr_spill_count",
    "sgpr_spills": ".sgpr_spill_count",
    "scratch": ".private_segment_fixed_size",
    "lds": ".group_segment_fixed_size",
}
_DEFAULT_THREADS = 1024
_UNIFIED_REGISTERS = re.compile(r"gfx(90a|94\d|950|9-4-generic)")
_RSRC1 = slice(48, 52)
_WGP_MODE = 1 << 29


def counts(name: str, kernel: Mapping[str, Any] | None) -> Figures:
    """A kernel's metadata under AMD's own names. A device function has none."""
    found = {title: _number(name, (kernel or {}).get(key)) for title, key in _COUNTS.items()}
    return found | {"agprs": found["agprs"] or 0} if kernel else found  # A chip without AGPRs has no such key.


def figures(parsed: CodeObject, name: str) -> Figures:
    if (kernel := parsed.kernels.get(name)) is None:
        return {"size": len(parsed.code[name])}
    own = counts(name, kernel)
    vector, scalar, allocated = own["vgpr_spills"], own["sgpr_spills"], own["vgprs"]
    wave_size, cu_mode = _number(name, kernel.get(".wavefront_size")), None
    if (descriptor := parsed.descriptors.get(name)) and allocated is not None:
        # amdgpu-waves-per-eu caps occupancy by asking for more registers than the code uses.
        rsrc1 = int.from_bytes(descriptor[_RSRC1], "little")
        granule = 8 if wave_size == 32 or _UNIFIED_REGISTERS.match(parsed.arch) else 4
        allocated, cu_mode = max(allocated, (rsrc1 & 0x3F) * granule + 1), int(not rsrc1 & _WGP_MODE)
    return {
        "registers": own["vgprs"],
        "spills": None if vector is None or scalar is None else vector + scalar,
        "stack": None if kernel.get(".uses_dynamic_stack") else own["scratch"],
        "static_shared": own["lds"],
        "constants": _number(name, kernel.get(".kernarg_segment_size")),
        "threads": _threads(name, kernel),
        "size": len(parsed.code[name]),
        "sgprs": own["sgprs"],
        "allocated_vgprs": allocated,
        "wave_size": wave_size,
        "cu_mode": cu_mode,
    }


def _threads(name: str, kernel: Mapping[str, Any]) -> int | None:
    """A bound of 1,024 is what HIP gives a kernel that states none."""
    if isinstance(required := kernel.get(".reqd_workgroup_size"), list):
        return math.prod(_number(name, size) or 0 for size in required) or None
    bound = _number(name, kernel.get(".max_flat_workgroup_size"))
    return None if bound == _DEFAULT_THREADS else bound or None


def _number(name: str, value: object) -> int | None:
    if value is None or (type(value) is int and value >= 0):
        return value
    raise Damaged(f"the metadata of {name} has a count that is no number")
