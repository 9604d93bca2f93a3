"""The host compile of a unit. It embeds a stand-in for the device code, so that a new patch needs no new compile."""

from __future__ import annotations

import os

from sasswrap import files
from sasswrap.compilers.hip.jobs import Job
from sasswrap.compilers.hip.steps import Steps
from sasswrap.containers import relayout

_STAND_IN = b"sasswrap puts the offload bundle here"
_SECTION = ".hip_fatbin"
_LOOK_AT_THE_BUNDLE = ("-fsanitize=", "-flto", "-fembed-bitcode", "-split-dwarf", "-ffat-lto")


def compile_(steps: Steps, job: Job) -> None:
    bundle = job.value("-fcuda-include-gpubinary")
    if not bundle or "-emit-obj" not in job.words or any(word.startswith(_LOOK_AT_THE_BUNDLE) for word in job.words):
        steps.run(job, "host")
        return
    (output,) = job.outputs
    stand_in, hollow = steps.temporary("stand-in.hipfb"), steps.temporary(os.path.basename(output))
    files.write(stand_in, _STAND_IN)

    def fill() -> None:
        data = files.read(hollow)
        # A unit with no kernel and no device variable registers nothing, and so embeds nothing.
        if whole := relayout.replace(data, _SECTION, _STAND_IN, files.read(bundle)) if _STAND_IN in data else data:
            files.write(output, whole)
        else:
            steps.assign(again, job.quiet(), "host")

    steps.run(job.replacing(bundle, stand_in).with_output(output, hollow), "host")
    steps.do(fill)
    again = steps.do(lambda: None)
