"""Turns clang's jobs into a graph. An output that holds device code is made in the scratch folder, and then moved."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from sasswrap import files
from sasswrap.compilers import locate
from sasswrap.compilers.clang import device, host
from sasswrap.compilers.clang.command import ClangInvocation
from sasswrap.compilers.clang.jobs import Job
from sasswrap.compilers.clang.listing import Listing
from sasswrap.compilers.clang.steps import Steps
from sasswrap.graph.actions import Action, Command, Deliver, Write
from sasswrap.graph.device_code import Depfile, Handover, Link
from sasswrap.graph.model import Graph, Unfamiliar

_COLOUR_FLAGS = ("-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color")


class Planner:
    def __init__(self, invocation: ClangInvocation, listing: Listing, scratch: str) -> None:
        self._invocation, self._listing, self._scratch = invocation, listing, scratch
        self._jobs = [Job(words) for words in listing.jobs]
        env = (*listing.exported.items(), *locate.variables_for(listing.driver[0]))
        colours, self._verbose = _has_colours(listing.driver), invocation.has("-v")
        self._steps = Steps(scratch, env, colours, self._verbose, listing.name, set(invocation.inputs))
        self._is_relocatable = "-fgpu-rdc" in listing.driver
        self._sources: dict[str, set[str | None]] = {}
        """For each file that a job writes, where its device code is from. None is an object."""
        self._bitcode: dict[str, Job] = {}
        self._notes: list[str] = []
        self._depfiles: list[Action] = []

    def graph(self) -> Graph:
        listing, jobs = self._listing, self._jobs
        actions: list[Action] = [Action(announcement=listing.header * self._verbose + listing.warnings)]
        actions += [Write(data=os.fsencode(listing.printed))] * bool(listing.printed)
        for number, job in enumerate(jobs):
            actions += self._actions(
                job, [later for later in jobs[number + 1 :] if set(job.outputs) & set(later.named)]
            )
        uncacheable = "verbose" if any("-v" in job.words and job.is_compile for job in jobs) else None
        uncacheable = uncacheable or (None if any(job.is_compile for job in jobs) else "link")
        return Graph((*actions, *self._depfiles), uncacheable=uncacheable)

    def _actions(self, job: Job, readers: list[Job]) -> list[Action]:
        sources, (output, *others) = self._note_sources(job), job.outputs or [""]
        if others or "-unbundle" in job.words:
            return [self._steps.command(job, "unbundle", cached=False)]
        if not (job.is_compile or job.is_device_link or job.is_bundler or job.is_assembler):
            return [replace(self._steps.command(job, "link", cached=False), removes_on_failure=(output,))]
        is_lasting = not output.startswith(self._scratch)
        holds_no_image = job.is_compile and not job.is_device and not host.bundle_to_fill_in(job) and output != "-"
        place = self._steps.temporary(os.path.basename(output)) if is_lasting and not holds_no_image else output
        job = job.with_output(output, place)
        for path in job.values("-dependency-file"):
            job = job.with_output(path, written := self._steps.temporary(os.path.basename(path)))
            self._depfiles.append(Depfile(outputs=(written,), after_failure=True))
            self._depfiles.append(Deliver(inputs=(written,), outputs=(path,), after_failure=True))
            self._depfiles += [Depfile(outputs=(path,), barrier=True)] * (not readers)
        actions = self._actions_of_a_step(job, output, sources, readers)
        if is_lasting:
            actions = [replace(a, removes_on_failure=(output,)) if isinstance(a, Command) else a for a in actions]
        if is_lasting and not readers:  # If we are stopped in between, an old object must not look up to date.
            actions, self._depfiles = actions + self._depfiles, []
        self._steps.known.add(output)
        return actions + [Deliver(inputs=(place,), outputs=(output,))] * (place != output)

    def _actions_of_a_step(self, job: Job, output: str, sources: set[str | None], readers: list[Job]) -> list[Action]:
        source = next(iter(sources)) if len(sources) == 1 else None
        if job.is_device_link:
            bitcode = {name for name in job.named if self._holds_bitcode(name)}
            return device.link(self._steps, job, None if self._is_relocatable else source, bitcode, self._link_inputs())
        if job.is_device and source:
            return self._device_actions(job, output, source, readers)
        if job.is_compile:
            return host.compile_(self._steps, job)
        if job.is_bundler:
            parts = [name for name in job.named if name in self._bitcode and self._is_relocatable]
            unit = [self._unit(source, parts, Link.BY_DRIVER, job.outputs[0])] if source and parts else []
            return [self._steps.command(job, "bundle", cached=source is not None), *unit]
        scripts = [name for name in job.named if name.endswith(".mcin")]
        if scripts and not self._listing.scripts:
            raise Unfamiliar
        writes = [Write(outputs=(path,), data=os.fsencode(self._listing.scripts[0])) for path in scripts[:1]]
        return [*writes, self._steps.command(job, "assemble", cached=not scripts)]

    def _holds_bitcode(self, path: str) -> bool:
        """An archive in a device link is one that the driver has made, of bitcode."""
        if path in self._bitcode or self._sources.get(path) == {None}:
            return True
        return path not in self._sources and os.path.isfile(path) and files.load(path)[:4] != b"\x7fELF"

    def _note_sources(self, job: Job) -> set[str | None]:
        sources = {source for name in job.named for source in self._sources.get(name, ())}
        if job.is_compile and job.words[-1] not in self._sources:
            sources = {job.words[-1]}
            if job.is_device and job.words[-1] not in self._invocation.inputs:
                raise Unfamiliar
        elif "-unbundle" in job.words:
            sources = {None}
        elif sources - {None} and not self._is_relocatable:
            sources -= {None}  # Old drivers offer each unit's device link the libraries too, which have nothing for it.
        self._sources |= dict.fromkeys(job.outputs, sources)
        return sources

    def _device_actions(self, job: Job, output: str, source: str, readers: list[Job]) -> list[Action]:
        is_relocatable = "-fgpu-rdc" in job.words
        makes_ir = "-emit-llvm-bc" in job.words or "-emit-llvm" in job.words
        if "-emit-obj" in job.words or ("-S" in job.words and not makes_ir):
            return device.compile_(self._steps, job, source)
        actions: list[Action] = [self._steps.command(job, "device")]
        if not makes_ir or any(reader.is_compile for reader in readers):
            return actions
        if any(reader.is_device_link for reader in readers) or (is_relocatable and readers):
            self._bitcode[output] = job
            if is_relocatable and readers[0].is_device_link:
                self._notes.append(self._steps.temporary("note"))
                actions.append(self._unit(source, [output], Link.HERE, self._notes[-1]))
            return actions
        kind = device.ForALaterLink if is_relocatable else Handover
        return [*actions, device.handover(job, job.outputs[0], job.outputs[0], source, kind)]

    def _unit(self, source: str, parts: list[str], link: Link, holder: str) -> Action:
        jobs = [self._bitcode[part] for part in parts]
        return device.BitcodeUnit(
            inputs=(holder, *(job.outputs[0] for job in jobs)),
            outputs=(holder,),
            source=source,
            architectures=tuple(job.value("-target-cpu") or "" for job in jobs),
            link=link,
            toolchain=jobs[0].words[0],
        )

    def _link_inputs(self) -> tuple[str, ...]:
        unbundled = [path for job in self._jobs if "-unbundle" in job.words for path in job.joined("-input=")]
        # hipcc takes the objects out of an archive, and the archive is the name that a user knows.
        lasting = [path for path in unbundled if not path.startswith(self._scratch)]
        return *dict.fromkeys([*self._invocation.link_inputs(), *lasting]), *self._notes


def _has_colours(words: list[str]) -> bool:
    """The driver would have told its jobs of a terminal, had it not been talking to a pipe."""
    is_decided = any(word.startswith(_COLOUR_FLAGS) and not re.search("=auto$", word) for word in words)
    return (
        os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR") and not is_decided
    )
