"""The adapter for glslang, which is also called glslangValidator."""

from __future__ import annotations

from sasswrap.compilers import options
from sasswrap.compilers.options import Option
from sasswrap.compilers.shaders.command import STAGES
from sasswrap.compilers.shaders.planner import ShaderCompiler

_FLAGS = """
-o= -S= -I -D -U -e,--entry-point= --d,--define-macro= --u,--undef-macro= --p,--preamble-text= --depfile=
--vn,--variable-name= --sep,--source-entrypoint= --client= --target-env= --glsl-version= --uniform-base=
--stdin -H -h,--help
"""
_SAME = {"--d": "-D", "--u": "-U"}


class Glslang(ShaderCompiler):
    table = options.Table(_FLAGS, joined="-I -D -U")
    version_pattern = r"Glslang Version: (?:\d+:)?(\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.scan(args)
        sources = ["-"] if self.has("--stdin") else [path for path in self.inputs if not path.endswith(".conf")]
        stages: dict[str, list[str]] = {}
        for source in sources:
            ending = source.removesuffix(".glsl").removesuffix(".hlsl").rpartition(".")[2]
            stages.setdefault(self.last("-S") or ending, []).append(source)
        # With -o, each stage overwrites the one before it.
        products = {
            self.last("-o") or f"{stage}.spv": stages[stage] for stage in sorted(stages, key=" ".join(STAGES).find)
        }
        self.depfiles = self.values("--depfile")[-1:]
        makes_code = self.has("-H", "--client", "--target-env") or any(o.name[:2] in ("-V", "-G") for o in self.options)
        self.settle(sources, products, not makes_code or self.has("-h"))

    def match(self, word: str, following: str | None) -> Option:
        """Long options are the same in any case."""
        option = super().match(word.lower() if word.startswith("--") else word, following)
        option.name, option.words[0] = _SAME.get(option.name, option.name), word
        return option

    def redirected(self, places: dict[str, str]) -> list[str] | None:
        if len(self.products) > 1:
            return None
        outputs, depfiles = ([places[path] for path in paths] for paths in (self.products, self.depfiles))
        return self.with_values({"-o": outputs, "--depfile": depfiles})
