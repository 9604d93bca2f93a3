"""The built-in passes. A row is an entry point in all but the slow scan, and is imported only when named."""

PASSES = {
    "budget": "sasswrap_passes.sass.budget:Budget",
    "command": "sasswrap_passes.generic.command:Command",
    "natural-yield": "sasswrap_passes.sass.natural_yield:NaturalYield",
}
