"""The actions that make NVIDIA's machine code from clang's PTX."""

from __future__ import annotations

from sasswrap.compilers import ptxas
from sasswrap.compilers.clang.jobs import Job
from sasswrap.compilers.clang.steps import Steps
from sasswrap.graph.actions import Action
from sasswrap.graph.device_code import Handover


def handover(path: str, source: str, assembler: Job | None) -> Handover:
    """For the PTX in `path`. `assembler` is the job of ptxas that reads it, if there is one."""
    if not assembler:
        return Handover(inputs=(path,), outputs=(path,), kind="ptx", source=source)
    program, *words = assembler.words
    flags = ptxas.Ptxas([word for word in words if not word.endswith(".s")])
    return flags.feed(program, path, path, source, assembler.value("--gpu-name"))


def assemble(steps: Steps, job: Job, source: str) -> list[Action]:
    command = steps.command(job, "ptxas")
    cubin, first = command.outputs, ptxas.assembling([handover(p, source, job) for p in command.inputs], command.env)
    return [command, Handover(inputs=cubin, outputs=cubin, kind="cubin", source=source, assembled_by=first)]
