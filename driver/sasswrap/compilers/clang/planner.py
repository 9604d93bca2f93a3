"""Turns clang's jobs into a graph. An output that holds device code is made in the scratch folder, and then moved."""

from __future__ import annotations

import os
import re
from dataclasses import replace

from sasswrap import files
from sasswrap.compilers import locate
from sasswrap.compilers.clang import device, host, linker_wrapper, nvptx, units
from sasswrap.compilers.clang.command import ClangInvocation
from sasswrap.compilers.clang.jobs import Job
from sasswrap.compilers.clang.listing import Listing
from sasswrap.compilers.clang.steps import Steps
from sasswrap.graph.actions import Action, Command, Deliver, Write
from sasswrap.graph.device_code import Depfile, Handover, Link
from sasswrap.graph.model import Ask, Graph, Unfamiliar

_COLOUR_FLAGS = ("-fno-color-diagnostics", "-fno-diagnostics-color", "-fdiagnostics-color")


class Planner:
    def __init__(self, invocation: ClangInvocation, listing: Listing, scratch: str, ask: Ask) -> None:
        self._invocation, self._listing, self._scratch, self._ask = invocation, listing, scratch, ask
        self._jobs = [Job(words) for words in listing.jobs]
        env = (*listing.exported.items(), *locate.variables_for(listing.driver[0]))
        colours, self._verbose = _has_colours(listing.driver), invocation.has("-v")
        self._steps = Steps(
            scratch, env, colours, self._verbose, listing.name, listing.driver[0], set(invocation.inputs)
        )
        choices = [word for word in listing.driver if re.fullmatch("-f(no-)?(gpu|cuda)-rdc", word)]
        self._is_relocatable = bool(choices) and "no-" not in choices[-1]
        self._sources: dict[str, set[str | None]] = {}
        """For each file that a job writes, where its device code is from. None is an object."""
        self._bitcode: set[str] = set()
        self._relocatable: dict[str, list[Job]] = {}
        """For each file, the jobs that made the relocatable device code in it."""
        self._architectures: dict[str, list[str]] = {}
        """For each file, those of the device code in it that is packed for clang-linker-wrapper."""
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
        if job.is_host_link:
            link = self._linker_wrapper(job, None) if job.is_linker_wrapper else self._steps.command(job, "link", False)
            return [replace(link, removes_on_failure=(output,))]
        self._note_contents(job, output)
        is_lasting = not output.startswith(self._scratch)
        holds_no_image = job.is_compile and not job.is_device and not host.bundle_to_fill_in(job) and output != "-"
        holds_no_image &= not self._relocatable.get(output)
        place = self._steps.temporary(os.path.basename(output)) if is_lasting and not holds_no_image else output
        job = job.with_output(output, place)
        for path in job.values("-dependency-file"):
            job = job.with_output(path, written := self._steps.temporary(os.path.basename(path)))
            self._depfiles.append(Depfile(outputs=(written,), after_failure=True))
            self._depfiles.append(Deliver(inputs=(written,), outputs=(path,), after_failure=True))
            self._depfiles += [Depfile(outputs=(path,), barrier=True)] * (not readers)
        source = next(iter(sources)) if len(sources) == 1 else None
        actions = self._actions_of_a_step(job, output, source, readers) + self._unit(job, output, source, readers)
        if is_lasting:
            actions = [replace(a, removes_on_failure=(output,)) if isinstance(a, Command) else a for a in actions]
        if is_lasting and not readers:  # If we are stopped in between, an old object must not look up to date.
            actions, self._depfiles = actions + self._depfiles, []
        self._steps.known.add(output)
        return actions + [Deliver(inputs=(place,), outputs=(output,))] * (place != output)

    def _actions_of_a_step(self, job: Job, output: str, source: str | None, readers: list[Job]) -> list[Action]:
        if job.is_device_link:
            bitcode = {name for name in job.named if self._holds_bitcode(name)}
            source = None if self._is_relocatable else source
            return device.link(self._steps, job, source, bitcode, self._link_inputs(job))
        if job.is_device and source:
            return self._device_actions(job, output, source, readers)
        if job.is_compile:
            return host.compile_(self._steps, job)
        if job.is_bundler or job.is_packager or job.is_fatbinary:
            return [self._steps.command(job, "fatbinary" if job.is_fatbinary else "bundle", cached=source is not None)]
        if job.is_ptxas or job.is_linker_wrapper:
            if not source:
                raise Unfamiliar
            return nvptx.assemble(self._steps, job, source) if job.is_ptxas else [self._linker_wrapper(job, source)]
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

    def _note_contents(self, job: Job, output: str) -> None:
        if job.is_device_link or job.is_linker_wrapper:
            return
        self._relocatable[output] = [part for name in job.named for part in self._relocatable.get(name, ())]
        self._relocatable[output] += [job] * (job.is_ptxas and "-c" in job.words)
        own = re.findall(r",arch=((?:gfx|sm_)[^,]*)", ",".join(job.words)) if job.is_packager else []
        self._architectures[output] = own or [arch for name in job.named for arch in self._architectures.get(name, ())]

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
        makes_ir = "-emit-llvm-bc" in job.words or "-emit-llvm" in job.words
        if "-emit-obj" in job.words or ("-S" in job.words and not makes_ir):
            assembler = next((reader for reader in readers if reader.is_ptxas), None)
            ptx = [] if job.is_for_amd else [nvptx.handover(job.outputs[0], source, assembler)]
            return [*device.compile_(self._steps, job, source), *ptx]
        actions: list[Action] = [self._steps.command(job, "device")]
        if not makes_ir or any(reader.is_compile for reader in readers):
            return actions
        is_relocatable = "-fgpu-rdc" in job.words or "-fopenmp-is-target-device" in job.words
        if any(reader.is_device_link or reader.is_packager for reader in readers) or (is_relocatable and readers):
            self._bitcode.add(output)
            self._relocatable[output] = [job] * is_relocatable
            if job.is_for_amd:  # The passes have its IR inside the device link.
                return actions
        kind = device.ForALaterLink if is_relocatable and job.is_for_amd else Handover
        return [*actions, device.handover(job, job.outputs[0], job.outputs[0], source, kind)]

    def _unit(self, job: Job, output: str, source: str | None, readers: list[Job]) -> list[Action]:
        """Relocatable code leaves a note for the link in the last file that holds it."""
        if not (source and (parts := self._relocatable.get(output))):
            return []
        if not readers:
            is_bare = not (job.is_bundler or self._architectures[output])
            return [units.unit(source, parts, Link.ELSEWHERE if is_bare else Link.BY_DRIVER, job.outputs[0])]
        if readers[0].is_device_link or readers[0].is_linker_wrapper:
            self._notes.append(self._steps.temporary("note"))
            return [units.unit(source, parts, Link.HERE, self._notes[-1])]
        return []

    def _linker_wrapper(self, job: Job, source: str | None) -> Command:
        archs = [arch for name in job.named for arch in self._architectures.get(name, ())]
        if job.is_host_link:
            archs += linker_wrapper.architectures_of_inputs(job, set(self._sources), self._ask)
        return linker_wrapper.command(self._steps, job, dict.fromkeys(archs), source, self._link_inputs(job))

    def _link_inputs(self, link: Job) -> tuple[str, ...]:
        named = [path for job in self._jobs if "-unbundle" in job.words for path in job.joined("-input=")]
        if link.is_linker_wrapper and link.is_host_link:  # Its words have those of -Wl and of the config files too.
            named += ClangInvocation(link.words[1:]).link_inputs()
        # hipcc takes the objects out of an archive, and the archive is the name that a user knows.
        lasting = [path for path in named if not path.startswith(self._scratch) and path not in self._sources]
        return *dict.fromkeys([*self._invocation.link_inputs(), *lasting]), *self._notes


def _has_colours(words: list[str]) -> bool:
    """The driver would have told its jobs of a terminal, had it not been talking to a pipe."""
    is_decided = any(word.startswith(_COLOUR_FLAGS) and not re.search("=auto$", word) for word in words)
    return (
        os.isatty(2) and os.environ.get("TERM", "dumb") != "dumb" and not os.environ.get("NO_COLOR") and not is_decided
    )
