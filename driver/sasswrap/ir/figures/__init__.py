"""What a kernel uses, under the same names for every kind of code, and the occupancy that follows from it."""

Figures = dict[str, int | None]
"""A figure that does not apply to the kind of code is left out. One that the file cannot tell is None.

A kernel's figures include what it calls. A device function has only its own spills and size.

registers        per thread; on AMD, VGPRs
spills           32-bit words stored; on AMD, the VGPRs and SGPRs that are spilled
spill_stores     bytes, as `ptxas -v` counts them, and so for spill_loads
stack            bytes per thread; on AMD, scratch
static_shared    bytes per block, without what the system reserves; on AMD, LDS
constants        bytes in the kernel's own constant banks, which hold its parameters
barriers         named barriers per block
threads          the block size that the kernel states, as its launch bound or its workgroup size
size             bytes of code

AMD adds sgprs, allocated_vgprs, wave_size and cu_mode. SPIR-V adds instructions, bindings and spec_constants.
"""
