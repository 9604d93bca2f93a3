"""Any other program in the launcher form: a host compiler, or a script that may call a GPU compiler."""

from __future__ import annotations

import os

from sasswrap.compilers.clang.command import ClangInvocation


class OtherProgram(ClangInvocation):
    """Its command line is read as gcc's. That only tells where to look for a config: its outputs are seen."""

    kinds = ("cubin", "ptx", "llvm", "amdgpu", "spirv")
    version_pattern = r"(\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        finished = (".o", ".obj", ".a", ".so", ".lo", ".os")
        self.sources = self.sources or [p for p in self.inputs if os.path.isfile(p) and not p.endswith(finished)]
        self.is_host_compile = True
        if not self.inputs:  # A script may know by itself what to compile.
            self.is_query = self.has("-E", "-###", "-M") or any("-print-" in option.name for option in self.options)
        self.device_sources = []
        self.products = {path: sources or self.sources for path, sources in self.products.items()}
