"""Reads an nvcc command line: what it compiles, and what it will write."""

from __future__ import annotations

import os

from sasswrap.compilers import options
from sasswrap.compilers.invocation import Invocation
from sasswrap.compilers.nvcc import flags, gcc_flags
from sasswrap.compilers.nvcc.units import libraries

_PROBES = ("CMakeCUDACompilerId.cu", "CMakeCUDACompilerABI.cu", "__cmake_determine_cuda")
_PROBE_FOLDERS = ("/CMakeFiles/CMakeScratch/", "/CMakeFiles/CMakeTmp/", "/meson-private/")
_FORWARDING = ("-Xcompiler", "-Xptxas", "-Xnvlink", "-Xfatbin", "-Xcicc", "-Xcudafe")


class NvccInvocation(Invocation):
    table = flags.TABLE
    runtime_libraries = ("libcudadevrt.a",)

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.own_options, self.option_files = options.scan(args, gcc_flags.match)
        """Those on the command line, as opposed to the environment."""
        self.options = [*self._from("NVCC_PREPEND_FLAGS"), *self.own_options, *self._from("NVCC_APPEND_FLAGS")]
        self.inputs = self.values(options.INPUT)
        language = self.last("-x")
        self.device_sources = [path for path in self.inputs if _has_device_code(path, language)]
        self.sources = [
            path for path in self.inputs if language or path.endswith(flags.HOST_ENDINGS) or path in self.device_sources
        ]
        self.mode = next((mode for mode in flags.COMPILE_MODES if self.has(mode)), None)
        self.links = self.mode is None or self.has("-dlink")
        self.runs_its_output = self.has("-run")
        self.foreign_form = flags.OWN_FORMS.get(self.mode or "")
        self.products = self._products()
        if self.has("-MD", "-MMD"):
            self.depfiles = list(dict.fromkeys(map(self.depfile_of, self.sources)))
        self.is_query = (
            self.has(*flags.QUERIES)
            or (not self.device_sources and any(option.name.startswith(gcc_flags.QUERIES) for option in self.options))
            or not (self.inputs or self.has("-l"))
            or any(map(_is_probe, self.inputs))
        )
        self.uncacheable = self._why_uncacheable()

    def _from(self, variable: str) -> list[options.Option]:
        found, opened = options.scan(options.split(os.environ.get(variable, "")), gcc_flags.match)
        self.option_files += opened
        return found

    def _in_output_folder(self, name: str) -> str:
        folder = self.last("-odir")
        return f"{folder}/{name}" if folder else name

    def _products(self) -> dict[str, list[str]]:
        if output := self.last("-o"):
            return {output: self.sources}
        ending = flags.COMPILE_MODES.get(self.mode or "", ".o")
        if self.links:
            name = f"a_dlink{ending}" if self.has("-dlink") else "a.a" if self.has("-lib") else "a.out"
            return {self._in_output_folder(name): self.sources}
        base = os.path.basename if self.mode == "-cuda" else _stem
        return {self._in_output_folder(base(source) + ending): [source] for source in self.sources}

    def depfile_of(self, source: str) -> str:
        output = self.last("-o")
        return (
            self.last("-MF")
            or (os.path.splitext(output)[0] if output else self._in_output_folder(_stem(source))) + ".d"
        )

    def dependency_target(self, source: str) -> str:
        """nvcc puts -odir in front of any target, even of one that it does not write there."""
        quoted = (self.last("-MQ") or "").replace("$", "$$").replace(" ", "\\ ").replace("#", "\\#")
        return self._in_output_folder(self.last("-MT") or quoted or self.last("-o") or f"{_stem(source)}.o")

    def _why_uncacheable(self) -> str | None:
        if reason := next((reason for flag, reason in flags.UNCACHEABLE.items() if self.has(flag)), None):
            return reason
        if self.links and not self.has("-dlink"):
            return "link"
        return "this_machine" if "native" in self.values("-arch") + self.values("-code") else None

    def link_inputs(self) -> list[str]:
        named = [path for path in self.inputs if path not in self.sources and os.path.isfile(path)]
        return named + libraries(self.items("-l"), self.items("-L"))

    def items(self, name: str) -> list[str]:
        """The members of the comma-separated lists given for a flag."""
        return [item.strip("\"' ") for value in self.values(name) for item in value.split(",") if item]

    def _forwarded(self, name: str) -> list[str]:
        return [word.strip("\"'") for item in self.items(name) for word in item.split()]

    def flags(self) -> list[str]:
        return super().flags() + [word for name in _FORWARDING for word in self._forwarded(name)]

    def defines(self) -> list[str]:
        """nvcc hands the preprocessor -Xcompiler's words first, then every -D, then every -U."""
        given = [word[2:] for word in self._forwarded("-Xcompiler") if word.startswith("-D")] + self.items("-D")
        defined = {item.partition("=")[0]: item for item in given}
        return [item for name, item in defined.items() if name not in self.items("-U")]


def _is_probe(path: str) -> bool:
    """A build system's test of the compiler. Some are meant to fail, and none belongs in a report."""
    is_scratch = path.endswith(".cu") and any(folder in os.path.abspath(path) for folder in _PROBE_FOLDERS)
    return is_scratch or os.path.basename(path) in _PROBES


def _has_device_code(path: str, language: str | None) -> bool:
    if language:
        return language == "cu"
    if path.endswith(flags.DEVICE_ENDINGS):
        return True
    # A later nvcc may compile another kind of file. A word that names no file is some new flag's value.
    is_known = path.endswith(flags.HOST_ENDINGS + flags.FINISHED_ENDINGS) or ".so." in path
    return not is_known and os.path.isfile(path)


def _stem(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
