"""The steps that make device code. Each job is cut in two where its IR is optimised and no code is generated yet."""

from __future__ import annotations

import os
from collections.abc import Callable
from itertools import pairwise

from sasswrap import files
from sasswrap.compilers.hip.jobs import Job
from sasswrap.compilers.hip.steps import Steps, pass_on
from sasswrap.plan.model import Site

# With these, code generation has things to say about lines of the source, which it no longer has after a cut.
_SPEAK_OF_THE_SOURCE = ("-Rpass", "-fwarn-stack-size", "-opt-record", "-ftime-", "-stats")
_OF_THE_FRONT_END = ("-mlink-builtin-bitcode", "-mlink-bitcode-file", "-dependency-file", "-MT", "-include")


def compile_(steps: Steps, job: Job, source: str) -> None:
    name = os.path.splitext(os.path.basename(job.outputs[0]))[0]
    unpatched, patched = steps.temporary(f"{name}.bc"), steps.temporary(f"{name}.bc")
    action = "-emit-obj" if "-emit-obj" in job.words else "-S"
    front_job = job.replacing(action, "-emit-llvm-bc", "-emit-llvm-uselists").with_output(job.outputs[0], unpatched)
    kept = [
        word for word in job.without(*_OF_THE_FRONT_END).words[:-3] if word not in ("-sys-header-deps", "-MP", "-v")
    ]
    back_job = Job([*kept, "-disable-llvm-passes", "-x", "ir", patched])
    is_always_cut = action != "-S" and not any(word.startswith(_SPEAK_OF_THE_SOURCE) for word in job.words)
    front = steps.run(job, "device")
    # A site's own step waits for the config. One that is cut in any case need not.
    site = Site(steps.do(lambda: None) if is_always_cut else front, patched, lambda: cut(), source, kind="llvm")
    steps.plan.sites.append(site)
    describe(site, job)
    bridge, back = steps.do(lambda: None), steps.do(lambda: None)

    def is_untouched() -> bool:
        return files.read(unpatched) == files.read(patched)

    def join() -> None:
        pass_on(unpatched, patched)
        if action == "-S" and is_untouched():  # From IR, assembly has other comments.
            steps.assign(back, job.quiet(), "device")

    def cut() -> str:
        if callable(back.work):
            steps.assign(front, front_job, "device")
            steps.assign(back, back_job, "codegen")
            bridge.work = join
            back.retry = lambda: job.words if is_untouched() else None  # Whole, it can show the line at fault.
        return unpatched

    if is_always_cut:
        cut()


def describe(site: Site, job: Job) -> None:
    features = [word[1:] + word[0] for word in job.values("-target-feature") if word[1:] in ("sramecc", "xnack")]
    site.arch = ":".join([job.value("-target-cpu") or "".join(job.joined("-plugin-opt=mcpu=")[-1:]), *sorted(features)])
    site.toolchain, site.llvm_options = job.words[0], (*job.values("-mllvm"), *job.joined("-plugin-opt="))


def link(steps: Steps, job: Job, source: str | None, from_bitcode: bool, inputs: Callable[[], list[str]]) -> None:
    """`source` is None if the link has several units."""
    (output,) = job.outputs
    unpatched = steps.temporary(os.path.basename(output))
    job = job.with_output(output, unpatched)
    step = steps.run(job, "lld", cached=source is not None)
    if from_bitcode:
        optimised, patched = f"{unpatched}.0.4.opt.bc", f"{unpatched}.patched.bc"
        thin_index = f"{unpatched}.index.bc"

        def keep_ir() -> str:
            steps.assign(step, Job([*job.words, "-save-temps"]), "lld", source is not None, (optimised, thin_index))
            return optimised

        def check() -> None:
            if os.path.exists(thin_index):
                site.out_of_reach = "its device link makes no single module of IR. Leave out -foffload-lto=thin"

        def generate_again() -> None:
            if os.path.exists(patched) and files.read(patched) != files.read(optimised):
                # Up to LLVM 16 a link marks the module, and cannot mark it twice.
                files.write(patched, files.read(patched).replace(b"LTOPostLink", b"LTOPostLin_"))
                steps.assign(again, _from_ir(job, patched), "codegen", cached=source is not None)

        steps.plan.sites.append(site := Site(steps.do(check), patched, keep_ir, source, inputs, "llvm"))
        describe(site, job)
        steps.do(generate_again)
        again = steps.do(lambda: None)
    steps.site(unpatched, output, "amdgpu", source).link_inputs = inputs


def _from_ir(job: Job, path: str) -> Job:
    """The same link from its own optimised IR, with no pass but the verifier before code generation."""
    words = [w for flag, w in pairwise(["", *job.words]) if flag in ("", "-o") or not _holds_bitcode(w)]
    return Job([*words, "--lto-newpm-passes=verify", path])


def _holds_bitcode(path: str) -> bool:
    """An archive in a device link is one that the driver has made, of bitcode."""
    return os.path.isfile(path) and files.load(path)[:4] != b"\x7fELF"
