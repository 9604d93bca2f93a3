"""The adapter for ptxas: one command, from PTX to a cubin."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sasswrap import files
from sasswrap.compilers import locate, options
from sasswrap.compilers.invocation import Invocation
from sasswrap.graph.actions import Command, Deliver, Portable
from sasswrap.graph.device_code import Assembling, Handover, Unit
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
_RECORD_SOURCES = ("-g", "--device-debug", "-lineinfo", "--generate-line-info")


class Ptxas(Invocation):
    table = options.Table(_FLAGS, joined="-O -m")

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.options, self.option_files = options.scan(args, self.table.match)
        self.inputs = self.values(options.INPUT)
        # The value of a flag that the table lacks looks like an input, but names no file.
        self._files = [path for path in self.inputs if os.path.exists(path)]
        self.sources = self._files or self.inputs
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

    def feed(self, tool: str | None, path: str, edited: str, source: str, arch: str | None) -> Handover:
        """PTX on its way to a ptxas with these flags."""
        others = (o for o in self.options if o.name not in ("-o", "-arch") and not self._names_code(o))
        limit = self.last("-maxrregcount") or ""
        return Handover(
            inputs=(path,),
            outputs=(edited,),
            kind="ptx",
            source=source,
            arch=arch,
            max_registers=int(limit) if limit.isdecimal() else None,
            toolchain=tool,
            llvm_options=tuple(word for option in others for word in option.words),
        )

    def _names_code(self, option: options.Option) -> bool:
        """A temporary file of nvcc's is not there yet, and only its ending tells it from the value of a flag."""
        value = option.value or ""
        return option.name == "-ias" or (
            option.name == options.INPUT and (value in self._files or value[-4:] == ".ptx")
        )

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
        arch, env = self.last("-arch"), locate.variables_for(tool)
        feeds = [self.feed(tool, path, new, source, arch) for path, new in edited.items()]
        if self.has("-ias") or "-" in self.inputs or any(map(os.path.exists, set(self.sources) - set(texts))):
            feeds.append(_TextInNoFile(kind="ptx", source=source, arch=arch))
        assemble = _Assemble(
            name="ptxas",
            argv=argv,
            env=env,
            inputs=tuple(texts),
            outputs=(cubin,),
            anonymous=(*texts, cubin),  # A JIT compiler gives both new names each time.
            substitutes=tuple(edited.items()),
        )
        first = assembling(feeds, env)
        return Graph(
            (
                *feeds,
                assemble,
                Handover(inputs=(cubin,), outputs=(cubin,), kind="cubin", source=source, assembled_by=first),
                Unit(inputs=(cubin,), outputs=(cubin,), source=source),
                Deliver(inputs=(cubin,), outputs=(output,), stream=None),
            )
        )


class _Assemble(Command):
    def portable(self) -> Portable | None:
        return None if "-" in self.argv else portable(self.argv, [word.rpartition("=")[2] for word in self.argv])


@dataclass(frozen=True, kw_only=True)
class _TextInNoFile(Handover):
    def obstacle(self) -> str:
        return "its PTX is in no plain file. Put it in one"


def assembling(feeds: Sequence[Handover], env: tuple[tuple[str, str], ...]) -> Assembling | None:
    """The run of ptxas that reads these, if they are one plain file."""
    if len(feeds) != 1 or not (feed := feeds[0]).toolchain:
        return None
    (ptx,), (edited,) = feed.inputs, feed.outputs
    return Assembling(
        program=feed.toolchain, arch=feed.arch, flags=feed.llvm_options, env=env, ptx=ptx, edited_ptx=edited
    )


def portable(argv: Sequence[str], named: Sequence[str]) -> Portable:
    """With debug info, ptxas records the time of each source."""
    flag = next((word for word in argv if word in _RECORD_SOURCES), None)
    return Portable(tuple(named), obstacle=("file_time", flag) if flag else None)
