"""The built-in passes. A row is an entry point in all but the slow scan, and is imported only when named."""

PASSES = {
    "amd-attributes": "sasswrap_passes.llvm.amd_attributes:AmdAttributes",
    "break-flags": "sasswrap_passes.shader.break_flags:BreakFlags",
    "break_flags": "sasswrap_passes.shader.break_flags:BreakFlags",
    "budget": "sasswrap_passes.generic.budget:Budget",
    "cache-hints": "sasswrap_passes.ptx.cache_hints:CacheHints",
    "command": "sasswrap_passes.generic.command:Command",
    "ffma-deftz": "sasswrap_passes.sass.ffma_deftz:FfmaDeftz",
    "ffma-interleave": "sasswrap_passes.sass.ffma_interleave:FfmaInterleave",
    "late-inline": "sasswrap_passes.llvm.late_inline:LateInline",
    "launch-bounds": "sasswrap_passes.ptx.launch_bounds:LaunchBounds",
    "llvm-pipeline": "sasswrap_passes.llvm.pipeline:LlvmPipeline",
    "max-registers": "sasswrap_passes.ptx.max_registers:MaxRegisters",
    "natural-yield": "sasswrap_passes.sass.natural_yield:NaturalYield",
    "patch": "sasswrap_passes.sass.patch:Patch",
    "promote": "sasswrap_passes.shader.promote:Promote",
    "scalar-to-uniform": "sasswrap_passes.sass.scalar_to_uniform:ScalarToUniform",
    "simplify": "sasswrap_passes.shader.simplify:Simplify",
    "specialise": "sasswrap_passes.shader.specialise:Specialise",
    "spirv-opt": "sasswrap_passes.spirv.optimiser:SpirvOpt",
    "structurize": "sasswrap_passes.shader.structurize:Structurize",
}
