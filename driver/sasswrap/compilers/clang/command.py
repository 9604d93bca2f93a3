"""Reads a command line of clang or hipcc."""

from __future__ import annotations

import os
import re
import shlex

from sasswrap.compilers import options
from sasswrap.compilers.invocation import Invocation
from sasswrap.compilers.options import INPUT, Option

_FLAGS = """
-o,--output= -x,--language= -D,--define-macro= -U,--undefine-macro= -I,--include-directory= -L= -l= -B= -T= -u= -z= -e=
-MF= -MT= -MQ= -MJ= -include,--include= -imacros= -isystem= -iquote= -idirafter= -isysroot= -iprefix= -iwithprefix=
-iwithprefixbefore= -include-pch= -ivfsoverlay= -cxx-isystem= --sysroot= --config= --param= -target,--target=
-Xclang= -Xlinker= -Xassembler= -Xpreprocessor= -Xarch_device= -Xarch_host= -Xoffload-linker= -Xcuda-ptxas= -mllvm=
-Xcompiler= -resource-dir= -serialize-diagnostics,--serialize-diagnostics= -rpath= -dumpdir= -working-directory=
--offload-arch,--amdgpu-target,--cuda-gpu-arch= -c,--compile -S,--assemble -MD,-MMD,--write-dependencies
--genco,--cuda-device-only,--offload-device-only -v,--verbose -fgpu-rdc,-fcuda-rdc --hip-link
--offload-link --offload-new-driver -fopenmp -fopenmp-targets,--offload-targets= --cuda-path= --ptxas-path=
-foffload-via-llvm -Xcuda-fatbinary= -Xopenmp-target= -Xoffload-compiler=
-E,--preprocess -### -M,-MM,-fsyntax-only,--version,--help,-help,-dumpversion,-dumpmachine,-fdriver-only
--short-version,--cxxflags,--ldflags,-ccc-print-phases,-ccc-print-bindings
"""
_JOINED = "-o -x -D -U -I -L -l -B -MF -MT -MQ -isystem -iquote -idirafter"
_HOST_ONLY = (".c", ".i", ".ii", ".s", ".S", ".ll", ".bc")
_CXX = (".cpp", ".cc", ".cxx", ".c++", ".C", ".cp")
_DEVICE = (".hip", ".hipi", ".cu", ".cuh", ".cui")
_NAMES_A_GPU = re.compile(r"^--?(target|fopenmp-targets).*(amdgcn|nvptx|spir)|^--offload-arch")
_CMAKE_PROBE = re.compile(r"CMake(HIP|CUDA|CXX|C)Compiler(Id|ABI)\.")


class ClangInvocation(Invocation):
    table = options.Table(_FLAGS, joined=_JOINED)
    kinds: tuple[str, ...] = ("llvm", "amdgpu", "cubin", "ptx")
    version_pattern = r"(?:HIP version:|clang version) (\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        words = options.with_response_files([*self._appended(), *args], _split, self.option_files)
        self.options, _ = options.scan(words, self._match)
        self.inputs, language = self.values(INPUT), "none"
        for option in self.options:
            if option.name == "-x":
                language = option.value or ""
            elif option.name == INPUT and (path := option.words[0]):
                self.sources += [path] * (language != "none" or path.endswith(_HOST_ONLY + _CXX + _DEVICE))
                self.device_sources += [path] * self._has_device_code(path, language)
        self.links = not self.has("-c", "-S", "--genco")
        self.is_host_compile = not self._is_ours()
        if self.is_host_compile and any(_NAMES_A_GPU.search(" ".join(option.words)) for option in self.options):
            self.device_sources = self.sources
        self._name_outputs()
        names = [option.name for option in self.options]
        self.is_query = (
            self.has("-E", "-###", "-M", "--short-version")
            or any(name.startswith(("-print-", "--print-")) for name in names)
            or not (self.inputs or self.has("-l"))
            or any(_CMAKE_PROBE.match(os.path.basename(source)) for source in self.sources)
        )
        self.uncacheable = self._why_uncacheable()

    def _appended(self) -> list[str]:
        return []

    def _has_device_code(self, path: str, language: str) -> bool:
        if self._offloads_openmp():
            return language.startswith(("c", "hip")) or (language == "none" and path.endswith((".c", *_CXX, *_DEVICE)))
        endings = _DEVICE + _CXX * self.has("--hipstdpar")
        return language.startswith(("hip", "cu")) or (language == "none" and path.endswith(endings))

    def _offloads_openmp(self) -> bool:
        return self.has("-fopenmp") and self.has("--offload-arch", "-fopenmp-targets")

    def _is_ours(self) -> bool:
        links_device_code = self.has(
            "-fgpu-rdc", "--hip-link", "--offload-link", "--offload-new-driver", "-foffload-via-llvm"
        )
        return bool(self.device_sources) or (self.links and (links_device_code or self._offloads_openmp()))

    def _match(self, word: str, following: str | None) -> Option | None:
        if word.startswith(("-obj", "-offload", "-openmp")):
            return None
        return self.table.match(word, following)

    def _name_outputs(self) -> None:
        named = self.last("-o")
        stems = {source: os.path.splitext(os.path.basename(source))[0] for source in self.sources}
        if named or self.links:
            self.products = {named or "a.out": self.sources}
        elif not self.has("--genco"):  # Those names differ from version to version.
            self.products = {stem + (".s" if self.has("-S") else ".o"): [source] for source, stem in stems.items()}
        if self.has("-MD") and self.sources:
            default = [os.path.splitext(named)[0]] if named else stems.values()
            self.depfiles = self.values("-MF")[-1:] or list(dict.fromkeys(f"{stem}.d" for stem in default))
        if "-" in self.outputs:
            self.products, self.depfiles = {}, []

    def _why_uncacheable(self) -> str | None:
        if self.has("-v"):
            return "verbose"
        if self.links:
            return "link"
        is_native = any(option.words[-1].endswith("=native") for option in self.options)
        return "this_machine" if is_native else None

    def link_inputs(self) -> list[str]:
        named = [path for path in self.inputs if path not in self.sources]
        named += [f"{folder}/lib{name}.a" for name in self.values("-l") for folder in self.values("-L")]
        return list(filter(os.path.isfile, named))


class HipccInvocation(ClangInvocation):
    def _appended(self) -> list[str]:
        return _split(os.environ.get("HIPCC_COMPILE_FLAGS_APPEND", ""))

    def _has_device_code(self, path: str, language: str) -> bool:
        return super()._has_device_code(path, language) or (language == "none" and path.endswith(_CXX))

    def _is_ours(self) -> bool:
        return True

    def _why_uncacheable(self) -> str | None:
        if os.environ.get("HIPCC_VERBOSE", "0") not in ("", "0"):
            return "verbose"
        asks_the_gpus = self.device_sources and not (self.has("--offload-arch") or "HCC_AMDGPU_TARGET" in os.environ)
        return super()._why_uncacheable() or ("this_machine" if asks_the_gpus else None)


def _split(text: str) -> list[str]:
    if not any(mark in text for mark in "'\"\\"):
        return text.split()
    try:
        return shlex.split(text)
    except ValueError:
        return text.split()
