"""The host compile of a unit. It embeds a stand-in for the device code, so that a new patch needs no new compile."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace

from sasswrap import files
from sasswrap.compilers.clang.jobs import Job
from sasswrap.compilers.clang.steps import Steps
from sasswrap.containers import relayout
from sasswrap.graph.actions import Action, Write

_STAND_IN = b"sasswrap puts the offload bundle here"
_LOOK_AT_THE_BUNDLE = ("-fgpu-rdc", "-fsanitize=", "-flto", "-fembed-bitcode", "-split-dwarf", "-ffat-lto")


@dataclass(frozen=True, kw_only=True)
class _Fill(Action):
    """Puts the bundle or the fatbin in the object. If that cannot be done, it writes its second output."""

    section: str

    def perform(self) -> None:
        (path, bundle), failed = self.inputs, self.outputs[1]
        # A unit with no kernel and no device variable registers nothing, and so embeds nothing.
        if not os.path.exists(path) or _STAND_IN not in (data := files.read(path)):
            return
        whole = relayout.replace(data, self.section, _STAND_IN, files.read(bundle))
        files.write(path if whole else failed, whole or b"")


def bundle_to_fill_in(job: Job) -> str | None:
    can_wait = "-emit-obj" in job.words and not any(word.startswith(_LOOK_AT_THE_BUNDLE) for word in job.words)
    return job.value("-fcuda-include-gpubinary") if can_wait else None


def compile_(steps: Steps, job: Job) -> list[Action]:
    if not (bundle := bundle_to_fill_in(job)):
        return [steps.command(job, "host")]
    (output,), stand_in, failed = job.outputs, steps.temporary("stand-in.hipfb"), steps.temporary("not-filled")
    section = ".nv_fatbin" if (job.value("-aux-triple") or "").startswith("nvptx") else ".hip_fatbin"
    return [
        Write(outputs=(stand_in,), data=_STAND_IN),
        steps.command(job.replacing(bundle, stand_in), "host"),
        _Fill(inputs=(output, bundle), outputs=(output, failed), section=section),
        replace(steps.command(job.quiet(), "host"), only_if=failed),
    ]
