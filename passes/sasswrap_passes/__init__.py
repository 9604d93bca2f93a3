"""The built-in passes. A row is an entry point in all but the slow scan, and is imported only when named."""

PASSES = {
    "budget": "sasswrap_passes.sass.budget:Budget",
    "command": "sasswrap_passes.generic.command:Command",
    "ffma-deftz": "sasswrap_passes.sass.ffma_deftz:FfmaDeftz",
    "ffma-interleave": "sasswrap_passes.sass.ffma_interleave:FfmaInterleave",
    "max-registers": "sasswrap_passes.ptx.max_registers:MaxRegisters",
    "natural-yield": "sasswrap_passes.sass.natural_yield:NaturalYield",
    "patch": "sasswrap_passes.sass.patch:Patch",
}
