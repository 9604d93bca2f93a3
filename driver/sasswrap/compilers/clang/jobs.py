"""One job of clang's driver: what it is, and which of its words name its outputs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from itertools import pairwise

from sasswrap.graph.model import Unfamiliar

_OUTPUT_FLAGS = ("-o", "--output-file", "--create")
# --image3=kind=elf,sm=80,file=k.o and --image=file=k.bc,triple=amdgcn-amd-amdhsa,arch=gfx942,kind=hip
_IMAGE_FILE = re.compile(r"--image\d?=(?:.*?,)??file=([^,]*)")


@dataclass(eq=False)
class Job:
    words: list[str]

    def __post_init__(self) -> None:
        program = os.path.basename(self.words[0])
        triple = self.value("-triple") or ""
        if triple.startswith("spir") or self.joined("-outputs="):
            raise Unfamiliar
        self.is_compile = self.words[1:2] == ["-cc1"]
        self.is_for_amd = triple.startswith("amdgcn")
        self.is_device = self.is_compile and triple.startswith(("amdgcn", "nvptx"))
        self.is_ptxas = "--gpu-name" in self.words and "--output-file" in self.words
        self.is_fatbinary = "fatbinary" in program
        self.is_packager = "offload-packager" in program or "offload-binary" in program
        self.is_linker_wrapper = "linker-wrapper" in program
        self.is_device_link = "-plugin-opt=-amdgpu-internalize-symbols" in self.words or "elf64_amdgpu" in self.words
        self.is_bundler = "offload-bundler" in program
        self.is_assembler = self.words[1:2] == ["-cc1as"] or any(word.endswith(".mcin") for word in self.words)

    @property
    def is_host_link(self) -> bool:
        if self.is_linker_wrapper:
            return "--emit-fatbin-only" not in self.words
        packs = self.is_bundler or self.is_fatbinary or self.is_packager
        return not (self.is_compile or self.is_assembler or self.is_ptxas or self.is_device_link or packs)

    def value(self, flag: str) -> str | None:
        return next(reversed(self.values(flag)), None)

    def values(self, *flags: str) -> list[str]:
        return [value for flag, value in pairwise(self.words) if flag in flags]

    def joined(self, prefix: str) -> list[str]:
        return [word[len(prefix) :] for word in self.words if word.startswith(prefix)]

    @property
    def outputs(self) -> list[str]:
        return self.joined("-output=") if self.is_bundler else self.values(*_OUTPUT_FLAGS)[-1:]

    @property
    def named(self) -> list[str]:
        """What may be the name of an input: each word but the outputs, and what follows an equals sign."""
        skipped = (*_OUTPUT_FLAGS, "-dependency-file", "-MT", "-main-file-name")
        words = [word for flag, word in pairwise(self.words) if flag not in skipped and not word.startswith("-output=")]
        return list(dict.fromkeys(map(_path_in, words)))

    def with_output(self, old: str, new: str) -> Job:
        changed = {(flag, old): new for flag in (*_OUTPUT_FLAGS, "-dependency-file")}
        words = [changed.get(pair, pair[1]) for pair in pairwise(["", *self.words])]
        return Job([f"-output={new}" if word == f"-output={old}" else word for word in words])

    def without(self, *flags: str) -> Job:
        """Without these options and their values."""
        return Job([word for flag, word in pairwise(["", *self.words]) if flag not in flags and word not in flags])

    def quiet(self) -> Job:
        """For a compile whose warnings have been shown already."""
        return self.replacing("-cc1", "-cc1", "-w")

    def replacing(self, old: str, *new: str) -> Job:
        return Job([part for word in self.words for part in (new if word == old else [word])])


def _path_in(word: str) -> str:
    if image := _IMAGE_FILE.match(word):
        return image[1]
    return word.partition("=")[2] if word[:1] == "-" else word
