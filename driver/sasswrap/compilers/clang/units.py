"""A unit whose device code is relocatable, and the place for its note to the link."""

from __future__ import annotations

import os
from dataclasses import dataclass

from sasswrap import files
from sasswrap.compilers.clang.jobs import Job
from sasswrap.containers import annex
from sasswrap.containers.image import Image
from sasswrap.errors import Error
from sasswrap.graph.device_code import Link, Unit


@dataclass(frozen=True, kw_only=True)
class _ClangUnit(Unit):
    bitcode: tuple[str, ...]
    """One file for each architecture that has no machine code yet."""
    toolchain: str

    def images(self) -> list[Image]:
        return [Image("llvm", "", files.read(path), toolchain=self.toolchain) for path in self.bitcode]

    def attach(self, note: bytes) -> None:
        (path,) = self.outputs
        if (noted := annex.add(files.read(path) if os.path.exists(path) else b"", note)) is None:
            raise Error(
                f"the device code of {self.source} can be patched only at the device link, and text cannot tell "
                "the link so. Compile it to an object, or leave it out of the block."
            )
        files.write(path, noted)


def unit(source: str, parts: list[Job], link: Link, holder: str) -> Unit:
    """`parts` are the jobs that made its relocatable code."""
    bitcode = [job for job in parts if job.is_compile]
    for_amd = ("llvm", "amdgpu") * any(job.is_for_amd for job in parts)
    return _ClangUnit(
        inputs=(holder, *(job.outputs[0] for job in parts)),
        outputs=(holder,),
        source=source,
        architectures=tuple(job.value("-target-cpu") or job.value("--gpu-name") or "" for job in parts),
        relocatable=True,
        link=link,
        kinds=("cubin",) * any(not job.is_for_amd for job in parts) + for_amd,
        bypasses="ptx" if any(not job.is_for_amd for job in bitcode) else None,
        bitcode=tuple(job.outputs[0] for job in bitcode),
        toolchain=bitcode[0].words[0] if bitcode else "",
    )
