"""The adapter for ptxas: one step, from PTX to a cubin."""

from __future__ import annotations

import os

from sasswrap import files
from sasswrap.compilers import locate, options
from sasswrap.compilers.invocation import Invocation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from sasswrap.plan.model import Plan
    from sasswrap.plan.recipe import Ask

_FLAGS = """
-o,--output-file= -arch,--gpu-name= -c,--compile-only -g,--device-debug -lineinfo,--generate-line-info
-O,--opt-level= -m,--machine= -e,--entry= -v,--verbose -optf,--options-file= -ias,--input-as-string=
-h,--help -V,--version -arch-ls,--list-arch -version-ls,--list-version -Ofc,--Ofast-compile=
-allow-expensive-optimizations,--allow-expensive-optimizations= -apply-controls,--apply-controls=
-dlcm,--def-load-cache= -dscm,--def-store-cache= -flcm,--force-load-cache= -fscm,--force-store-cache=
-func-maxrregcount,--device-function-maxrregcount= -maxrregcount,--maxrregcount= -fmad,--fmad=
-device-stack-protector,--device-stack-protector= -enable-func-clone-sc,--enable-func-clone-sc=
-maxntid,--maxntid= -minnctapersm,--minnctapersm= -pic,--position-independent-code= -sanitize,--sanitize=
-regUsageLevel,--register-usage-level= -split-compile,--split-compile= -make-errors-visible-at-exit
"""


class PtxasInvocation(Invocation):
    table = options.Table(_FLAGS, joined="-O -m")
    variables = ("PTX", "CUDA", "NV", "_NV", "__NV", "OCG")

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.options, self.option_files = options.scan(args, self.table.match)
        self.inputs = self.values(options.INPUT)
        # The value of a flag that the table lacks looks like an input, but names no file.
        self.sources = [path for path in self.inputs if os.path.exists(path)] or self.inputs
        self.device_sources = self.sources[:1] or ["-"]
        self.products = {self.last("-o") or "elf.o": self.device_sources}
        self.is_query = not args or self.has("-h", "-V", "-arch-ls", "-version-ls")

    def answer(self, tool: str, passes: Callable[[], str | None]) -> int | None:
        """Triton keys its own cache on all of `--version`. Parsers look for capitals, so the line has none."""
        if not self.has("-V") or not (digest := passes()):
            return None
        import subprocess

        status = subprocess.call(self.command(tool), env=locate.environment_for(tool))
        if status == 0:
            files.emit(1, f"sasswrap passes {digest}\n".encode())
        return status

    def plan(self, tool: str, scratch: str, more_dependencies: list[str], ask: Ask) -> Plan:
        from sasswrap.compilers import ptx_reads
        from sasswrap.plan.model import Feed, Link, Plan, Site, Step, Unit, diversion, substitution
        from sasswrap.plan.recipe import Reads, Recipe

        step, (output,), (source,) = Step(self.command(tool), name="ptxas"), self.products, self.device_sources
        written, patched = [output], dict[str, str]()

        def rewrite_command() -> None:
            def words(option: options.Option) -> list[str]:
                if option.name == "-o" and written[0] != output:  # Each is kept, as ptxas warns when there are two.
                    return ["-o", f"{written[0]}{'' if option.value == output else '.unused'}"]
                return (
                    [patched.get(word, word) for word in option.words] if option.name == options.INPUT else option.words
                )

            named = [] if self.has("-o") or written[0] == output else ["-o", written[0]]
            step.work = [tool, *(word for option in self.options for word in words(option)), *named]

        def divert() -> str:
            written[0] = diversion(output, scratch)
            rewrite_command()
            return written[0]

        def feed(number: int, path: str | None) -> Feed:
            def substitute(data: bytes) -> None:
                patched[path or ""] = substitution(path or "", scratch, str(number), data)
                rewrite_command()

            limit = ptx_reads.max_registers([word for option in self.options for word in option.words])
            return Feed(step, path, substitute, source, self.last("-arch"), limit)

        def attach(note: bytes) -> str:
            files.write(output, files.read(output) + note)
            return output

        def recipe() -> Recipe:
            named = [option.value or option.name.partition("=")[2] for option in self.options if option.name != "-o"]
            inputs = [*filter(os.path.isfile, named), *patched.values()]
            return Recipe(
                [tool, *(word for option in self.options for word in option.words)],
                inputs,
                written,
                reads=lambda _: Reads(programs=[tool], dated=ptx_reads.dated(inputs, written)),
                anonymous=[*patched.values(), source, output],  # A JIT compiler gives both new names each time.
            )

        step.recipe = recipe
        readable = [path if os.path.isfile(path) else None for path in self.sources if os.path.exists(path)]
        return Plan(
            [step],
            locate.environment_for(tool),
            sites=[Site(step, output, divert, source)],
            feeds=[feed(*pair) for pair in enumerate([*readable, *[None] * (self.has("-ias") or "-" in self.inputs)])],
            units=[Unit(step, source, [], False, Link.ELSEWHERE, set, attach)],
        )
