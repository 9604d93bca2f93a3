"""Turns clang's jobs into a plan. Every output is made in the scratch folder, and put in its place at the end."""

from __future__ import annotations

import os
import re
from functools import partial

from sasswrap import files
from sasswrap.compilers import depfile, locate
from sasswrap.compilers.hip import device, host, recipes
from sasswrap.compilers.hip.command import ClangInvocation
from sasswrap.compilers.hip.jobs import Job
from sasswrap.compilers.hip.listing import Listing
from sasswrap.compilers.hip.steps import Steps
from sasswrap.containers.image import Image
from sasswrap.ir.kinds import KINDS
from sasswrap.plan.model import Link, Plan, Unfamiliar, Unit

_COLOUR_FLAGS = ("-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color")


class Planner:
    def __init__(
        self, invocation: ClangInvocation, listing: Listing, scratch: str, more_dependencies: list[str]
    ) -> None:
        self._invocation, self._listing, self._scratch, self._more = invocation, listing, scratch, more_dependencies
        self._jobs = [Job(words) for words in listing.jobs]
        verbose = invocation.has("-v")
        preface = os.fsencode(listing.header * verbose + listing.warnings)
        self._plan = Plan([], locate.environment_for(listing.driver[0]), preface=preface)
        self._steps = Steps(self._plan, scratch, _has_colours(listing.driver), verbose, listing.name)
        self._sources: dict[str, set[str | None]] = {}
        """For each file that a job writes, where its device code is from. None is an object."""
        self._bitcode: dict[str, Job] = {}
        self._notes: list[str] = []
        self._depfiles: dict[str, str] = {}
        self._delivered: list[str] = []

    def plan(self) -> Plan:
        plan, jobs = self._plan, self._jobs
        if self._listing.printed:
            self._steps.do(lambda: os.fsencode(self._listing.printed))
        for number, job in enumerate(jobs):
            self._add(job, [later for later in jobs[number + 1 :] if set(job.outputs) & set(later.named)])
        if not any(job.is_compile for job in jobs):
            plan.uncacheable = "link"
        plan.uncacheable = next(filter(None, map(recipes.why_uncacheable, jobs)), plan.uncacheable)
        if not self._invocation.links and {*self._delivered, *self._depfiles} != set(self._invocation.outputs):
            plan.unlisted_outputs = True
        return plan

    def _add(self, job: Job, readers: list[Job]) -> None:
        steps, (output, *_) = self._steps, job.outputs or [""]
        sources = self._note_sources(job)
        source = next(iter(sources)) if len(sources) == 1 else None
        if not (job.is_compile or job.is_device_link or job.is_bundler or job.is_assembler):
            steps.run(job, "link", cached=False)
            return
        if len(job.outputs) > 1 or "-unbundle" in job.words:
            steps.run(job, "unbundle", cached=False)
            return
        place = output if output.startswith(self._scratch) else steps.temporary(os.path.basename(output))
        depfiles = {path: steps.temporary(f"{os.path.basename(place)}.d") for path in job.values("-dependency-file")}
        for old, new in ({output: place} | depfiles).items():
            job = job.with_output(old, new)
        if job.is_device_link:
            from_bitcode = None in sources or any(name in self._bitcode for name in job.named)
            is_relocatable = source is None or "-fgpu-rdc" in self._listing.driver
            device.link(steps, job, None if is_relocatable else source, from_bitcode, self._link_inputs)
        elif job.is_device and source:
            self._add_device(job, output, source, readers)
        elif job.is_compile:
            host.compile_(steps, job)
        elif job.is_bundler:
            steps.run(job, "bundle", cached=source is not None)
            if (
                source
                and (parts := [name for name in job.named if name in self._bitcode])
                and "-fgpu-rdc" in self._listing.driver
            ):
                self._add_unit(source, parts, Link.BY_DRIVER, place)
        else:
            self._add_assembler(job)
        self._depfiles |= depfiles
        if depfiles or place != output:
            steps.do(partial(self._deliver, {} if readers and job.is_device else depfiles, output, place))
            self._delivered += [output] * (place != output)

    def _note_sources(self, job: Job) -> set[str | None]:
        invocation = self._invocation
        sources = {source for name in job.named for source in self._sources.get(name, ())}
        if job.is_compile and job.words[-1] not in self._sources:
            sources = {job.words[-1]}
            if job.is_device and job.words[-1] not in invocation.device_sources:
                raise Unfamiliar
        elif "-unbundle" in job.words:
            sources = {None}
        elif sources - {None} and "-fgpu-rdc" not in self._listing.driver:
            sources -= {None}  # Old drivers offer each unit's device link the libraries too, which have nothing for it.
        self._sources |= dict.fromkeys(job.outputs, sources)
        return sources

    def _add_device(self, job: Job, output: str, source: str, readers: list[Job]) -> None:
        steps, is_relocatable = self._steps, "-fgpu-rdc" in job.words
        makes_ir = "-emit-llvm-bc" in job.words or "-emit-llvm" in job.words
        if "-emit-obj" in job.words or ("-S" in job.words and not makes_ir):
            device.compile_(steps, job, source)
        elif not makes_ir or any(reader.is_compile for reader in readers):
            steps.run(job, "device")
        elif any(reader.is_device_link for reader in readers) or (is_relocatable and readers):
            steps.run(job, "device")
            self._bitcode[output] = job
            if is_relocatable and readers[0].is_device_link:
                self._add_unit(source, [output], Link.HERE, steps.temporary("note"))
        else:
            unpatched = steps.temporary(os.path.basename(output))
            steps.run(job.with_output(job.outputs[0], unpatched), "device")
            device.describe(site := steps.site(unpatched, job.outputs[0], "llvm", source), job)
            if is_relocatable:
                site.out_of_reach = "its IR is for a link that cannot be told of the passes. Compile it to an object"

    def _add_unit(self, source: str, parts: list[str], link: Link, holder: str) -> None:
        jobs = [self._bitcode[part] for part in parts]

        def functions() -> set[str]:
            images = (Image("llvm", "", files.read(job.outputs[0]), toolchain=job.words[0]) for job in jobs)
            return {function.name for image in images for function in KINDS["llvm"].lift(image).functions}

        def attach(note: bytes) -> str:
            self._notes += [holder] * (link is Link.HERE)
            files.write(holder, (b"" if link is Link.HERE else files.read(holder)) + note)
            return holder

        targets = [job.value("-target-cpu") or "" for job in jobs]
        step = self._steps.do(lambda: None)
        self._plan.units.append(Unit(step, source, targets, True, link, functions, attach, ("llvm", "amdgpu")))

    def _add_assembler(self, job: Job) -> None:
        scripts = [name for name in job.named if name.endswith(".mcin")]
        if scripts:
            if not self._listing.scripts:
                raise Unfamiliar
            self._steps.do(partial(files.write, scripts[0], os.fsencode(self._listing.scripts[0])))
        self._steps.run(job, "assemble", cached=not scripts)

    def _link_inputs(self) -> list[str]:
        unbundled = [path for job in self._jobs if "-unbundle" in job.words for path in job.joined("-input=")]
        # hipcc takes the objects out of an archive, and the archive is the name that a user knows.
        lasting = [path for path in unbundled if not path.startswith(self._scratch)]
        return [*filter(os.path.isfile, dict.fromkeys([*self._invocation.link_inputs(), *lasting])), *self._notes]

    def _deliver(self, depfiles: dict[str, str], output: str, place: str) -> bytes | None:
        for path, written in depfiles.items():
            files.write("/dev/stdout" if path == "-" else path, depfile.extend(files.read(written), self._more))
        if output == "-":
            return files.read(place)
        if output != place:
            files.write(output, files.read(place))
        return None


def _has_colours(words: list[str]) -> bool:
    """The driver would have told its jobs of a terminal, had it not been talking to a pipe."""
    is_decided = any(word.startswith(_COLOUR_FLAGS) and not re.search("=auto$", word) for word in words)
    return (
        os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR") and not is_decided
    )
