"""The shader passes on SPIR-V."""
