"""The adapter for slangc."""

from __future__ import annotations

import os

from sasswrap.compilers import options
from sasswrap.compilers.shaders.command import ShaderInvocation

_FLAGS = """
-o= -I= -D= -depfile= -reflection-json= -target= -entry= -stage= -profile= -lang= -std= -module-name= -specialize=
-capability= -conformance= -r= -spirv-core-grammar= -source-embed-style= -source-embed-name= -source-embed-language=
-warnings-as-errors= -warnings-disable= -fp-mode,-floating-point-mode= -line-directive-mode= -diagnostic-color=
-file-system= -pass-through= -separate-debug-info-output= -coverage-manifest-output=
-E,-output-preprocessor -h,-help,--help -no-codegen,-skip-codegen,-dump-module,-get-module-info
"""
_HEADERS = (".h", ".hh", ".hpp", ".hxx", ".h++")
_UNCACHEABLE = {
    "side_outputs": ("-dump-", "-separate-debug", "-trace-", "-coverage", "-save-", "-doc", "-extract", "-obfuscate"),
    "hidden_inputs": ("-X", "-pass-through", "-load-", "-repro-", "-default-downstream", "-emit-cpu"),
    "verbose": ("-report-downstream-time", "-report-perf", "-report-detailed-perf"),
}
# The others go through compilers that it finds by itself.
_OWN_TARGETS = """
spirv spv spirv-asm spirv-assembly spv-asm hlsl fx glsl vert frag geom tesc tese comp wgsl metal c cpp c++ cxx h hpp
cuda cu cuh dxil dxil-asm dxil-assembly slang-module slang-lib zip torch torch-binding host-cpp
"""
_IMPORT = rb'\b(?:import|__import|__include|implementing)\s+(?:"([^"\n]+)"|([\w.\s]+?)\s*;)'


class SlangcInvocation(ShaderInvocation):
    table = options.Table(_FLAGS, joined="-I -D")
    plugins = ("libslang", "libdxcompiler", "libdxil")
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
        names = [option.name for option in self.options]
        targets = self.values("-target") or [path.rpartition(".")[2] for path in named]
        if any(name.endswith("-path") for name in names) or not set(targets) <= set(_OWN_TARGETS.split()):
            self.uncacheable = "hidden_inputs"
        for reason, starts in _UNCACHEABLE.items():
            if any(name.startswith(starts) for name in names):
                self.uncacheable = reason
        self.may_skip_outputs = self.has("-no-codegen")
        self.settle(self.inputs, products, self.has("-E", "-h"))

    def redirected(self, places: dict[str, str]) -> list[str] | None:
        if self.uncacheable == "side_outputs" or len(self.values("-depfile")) > 1:  # They are named after the output.
            return None
        words = ["-depfile", places[""]] if not self.depfiles else []
        for option in self.options:
            place = places.get(self._written.get(option.value or "", option.value) or "-")
            if place and option.name in ("-o", "-depfile", "-reflection-json"):
                words += [option.name, os.path.join(os.path.dirname(place), os.path.basename(option.value or ""))]
            else:
                words += option.words
        return words

    def asked_for(self, text: bytes) -> list[str]:
        import re

        names = []
        for quoted, dotted in re.findall(_IMPORT, text):
            name = os.fsdecode(quoted.removesuffix(b".slang") or b"".join(dotted.split()).replace(b".", b"/"))
            stems = {name, name.replace("_", "-")}
            names += [
                stem + ending for stem in sorted(stems) for ending in ("", ".slang", ".slang-module", ".slang.md")
            ]
        return names

    def confirm_reads(self, depfile: bytes, found: list[str]) -> bool:
        """A macro can spell an import, and a compiled module can have imports of its own."""
        from sasswrap.compilers.depfile import prerequisites

        known = {os.path.realpath(path) for path in (*found, "<stdin>")}
        return bool(depfile) and known.issuperset(map(os.path.realpath, prerequisites(depfile)))
