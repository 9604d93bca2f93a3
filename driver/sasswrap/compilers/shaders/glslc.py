"""The adapter for glslc."""

from __future__ import annotations

import os

from sasswrap.compilers import options
from sasswrap.compilers.shaders.planner import ShaderCompiler

_FLAGS = "-o= -I= -D -x= -MF= -MT= -flimit-file= -c -S -E -M,-MM -MD -g -h,--help --version --show-limits"
_ANY_TARGET = "<sasswrap:target>"
_KEPT_ENDINGS = (".vert", ".frag", ".tesc", ".tese", ".geom", ".comp")


class Glslc(ShaderCompiler):
    table = options.Table(_FLAGS, joined="-o -I -D -x")
    version_pattern = r"shaderc v?(\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.scan(args)
        named, apart = self.last("-o"), self.has("-c", "-S")
        self._targets = [self._default_name(source) if named is None else named for source in self.inputs]
        outputs = self._targets if apart or named is not None else ["a.spv"]
        products = {output: [source] for output, source in zip(outputs, self.inputs, strict=False) if output != "-"}
        self.prints_code = named == "-"
        if self.has("-MD") and (depfile := self.last("-MF")) != "-":
            self.depfiles = [depfile] if depfile else list(dict.fromkeys(f"{name}.d" for name in self._targets))
        self.settle(self.inputs, products, self.has("-E", "-M", "-h", "--version", "--show-limits"))

    def _default_name(self, source: str) -> str:
        name = os.path.basename(source)
        stem = name if name.endswith(_KEPT_ENDINGS) or "." not in name else name.rpartition(".")[0]
        return stem + (".spvasm" if self.has("-S") else ".spv")

    def redirected(self, places: dict[str, str]) -> list[str] | None:
        if len(self.inputs) > 1:
            return None
        outputs, depfiles = ([places[path] for path in paths] for paths in (self.products, self.depfiles))
        targets = [_ANY_TARGET] if depfiles else self._depfile_target() if self.has("-MD") else []
        return self.with_values({"-o": outputs, "-MF": depfiles, "-MT": targets})

    def _depfile_target(self) -> list[str]:
        return self.values("-MT")[-1:] or self._targets

    def depfile_targets(self, places: dict[str, str]) -> dict[str, str]:
        return {_ANY_TARGET: self._depfile_target()[0]}
