"""Makes a graph out of nvcc's listing. The commands run as nvcc wrote them."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from sasswrap import programs
from sasswrap.compilers import locate, options, ptxas
from sasswrap.compilers.nvcc import edges, intermediates, listing, units
from sasswrap.compilers.nvcc.command import NvccInvocation
from sasswrap.compilers.nvcc.dependencies import WriteDepfile
from sasswrap.compilers.nvcc.intermediates import NvccCommand
from sasswrap.compilers.nvcc.listing import Line, Listing, Role
from sasswrap.graph.actions import Action, Command, Deliver
from sasswrap.graph.device_code import Depfile, Handover, Link
from sasswrap.graph.model import Graph, Unfamiliar, can_write, diverted

_HOST_COMPILER = (Role.PREPROCESS, Role.HOST_COMPILE)
_NEVER_CACHED = (Role.HOST_LINK, Role.ARCHIVE, Role.RUN)
_TEMPORARY = re.compile(r"tmpxft_\w+-\d+_.*[^\"]$")


class Planner:
    def __init__(self, invocation: NvccInvocation, tool: str, scratch: str, listed: Listing) -> None:
        self._invocation, self._scratch, self._listing = invocation, scratch, listed
        self._edges = edges.Edges(listed.lines, invocation.inputs)
        self._env = listed.exported | dict(listed.assignments)
        self._command_env = tuple((self._env | {"TMPDIR": scratch} | locate.inside(tool)).items())
        self._verbose = invocation.has("-v", "-v2")

    def _lines(self, *roles: Role) -> list[Line]:
        return [line for line in self._listing.lines if line.role in roles]

    def graph(self, verbatim: bool) -> Graph:
        self._check()
        shown = self._listing.assignments if self._verbose else []
        preface = self._listing.warnings + "".join(f"{listing.PREFIX}{name}={value}\n" for name, value in shown)
        actions = [action for line in self._listing.lines for action in self._actions(line)]
        threads = int(self._invocation.last("-t") or 1) or len(os.sched_getaffinity(0))
        return Graph(
            (Action(announcement=preface), *actions),
            jobs=threads if self._listing.threaded else 1,
            uncacheable=None if self._writes_only_its_outputs() else "side_outputs",
            verbatim=verbatim,
            leftovers=tuple(
                line.text for line in self._lines(Role.REMOVE) if line.text not in self._invocation.outputs
            ),
        )

    def _check(self) -> None:
        """Refuse a listing in which machine code could be made, or packed, where we would not see it."""
        invocation, writers = self._invocation, self._edges.writers
        commands = [line for line in self._listing.lines if line.words]
        if self._lines(Role.RUN) != (commands[-1:] if invocation.has("-run") else []):  # A tool that we do not know.
            raise Unfamiliar
        if any(self._edges.source[line] is None for line in self._lines(Role.ASSEMBLE, Role.CICC, Role.FRONT_END)):
            raise Unfamiliar
        for line in self._lines(Role.PACK):
            packed = edges.images(line)
            if len(packed) != sum(word.startswith("--image") for word in line.words):
                raise Unfamiliar
            for kind, _, path in packed:
                made_in_sight = path in writers and writers[path].role in (Role.ASSEMBLE, Role.DEVICE_LINK)
                if kind == "elf" and not made_in_sight and path not in invocation.inputs:
                    raise Unfamiliar
        if invocation.mode == "-cubin" and not any(map(self._kind_written_by, self._listing.lines)):
            raise Unfamiliar

    def _writes_only_its_outputs(self) -> bool:
        touched = map(os.path.normpath, [*self._edges.writers, *(line.text for line in self._lines(Role.REMOVE))])
        lasting = {path for path in touched if os.path.dirname(path) != self._scratch}
        return lasting == set(map(os.path.normpath, self._invocation.outputs))

    def _announcement(self, line: Line) -> str:
        lead = {Role.FILTER: listing.FILTER, Role.REMOVE: "rm "}.get(line.role, "")
        return f"{listing.PREFIX}{lead}{line.text}\n" * self._verbose

    def _actions(self, line: Line) -> Iterator[Action]:
        if line.role is Role.REMOVE:  # That is done at the end. Under --threads the listing has these out of order.
            yield Action(announcement=self._announcement(line))
        elif line.role is Role.FILTER:
            yield from (self._depfile_writer(line), Depfile(outputs=(line.text,)))
        else:
            yield from self._actions_of_command(line)

    def _actions_of_command(self, line: Line) -> Iterator[Action]:
        kind, source = self._kind_written_by(line), self._edges.source[line]
        output = place = next(iter(edges.outputs(line)), "")
        if kind and not output.startswith(self._scratch):  # No unpatched image may stand under its real name.
            if not can_write(output):
                raise Unfamiliar
            place = diverted(output, self._scratch, f"output-{len(self._lasting_before(line))}")
        feeds = list(self._feeds(line))
        yield from feeds
        yield (command := self._command(line, {output: place}, [(f.inputs[0], f.outputs[0]) for f in feeds]))
        if kind:
            # nvlink does not see a bare cubin or fatbin as it was given: nvcc wraps it in an object first.
            linked = () if source else (*command.inputs, *self._invocation.link_inputs())
            yield Handover(
                inputs=(place,),
                outputs=(place,),
                kind=kind,
                source=source,
                link_inputs=linked,
                toolchain=self._ptxas if kind == "ptx" else None,
                assembled_by=ptxas.assembling(feeds, command.env) if line.role is Role.ASSEMBLE else None,
            )
        if source and self._completes_a_unit(line, source):
            yield self._unit(line, source, line.value("--embedded-fatbin") or place)
        if place != output:
            yield Deliver(inputs=(place,), outputs=(output,), stream=None)

    def _lasting_before(self, line: Line) -> list[str]:
        earlier = self._listing.lines[: self._listing.lines.index(line)]
        return [path for other in earlier for path in edges.outputs(other) if not path.startswith(self._scratch)]

    def _kind_written_by(self, line: Line) -> str | None:
        """For a target that is PTX alone, ptxas only checks it. nvlink can also write a linker script."""
        if not line.value("-o") or line.value("--gen-host-linker-script"):
            return None
        if line.role is Role.CICC and line.value("-o") not in self._edges.read and "--emit-optix-ir" not in line.words:
            return "ptx" if (line.value("-o") or "").endswith(".ptx") or self._invocation.mode == "-ptx" else None
        return "cubin" if line.role in (Role.ASSEMBLE, Role.DEVICE_LINK) else None

    def _command(self, line: Line, places: dict[str, str], substitutes: list[tuple[str, str]]) -> Command:
        inputs, outputs = self._edges.inputs(line), [places.get(p, p) for p in edges.outputs(line)]
        if line.role is Role.DEVICE_LINK:
            inputs += units.link_inputs(line)
        mentioned = map(os.path.basename, [*(name for word in line.words for name in edges.names_in(word)), *inputs])
        feeders = self._edges.feeders(line) if line.role in _HOST_COMPILER else [line]
        is_generated = line.role in _HOST_COMPILER and bool(feeders)
        return NvccCommand(
            name=line.name,
            argv=line.with_paths(places).argv(self._env, [old for old, _ in substitutes]),
            env=tuple(self._env.items()) if line.role is Role.RUN else self._command_env,
            inputs=tuple(dict.fromkeys(inputs)),
            outputs=tuple(outputs),
            barrier=is_generated or line.role in _NEVER_CACHED,
            announcement=self._announcement(line),
            interactive=line.role is Role.RUN,
            watched=line.role is not Role.RUN,
            uncacheable="link" if line.role in _NEVER_CACHED else None,
            names=(*intermediates.unit_hashes(feeders), *filter(_TEMPORARY.match, dict.fromkeys(mentioned))),
            anonymous=() if line.role in _HOST_COMPILER else tuple(self._lasting_output(line, places)),
            substitutes=tuple(substitutes),
            only_preprocesses=line.role is Role.PREPROCESS,
            # Where no line marker stops it, clang puts a checksum of each included file in the debug info.
            embeds=line.role is Role.PACK
            or (line.role is Role.HOST_COMPILE and (is_generated or not any(w[:2] == "-g" for w in line.words))),
            links=line.role is Role.DEVICE_LINK,
            line=line.with_paths(places),
            scratch=self._scratch,
            is_threaded=self._listing.threaded,
        )

    def _lasting_output(self, line: Line, places: dict[str, str]) -> list[str]:
        return [places.get(path, path) for path in line.values("-o") if not path.startswith(self._scratch)]

    def _feeds(self, line: Line) -> Iterator[Handover]:
        """Each reader gets PTX of its own, as one file can be compiled for two chips that blocks tell apart."""
        if line.role is Role.PACK:  # The driver gives its own ptxas the flags that are packed with the PTX.
            found = [(path, arch) for kind, arch, path in edges.images(line) if kind == "ptx"]
            flags = options.split(line.value("--cmdline") or "")
        elif line.role is Role.ASSEMBLE and line.value("-o"):
            texts = [word for flag, word in pairwise(line.words) if word.endswith(".ptx") and flag != "-o"]
            found, flags = [(path, line.value("-arch") or "") for path in texts], list(line.words[1:])
        else:
            return
        for number, (path, arch) in enumerate(found):
            writer = self._edges.writers.get(path)
            edited = diverted(path, self._scratch, f"edited-{self._listing.lines.index(line)}-{number}")
            source = (writer and self._edges.source[writer]) or path
            yield ptxas.Ptxas(flags).feed(self._ptxas, path, edited, source, arch.replace("compute", "sm") or None)

    @cached_property
    def _ptxas(self) -> str | None:
        """The one that the listing's own PATH leads to."""
        named = next((line.words[0] for line in self._lines(Role.ASSEMBLE) if line.name == "ptxas"), "ptxas")
        return programs.find(named, (os.environ | self._env).get("PATH", ""))

    def _depfile_writer(self, line: Line) -> WriteDepfile:
        invocation, lines, source = self._invocation, self._listing.lines, self._edges.source
        earlier = [e for e in lines[: lines.index(line)] if e.role is Role.PREPROCESS and not self._edges.feeders(e)]
        # Where several sources share a depfile, each overwrites it.
        begun = [path for path in invocation.inputs if path in map(source.get, earlier)]
        owners = [
            path for path in begun if os.path.normpath(invocation.depfile_of(path)) == os.path.normpath(line.text)
        ]
        if not owners or not can_write(line.text):  # nvcc has its own words and status for that.
            raise Unfamiliar
        preprocessed = [edges.outputs(e)[0] for e in earlier if source[e] == owners[-1]]
        return WriteDepfile(
            inputs=tuple(sorted(preprocessed, key=lambda path: path.endswith(".cpp4.ii"))),
            outputs=(line.text,),
            announcement=self._announcement(line),
            target=invocation.dependency_target(owners[-1]),
            system_headers=not invocation.has("-MMD"),
            phony=invocation.has("-MP"),
        )

    def _completes_a_unit(self, line: Line, source: str) -> bool:
        is_packed = any(self._edges.source[pack] == source for pack in self._lines(Role.PACK))
        return line.role is Role.PACK if is_packed else self._kind_written_by(line) == "cubin"

    def _unit(self, line: Line, source: str, holder: str) -> units.NvccUnit:
        packed, is_embedded = edges.images(line), bool(line.value("--embedded-fatbin"))
        has_lto = any(kind == "nvvm" for kind, _, _ in packed)
        if self._lines(Role.DEVICE_LINK) and not self._invocation.has("-r"):
            link = Link.HERE
        else:
            link = Link.BY_DRIVER if is_embedded else Link.ELSEWHERE
        relocatable = "--device-c" in line.words or has_lto
        texts = units.texts([other for other in self._listing.lines if self._edges.source[other] == source])
        return units.NvccUnit(
            inputs=(holder, *texts),
            outputs=(holder,),
            source=source,
            architectures=tuple(dict.fromkeys(arch for _, arch, _ in packed)),
            relocatable=relocatable,
            link=link,
            bypasses="ptx" if has_lto else None,
            is_embedded=is_embedded,
        )
