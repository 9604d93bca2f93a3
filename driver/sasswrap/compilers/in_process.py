"""The options of NVRTC and nvJitLink, which compile inside a program and write no files."""

from __future__ import annotations

from collections.abc import Callable

from sasswrap.compilers import options
from sasswrap.compilers.invocation import Invocation
from sasswrap.compilers.options import Option
from sasswrap.graph.model import Ask

_NVRTC_FLAGS = """
-arch,--gpu-architecture= -dc,--device-c -dw,--device-w -rdc,--relocatable-device-code= -dlto,--dlink-time-opt
-G,--device-debug -lineinfo,--generate-line-info -dopt,--dopt= -Ofc,--Ofast-compile= -Xptxas,--ptxas-options=
-maxrregcount,--maxrregcount= -fmad,--fmad= -ftz,--ftz= -prec-div,--prec-div= -prec-sqrt,--prec-sqrt=
-use_fast_math,--use_fast_math -optix-ir,--optix-ir -split-compile,--split-compile= -std,--std=
-device-stack-protector,--device-stack-protector= -D,--define-macro= -U,--undefine-macro= -I,--include-path=
-include,--pre-include= -w,--disable-warnings -ewp,--extensible-whole-program -restrict,--restrict
"""
_DEBUG = ("-g", "--dont-merge-basicblocks", "--return-at-end")
_SAME_IN_PTXAS = ("-maxrregcount", "-fmad", "-Ofc", "-split-compile", "-device-stack-protector")


class InProcess(Invocation):
    """`product` stands for the code in records, and `ask_version` gives the library's release."""

    is_in_memory = True

    def __init__(self, args: list[str], sources: list[str], product: str, ask_version: Callable[[], str]) -> None:
        super().__init__(args)
        self.sources = self.device_sources = sources
        self.products, self._ask_version = {product: sources}, ask_version
        words = [word.strip() for word in reversed(args)]
        while words:
            word = words.pop()
            option = self.table.match(word, words[-1] if words else None) or Option(word, None, [word], known=False)
            self.options.append(option)
            del words[len(words) + 1 - len(option.words) :]

    @property
    def arch(self) -> str:
        return (self.last("-arch") or "").replace("compute_", "sm_").replace("lto_", "sm_")

    def version(self, tool: str, ask: Ask) -> str:
        return self._ask_version()

    def ptxas_flags(self) -> tuple[str, ...]:
        """What the library tells its ptxas, but for the chip."""
        flags = [f"{name}={value}" for name in _SAME_IN_PTXAS if (value := self.last(name))]
        return (*flags, *self.values("-Xptxas"))


class NvrtcOptions(InProcess):
    table = options.Table(_NVRTC_FLAGS, joined="-D -U -I")

    @property
    def is_relocatable(self) -> bool:
        modes = [option for option in self.options if option.name in ("-dc", "-dw", "-rdc")]
        return bool(modes) and (modes[-1].name == "-dc" or modes[-1].value == "true")

    def ptxas_flags(self) -> tuple[str, ...]:
        flags, is_debug = list(super().ptxas_flags()), self.has("-G") and not self.has("-dopt")
        if is_debug:
            flags = [*_DEBUG, *(flag for flag in flags if not flag.startswith("-Ofc"))]
        has_lines = self.has("-lineinfo") or (self.has("-G") and not is_debug)
        return (*["-c"] * self.is_relocatable, *["-lineinfo"] * has_lines, *flags)


class NvJitLinkOptions(InProcess):
    table = options.Table("-arch= -maxrregcount= -Xptxas= -Ofc= -O=", joined="-O")
    runtime_libraries = ("libcudadevrt.a",)

    def __init__(self, args: list[str], product: str, ask_version: Callable[[], str]) -> None:
        super().__init__(args, [], product, ask_version)
        self.links = True
