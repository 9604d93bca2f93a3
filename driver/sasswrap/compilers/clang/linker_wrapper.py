"""The new driver's clang-linker-wrapper, which links the device code, packs it and links the host code in one job.

For the passes it runs twice, with the scripts in `linkers` in place of its device linkers. The first run only links the
device code, and leaves it in the scratch folder. The second takes the patched code from there and does the rest.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from sasswrap import programs
from sasswrap.compilers.clang import device
from sasswrap.compilers.clang.jobs import Job
from sasswrap.compilers.clang.steps import Steps
from sasswrap.graph.actions import Action, Command
from sasswrap.graph.device_code import Handover
from sasswrap.graph.model import Ask, Question, Unfamiliar

_SCRIPTS = os.path.join(os.path.dirname(__file__), "linkers")
#  "/usr/bin/clang" --no-default-config -o /tmp/a.out.amdgcn.gfx942-b94165.img --target=amdgcn-amd-amdhsa -mcpu=gfx942
_DEVICE_LINK = re.compile(r"\.img .*--target=(?:amdgcn|nvptx64)\S* -m(?:cpu|arch)=(\S+)")
_FOR_A_GPU = re.compile(r"\b(?:gfx|sm_)\d")


@dataclass(frozen=True, kw_only=True)
class _Linked(Handover):
    def obstacle(self) -> str | None:
        why = "clang-linker-wrapper started a device linker that sasswrap does not know. Leave the choice to clang"
        return None if os.path.exists(self.inputs[0]) else why


@dataclass(frozen=True, kw_only=True)
class _Optimised(Handover):
    def obstacle(self) -> str | None:
        why = "its device linker was given no single module of IR. Use clang 20 or later, without -foffload-lto=thin"
        return None if os.path.exists(self.inputs[0]) else why


def architectures_of_inputs(job: Job, unwritten: set[str], ask: Ask) -> list[str]:
    """Those that the link finds device code for in the files that exist already. Raises `Unfamiliar`."""
    words = [word for word in job.words[1:] if word not in unwritten and word != "--save-temps"]
    answer = ask(Question(argv=(job.words[0], "--dry-run", *words), remembered=False))
    found = _DEVICE_LINK.findall(answer.stderr)
    before_the_host_link = answer.stderr.splitlines()[:-1]
    if answer.status or (not found and any(map(_FOR_A_GPU.search, before_the_host_link))):
        raise Unfamiliar
    return sorted(found)


def command(steps: Steps, job: Job, archs: Iterable[str], source: str | None, inputs: tuple[str, ...]) -> Command:
    """`source` is None if it links several units, whose files are then `inputs`."""
    whole = steps.command(job, "device-link" if source else "link", cached=source is not None)
    if not (archs := list(archs)):
        return whole
    root, search_path = steps.temporary("links"), os.environ.get("COMPILER_PATH")
    places = os.pathsep.join(filter(None, (search_path, os.path.dirname(job.words[0]), os.environ.get("PATH"))))
    lld, nvlink = (programs.find(name, places) or name for name in ("ld.lld", "clang-nvlink-wrapper"))
    env = (
        *whole.env,
        ("COMPILER_PATH", os.pathsep.join(filter(None, (_SCRIPTS, search_path)))),
        ("_SASSWRAP_LINKS", root),
        ("_SASSWRAP_LLD", lld),
        ("_SASSWRAP_NVLINK", nvlink),
    )
    unused = steps.temporary(os.path.basename(job.outputs[0]))
    images = tuple(os.path.join(root, arch, "image") for arch in archs)
    left = [os.path.join(root, arch, name) for arch in archs for name in ("optimised.bc", "arguments")]
    taking = replace(
        steps.command(_without_the_host_link(job, unused), "device-link", cached=source is not None),
        env=(*env, ("_SASSWRAP_LINK_MODE", "take"), ("TMPDIR", os.path.dirname(unused))),
        outputs=(unused, *images, *left),
    )
    passes = [part for arch in archs for part in _passes(steps, job, lld, os.path.join(root, arch), source, inputs)]
    giving = replace(
        whole,
        name="bundle" if source else "link",
        env=(*env, ("_SASSWRAP_LINK_MODE", "give")),
        inputs=(*whole.inputs, *images),
    )
    return replace(whole, split=(taking, *passes, giving))


def _without_the_host_link(job: Job, output: str) -> Job:
    words = [word for word in job.with_output(job.outputs[0], output).words if word not in ("-r", "--relocatable")]
    nothing = programs.find("true", os.defpath) or "true"
    return Job([f"--linker-path={nothing}" if word.startswith("--linker-path=") else word for word in words])


def _passes(
    steps: Steps, job: Job, lld: str, folder: str, source: str | None, inputs: tuple[str, ...]
) -> Iterator[Action]:
    arch = os.path.basename(folder)
    image, optimised, edited, arguments = (
        os.path.join(folder, name) for name in ("image", "optimised.bc", "edited.bc", "arguments")
    )
    kind = "cubin" if arch.startswith("sm_") else "amdgpu"
    if kind == "amdgpu":
        yield replace(device.handover(job, optimised, edited, source, _Optimised), arch=arch, link_inputs=inputs)
        again = Job([lld, f"@{arguments}", device.ONLY_VERIFY, edited, "-o", image])
        codegen = steps.command(again, "codegen", cached=source is not None)
        yield from device.link_again(replace(codegen, inputs=(arguments, edited)), edited)
    yield _Linked(inputs=(image,), outputs=(image,), kind=kind, source=source, link_inputs=inputs)
