"""The actions that make device code. Each job is cut in two where its IR is optimised and no code is generated yet."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from itertools import pairwise

from sasswrap import files
from sasswrap.compilers.clang.jobs import Job
from sasswrap.compilers.clang.steps import Steps
from sasswrap.graph.actions import Action, Command
from sasswrap.graph.device_code import Handover

# With these, code generation has things to say about lines of the source, which it no longer has after a cut.
_SPEAK_OF_THE_SOURCE = ("-Rpass", "-fwarn-stack-size", "-opt-record", "-ftime-", "-stats", "-stack-usage")
ONLY_VERIFY = "--lto-newpm-passes=verify"
_OF_THE_FRONT_END = ("-mlink-builtin-bitcode", "-mlink-bitcode-file", "-dependency-file", "-MT", "-include")


def handover(job: Job, path: str, edited: str, source: str | None, cls: type[Handover] = Handover) -> Handover:
    """For the IR that a job makes."""
    features = [word[1:] + word[0] for word in job.values("-target-feature") if word[1:] in ("sramecc", "xnack")]
    chip = job.value("-target-cpu") or "".join(job.joined("-plugin-opt=mcpu=")[-1:])
    return cls(
        inputs=(path,),
        outputs=(edited,),
        kind="llvm",
        source=source,
        arch=":".join([chip, *sorted(features)]),
        toolchain=job.words[0],
        llvm_options=(*job.values("-mllvm"), *job.joined("-plugin-opt=")),
    )


def compile_(steps: Steps, job: Job, source: str) -> list[Action]:
    name = os.path.splitext(os.path.basename(job.outputs[0]))[0]
    ir, edited = steps.temporary(f"{name}.bc"), steps.temporary(f"{name}.bc")
    action = "-emit-obj" if "-emit-obj" in job.words else "-S"
    front_job = job.replacing(action, "-emit-llvm-bc", "-emit-llvm-uselists").with_output(job.outputs[0], ir)
    kept = [
        word for word in job.without(*_OF_THE_FRONT_END).words[:-3] if word not in ("-sys-header-deps", "-MP", "-v")
    ]
    whole = steps.command(job, "device")
    back = replace(
        steps.command(Job([*kept, "-disable-llvm-passes", "-x", "ir", ir]), "codegen"),
        substitutes=((ir, edited),),
        retry=replace(whole, unless=edited),  # Whole, it can show the line at fault.
    )
    parts: list[Action] = [steps.command(front_job, "device"), handover(job, ir, edited, source), back]
    if action == "-S":  # From IR, assembly has other comments.
        parts[2:] = [replace(back, only_if=edited), replace(steps.command(job.quiet(), "device"), unless=edited)]
    if action == "-S" or any(word.startswith(_SPEAK_OF_THE_SOURCE) for word in job.words):
        return [replace(whole, split=tuple(parts))]
    return parts


@dataclass(frozen=True, kw_only=True)
class ForALaterLink(Handover):
    def obstacle(self) -> str:
        return "its IR is for a link that cannot be told of the passes. Compile it to an object"


@dataclass(frozen=True, kw_only=True)
class _InsideTheLink(Handover):
    def obstacle(self) -> str | None:
        is_thin = os.path.exists(self.inputs[0].removesuffix(".0.4.opt.bc") + ".index.bc")
        return "its device link makes no single module of IR. Leave out -foffload-lto=thin" if is_thin else None

    def give(self, data: bytes) -> None:
        """Up to LLVM 16 a link marks the module, and cannot mark it twice."""
        super().give(data.replace(b"LTOPostLink", b"LTOPostLin_"))


@dataclass(frozen=True, kw_only=True)
class _Discard(Action):
    def perform(self) -> None:
        files.remove(self.outputs[0])


def link_again(command: Command, edited: str) -> tuple[Action, Action]:
    """For a link from the edited IR. lld opens an old output, which the cache would take for an unknown input."""
    return _Discard(inputs=command.outputs, outputs=command.outputs, only_if=edited), replace(command, only_if=edited)


def link(steps: Steps, job: Job, source: str | None, bitcode: set[str], inputs: tuple[str, ...]) -> list[Action]:
    """`source` is None if the link has several units. `bitcode` are those of its inputs that are not compiled yet."""
    (output,) = job.outputs
    whole = steps.command(job, "lld", cached=source is not None)
    if bitcode:
        optimised, edited = f"{output}.0.4.opt.bc", steps.temporary("edited.bc")
        keeping = steps.command(Job([*job.words, "-save-temps"]), "lld", cached=source is not None)
        # The same link from its own optimised IR, with no pass but the verifier before code generation.
        words = [word for flag, word in pairwise(["", *job.words]) if flag in ("", "-o") or word not in bitcode]
        again = steps.command(Job([*words, ONLY_VERIFY, edited]), "codegen", cached=source is not None)
        parts = (
            replace(keeping, outputs=(output, optimised)),
            replace(handover(job, optimised, edited, source, _InsideTheLink), link_inputs=inputs),
            *link_again(again, edited),
        )
        whole = replace(whole, split=parts)
    return [whole, Handover(inputs=(output,), outputs=(output,), kind="amdgpu", source=source, link_inputs=inputs)]
