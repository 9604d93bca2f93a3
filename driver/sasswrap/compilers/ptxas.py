"""The adapter for ptxas: one command, from PTX to a cubin."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sasswrap import files
from sasswrap.compilers import locate, options
from sasswrap.compilers.invocation import Invocation
from sasswrap.graph.actions import Action, Command, Deliver
from sasswrap.graph.device_code import Handover, Unit
from sasswrap.graph.model import Ask, Graph, Unfamiliar, can_write, diverted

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


class Ptxas(Invocation):
    table = options.Table(_FLAGS, joined="-O -m")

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

    def graph(self, tool: str, scratch: str, ask: Ask) -> Graph:
        (output,), (source,) = self.products, self.device_sources
        if not can_write(output):
            raise Unfamiliar
        cubin, given = diverted(output, scratch, "output"), []
        for option in self.options:  # Each -o is kept, as ptxas warns when there are two.
            given += ["-o", cubin + ".unused" * (option.value != output)] if option.name == "-o" else option.words
        argv = (tool, *given, *([] if self.has("-o") else ["-o", cubin]))
        texts = list(filter(os.path.isfile, self.sources))
        edited = {path: diverted(path, scratch, f"edited-{number}") for number, path in enumerate(texts)}
        arch, limit = self.last("-arch"), max_registers(argv)
        actions: list[Action] = [
            Handover(inputs=(path,), outputs=(new,), kind="ptx", source=source, arch=arch, max_registers=limit)
            for path, new in edited.items()
        ]
        if self.has("-ias") or "-" in self.inputs or any(map(os.path.exists, set(self.sources) - set(texts))):
            actions.append(_TextInNoFile(kind="ptx", source=source, arch=arch))
        assemble = Command(
            name="ptxas",
            argv=argv,
            env=locate.variables_for(tool),
            inputs=tuple(texts),
            outputs=(cubin,),
            anonymous=(*texts, cubin),  # A JIT compiler gives both new names each time.
            substitutes=tuple(edited.items()),
        )
        return Graph(
            (
                *actions,
                assemble,
                Handover(inputs=(cubin,), outputs=(cubin,), kind="cubin", source=source, assembled_by=assemble),
                Unit(inputs=(cubin,), outputs=(cubin,), source=source),
                Deliver(inputs=(cubin,), outputs=(output,), stream=None),
            )
        )


@dataclass(frozen=True, kw_only=True)
class _TextInNoFile(Handover):
    def obstacle(self) -> str:
        return "its PTX is in no plain file. Put it in one"


def max_registers(words: Sequence[str]) -> int | None:
    """The -maxrregcount on a command line of ptxas."""
    found = re.findall(r"\0--?maxrregcount[=\0](\d+)", "\0".join(["", *words]))
    return int(found[-1]) if found else None
