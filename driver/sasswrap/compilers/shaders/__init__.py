"""The adapters for the compilers that make SPIR-V. Each compile is one command."""
