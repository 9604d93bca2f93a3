"""The adapter for slangc."""

from __future__ import annotations

import os

from sasswrap.compilers import options
from sasswrap.compilers.shaders.planner import ShaderCompiler

_FLAGS = """
-o= -I= -D= -depfile= -reflection-json= -target= -entry= -stage= -profile= -lang= -std= -module-name= -specialize=
-capability= -conformance= -r= -spirv-core-grammar= -source-embed-style= -source-embed-name= -source-embed-language=
-warnings-as-errors= -warnings-disable= -fp-mode,-floating-point-mode= -line-directive-mode= -diagnostic-color=
-file-system= -pass-through= -separate-debug-info-output= -coverage-manifest-output=
-E,-output-preprocessor -h,-help,--help -no-codegen,-skip-codegen,-dump-module,-get-module-info
"""
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++")


class Slangc(ShaderCompiler):
    table = options.Table(_FLAGS, joined="-I -D")
    version_flag, version_pattern = "-v", r"(\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.scan(args)
        named = [path for path in self.values("-o") if path != "-"]
        embeds = self.last("-source-embed-style") not in (None, "none")
        self._written = {path: f"{path}.h" if embeds and not path.endswith(_HEADERS) else path for path in named}
        reflection = self.values("-reflection-json")[-1:]
        self.prints_code = "-" in self.values("-o") or len(named) < max(1, len(self.values("-target")))
        self.depfiles = self.values("-depfile")[-1:]
        products = {path: self.inputs for path in (*self._written.values(), *reflection) if path != "-"}
        self.names_outputs = embeds or not all(path.endswith(".spv") for path in named)
        self.may_skip_outputs = self.has("-no-codegen")
        self.settle(self.inputs, products, self.has("-E", "-h"))

    def redirected(self, places: dict[str, str]) -> list[str] | None:
        if len(self.values("-depfile")) > 1:
            return None
        words = []
        for option in self.options:
            place = places.get(self._written.get(option.value or "", option.value) or "-")
            if place and option.name in ("-o", "-depfile", "-reflection-json"):
                words += [option.name, os.path.join(os.path.dirname(place), os.path.basename(option.value or ""))]
            else:
                words += option.words
        return words
