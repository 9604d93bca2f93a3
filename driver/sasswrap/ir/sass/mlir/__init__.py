"""SASS as MLIR text in the generic syntax, and back. docs/sass.md describes it."""
