"""Makes a plan out of nvcc's own listing. The commands run as nvcc wrote them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from sasswrap import files
from sasswrap.compilers import depfile, locate, ptx_reads
from sasswrap.compilers.nvcc import dependencies, flags, gcc_style, graph, intermediates, listing, recipes, units
from sasswrap.compilers.nvcc.command import NvccInvocation
from sasswrap.compilers.nvcc.listing import Line, Listing, Role
from sasswrap.plan.model import Feed, Link, Plan, Site, Step, Unfamiliar, Unit, diversion, substitution
from sasswrap.plan.recipe import Ask, Reads

_PREFIX = "tmpxft_00000000_"


def make(invocation: NvccInvocation, tool: str, scratch: str, more_dependencies: list[str], ask: Ask) -> Plan:
    if invocation.has(*flags.NOT_IN_THE_DRY_RUN) or "-" in invocation.inputs:  # A dry run would use up stdin.
        raise Unfamiliar
    translation = gcc_style.Translation()
    text = _listed(invocation, tool, invocation.args, scratch, ask)
    if text is None and gcc_style.is_needed(invocation) and not gcc_style.wants_host_compiler(invocation):
        translation = gcc_style.translate(invocation, with_stand_ins=True)
        text = _listed(invocation, tool, translation.args, scratch, ask)
    if text is None:
        raise Unfamiliar
    # Temporary names hold nvcc's process id and reach the object. With a fixed one, builds repeat.
    identity = list(map(os.path.basename, invocation.sources))
    if intermediates.PATH_AS_ID in text:  # Then they make up a unit's id, which no other unit may share.
        identity = list(map(os.path.abspath, invocation.inputs + invocation.outputs))
    prefix = f"tmpxft_{files.digest(ascii(identity).encode())[:8]}_"
    listed = listing.parse(text.replace(_PREFIX, prefix), scratch)
    for line in listed.lines:
        translation.restore(line)
    plan = _Planner(invocation, tool, scratch, listed, more_dependencies).plan()
    plan.verbatim = not translation.stand_ins
    return plan


def _listed(invocation: NvccInvocation, tool: str, args: list[str], scratch: str, ask: Ask) -> str | None:
    def question() -> tuple[str | None, Reads]:
        text = listing.dry_run(tool, args, scratch)
        if text and (pid := re.search(re.escape(scratch) + r"/(tmpxft_[0-9a-f]{8}_)", text)):
            text = re.sub(r"_[0-9a-f]+(?=_std(out|err)\b)", "", text.replace(pid[1], _PREFIX))
        return text, recipes.of_the_driver(tool, text or "")

    # nvcc resolves the links in its sources' paths, and checks that what it needs is there.
    needed = [*invocation.inputs, *(os.path.dirname(path) or "." for path in invocation.outputs)]
    facts = [os.path.realpath(path) if os.path.exists(path) else "" for path in needed]
    return ask([tool, *args, "", *(word for option in invocation.options for word in option.words), *facts], question)


class _Planner:
    def __init__(self, invocation: NvccInvocation, tool: str, scratch: str, listed: Listing, more: list[str]) -> None:
        self._invocation, self._scratch = invocation, scratch
        self._listing, self._more_dependencies = listed, more
        self._graph = graph.Graph(listed.lines, invocation.sources)
        self._env = dict(os.environ) | dict(listed.assignments)
        self._step_env = self._env | {"TMPDIR": scratch} | locate.inside(tool)
        self._recipes = recipes.Recipes(listed, self._graph.writers, scratch, self._step_env)
        self._diverted: dict[str, str] = {}
        self._steps: dict[Line, Step] = {}
        self._verbose = invocation.has("-v", "-v2")

    def _lines(self, *roles: Role) -> list[Line]:
        return [line for line in self._listing.lines if line.role in roles]

    def plan(self) -> Plan:
        self._check()
        for line in self._listing.lines:
            self._steps[line] = self._step(line)
        threads = int(self._invocation.last("-t") or 1) or len(os.sched_getaffinity(0))
        shown = self._listing.assignments if self._verbose else []
        preface = self._listing.warnings + "".join(f"{listing.PREFIX}{name}={value}\n" for name, value in shown)
        return Plan(
            list(self._steps.values()),
            self._step_env,
            uncacheable=self._why_uncacheable(),
            sites=[*map(self._site, self._image_writers()), *self._ptx_outputs()],
            feeds=[feed for line in self._lines(Role.ASSEMBLE, Role.PACK) for feed in self._feeds(line)],
            units=[unit for source in self._invocation.sources for unit in self._units(source)],
            jobs=threads if self._listing.threaded else 1,
            preface=os.fsencode(preface),
            on_failure=self._on_failure,
            leftovers=[line.text for line in self._lines(Role.REMOVE) if line.text not in self._invocation.outputs],
        )

    def _check(self) -> None:
        """Refuse a listing in which machine code could be made, or packed, where we would not see it."""
        invocation, writers = self._invocation, self._graph.writers
        commands = [line for line in self._listing.lines if line.words]
        if self._lines(Role.RUN) != (commands[-1:] if invocation.has("-run") else []):  # A tool that we do not know.
            raise Unfamiliar
        if any(self._graph.source[line] is None for line in self._lines(Role.ASSEMBLE, Role.CICC, Role.FRONT_END)):
            raise Unfamiliar
        for line in self._lines(Role.PACK):
            packed = graph.images(line)
            if len(packed) != sum(word.startswith("--image") for word in line.words):
                raise Unfamiliar
            for kind, _, path in packed:
                made_in_sight = path in writers and writers[path].role in (Role.ASSEMBLE, Role.DEVICE_LINK)
                if kind == "elf" and not made_in_sight and path not in invocation.inputs:
                    raise Unfamiliar
        if invocation.mode == "-cubin" and not self._image_writers():
            raise Unfamiliar

    def _step(self, line: Line) -> Step:
        step = Step(self._work(line), [self._steps[earlier] for earlier in self._graph.after[line]])
        step.name = line.name
        if line.role in recipes.ROLES:
            step.recipe = partial(self._recipes.make, line, self._diverted)
        if line.role is Role.RUN:
            step.env, step.interactive = self._env, True
        if self._verbose:
            lead = {Role.FILTER: listing.FILTER, Role.REMOVE: "rm "}.get(line.role, "")
            step.announcement = os.fsencode(f"{listing.PREFIX}{lead}{line.text}\n")
        return step

    def _work(self, line: Line) -> list[str] | Callable[[], None]:
        if line.role is Role.FILTER:
            return self._depfile_writer(line)
        if line.role is Role.REMOVE:  # Done at the end. Under --threads the listing has these out of order.
            return lambda: None
        if line.role is Role.ARCHIVE:  # nvcc starts a new archive, without saying so.
            return ["/bin/sh", "-c", f'rm -f -- "$1"; set --; {line.text}', "sh", *graph.outputs(line)]
        return ["/bin/sh", "-c", line.text]

    def _depfile_writer(self, line: Line) -> Callable[[], None]:
        invocation, lines = self._invocation, self._listing.lines
        earlier = [e for e in lines[: lines.index(line)] if e.role is Role.PREPROCESS and not self._graph.after[e]]
        begun = {self._graph.source[e] for e in earlier}
        # Where several sources share a depfile, each overwrites it.
        owners = [
            s
            for s in invocation.sources
            if s in begun and os.path.normpath(invocation.depfile_of(s)) == os.path.normpath(line.text)
        ]
        if not owners:
            raise Unfamiliar
        own = [e for e in earlier if self._graph.source[e] == owners[-1]]
        preprocessed = sorted((graph.outputs(e)[0] for e in own), key=lambda path: path.endswith(".cpp4.ii"))
        target = invocation.dependency_target(owners[-1])

        def write() -> None:
            text = dependencies.render(target, preprocessed, not invocation.has("-MMD"), invocation.has("-MP"))
            files.write(line.text, depfile.extend(text, self._more_dependencies))

        if not os.access(os.path.dirname(line.text) or ".", os.W_OK):
            raise Unfamiliar  # nvcc has its own words and status for that.
        return write

    def _on_failure(self, status: int) -> tuple[int, bytes]:
        status = status if status > 0 else 128 - status
        return (255 if self._listing.threaded else status, f"# --error {status:#x} --\n".encode() * self._verbose)

    def _why_uncacheable(self) -> str | None:
        """A plan that passes writes nothing but the call's outputs and its temporary files."""
        if any(map(recipes.expands, self._lines(*recipes.ROLES))):
            return "shell_expansion"
        touched = map(os.path.normpath, [*self._graph.writers, *(line.text for line in self._lines(Role.REMOVE))])
        lasting = {path for path in touched if os.path.dirname(path) != self._scratch}
        return "side_outputs" if lasting != set(map(os.path.normpath, self._invocation.outputs)) else None

    def _image_writers(self) -> list[Line]:
        """For a target that is PTX alone, ptxas only checks it. nvlink can also write a linker script."""
        lines = self._lines(Role.ASSEMBLE, Role.DEVICE_LINK)
        return [line for line in lines if line.value("-o") and not line.value("--gen-host-linker-script")]

    def _site(self, line: Line) -> Site:
        output = graph.outputs(line)[0]

        def divert() -> str:
            path = self._diverted[output] = diversion(output, self._scratch, self._listing.lines.index(line))
            line.redirect_output(path)
            self._steps[line].work = self._work(line)
            return path

        def link_inputs() -> list[str]:
            # nvlink does not see a bare cubin or fatbin as it was given: nvcc wraps it in an object first.
            return units.link_inputs(line) + self._invocation.link_inputs()

        return Site(self._steps[line], output, divert, self._graph.source[line], link_inputs)

    def _ptx_outputs(self) -> list[Site]:
        lines = self._lines(Role.CICC) if self._invocation.mode == "-ptx" else []
        return [replace(self._site(line), kind="ptx") for line in lines if line.value("-o")]

    def _feeds(self, line: Line) -> list[Feed]:
        """Each reader gets PTX of its own, as one file can be compiled for two chips that blocks tell apart."""
        if line.role is Role.PACK:
            found = [(path, arch) for kind, arch, path in graph.images(line) if kind == "ptx"]
        else:
            found = [
                (word, line.value("-arch") or "") for word in line.words if word.endswith(".ptx") and line.value("-o")
            ]

        def substitute(path: str, number: int, data: bytes) -> None:
            line.redirect_input(
                path, substitution(path, self._scratch, f"{self._listing.lines.index(line)}-{number}", data)
            )
            self._steps[line].work = self._work(line)

        def source(path: str) -> str:
            return self._graph.source[self._graph.writers[path]] or path if path in self._graph.writers else path

        limit = ptx_reads.max_registers(line.words)
        return [
            Feed(
                self._steps[line],
                path,
                partial(substitute, path, n),
                source(path),
                arch.replace("compute", "sm"),
                limit,
            )
            for n, (path, arch) in enumerate(found)
        ]

    def _units(self, source: str) -> list[Unit]:
        lines = [line for line in self._listing.lines if self._graph.source[line] == source]
        packs = [line for line in lines if line.role is Role.PACK]
        found = []
        for line in packs or [line for line in self._image_writers() if line in lines]:
            packed = graph.images(line)
            if self._lines(Role.DEVICE_LINK) and not self._invocation.has("-r"):
                link = Link.HERE
            else:
                link = Link.BY_DRIVER if line.value("--embedded-fatbin") else Link.ELSEWHERE
            found.append(
                Unit(
                    self._steps[line],
                    source,
                    architectures=list(dict.fromkeys(arch for _, arch, _ in packed)),
                    relocatable="--device-c" in line.words or any(kind == "nvvm" for kind, _, _ in packed),
                    link=link,
                    functions=partial(units.functions, lines),
                    attach=partial(units.attach, line),
                    bypasses="ptx" if any(kind == "nvvm" for kind, _, _ in packed) else None,
                )
            )
        return found
