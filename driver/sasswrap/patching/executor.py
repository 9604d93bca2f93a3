"""Does the actions that `rewrite` puts in a graph, and checks coverage when the graph has run."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from sasswrap import files, programs
from sasswrap.cache.actions import ActionCache
from sasswrap.cache.session import Session
from sasswrap.containers import llvm, walk
from sasswrap.containers.image import Image, Place
from sasswrap.counters import Uncacheable
from sasswrap.engine import own_code, run
from sasswrap.errors import Damaged, Error
from sasswrap.graph.actions import Action, Command, Deliver
from sasswrap.graph.child import Child, Messages
from sasswrap.graph.device_code import Handover, Unit
from sasswrap.graph.model import Graph
from sasswrap.graph.runner import Executor
from sasswrap.ir.kinds import KINDS
from sasswrap.patching import depfiles, fallback, notes, rewrite
from sasswrap.patching.coverage import Coverage
from sasswrap.patching.patcher import Patcher
from sasswrap.patching.rewrite import AddDependencies, LeaveNote, RunPasses, Splice
from sasswrap.patching.splicing import Splicer

if TYPE_CHECKING:
    from sasswrap.patching.grafts import Reassembler

_ADVICE = "Simplify the command, or leave the block out with SASSWRAP_SKIP."


class PatchingExecutor(Executor):
    """`graph` is the adapter's. `patched` is that with the passes in it."""

    def __init__(
        self, patcher: Patcher, graph: Graph, scratch: str, caching: tuple[Session, ActionCache] | None
    ) -> None:
        self._patcher, self._configs, self._graph, self._scratch = patcher, patcher.configs, graph, scratch
        self._session, self._cache = (caching[0] if caching else None), (caching[1] if caching else None)
        self._splicer = self._cache and Splicer(self._cache)
        self._sources = rewrite.sources_of(graph)
        self._delivered: dict[str, list[str]] = {}
        self._seen_written: list[str] = []
        self._seen_by_the_link: list[str] = []
        self._unread: list[tuple[Handover, Damaged]] = []
        self._wanted = self._find_wanted()
        self.patched = rewrite.rewrite(graph, self._wanted, scratch, splices=bool(caching))
        if self._session:
            self._session.later(self._prepare)

    def _marks(self) -> Iterator[Handover | Unit]:
        for action in self._graph.actions:
            parts = action.split if isinstance(action, Command) else [action]
            yield from (part for part in parts if isinstance(part, (Handover, Unit)))

    def _find_wanted(self) -> dict[str | None, frozenset[str]]:
        call = self._patcher.call
        sources = {*call.configs, *(mark.source for mark in self._marks())}
        wanted = {
            source: frozenset(kind for stage in self._configs.stages_of(source) for kind in stage.kinds)
            for source in sources
            if call.config_of(source)
        }
        if links := [mark for mark in self._marks() if isinstance(mark, Handover) and mark.source is None]:
            inputs = [path for link in links for path in link.link_inputs if not path.startswith(self._scratch)]
            noted = {kind for claim in self._configs.claims_of(None, inputs) for kind in claim.stage.kinds}
            if kinds := noted.union(*wanted.values()):
                wanted[None] = frozenset(kinds)
        return wanted

    def _prepare(self) -> None:
        """Do now, while a compiler runs, what would else hold up the first pass."""
        handovers = [action.handover for action in self.patched.actions if isinstance(action, RunPasses)]
        for source, kind in dict.fromkeys((handover.source, handover.kind) for handover in handovers):
            own_code.digest()
            for stage in self._configs.stages_of(source, [kind]):
                KINDS[kind].prepare()
                stage.pass_.prepare(kind)

    def use_spare_time(self) -> bool:
        return bool(self._session and self._session.use_spare_time())

    def recall(self, command: Command) -> Messages | None:
        return self._splicer.recall(command) if self._splicer else None

    def remember(self, child: Child) -> None:
        self._seen_written += child.report.files_written() if child.report else []
        if child.command.links and (trace := child.trace(self._scratch, self._patcher.call.invocation.outputs)):
            found = [path for path in trace.contents if path not in child.command.inputs and notes.is_in(path)]
            self._seen_by_the_link += found
            trace.refusal = trace.refusal or (Uncacheable("hidden_inputs", found[0]) if found else None)
        if self._splicer:
            self._splicer.remember(child)

    def perform(self, action: Action) -> Messages:
        if isinstance(action, Splice):
            assert self._splicer
            if (messages := self._splicer.splice(action.command.substituted())) is not None:
                files.write(action.outputs[-1], b"")
            return messages or []
        work = None
        if isinstance(action, RunPasses):
            work = partial(self._run_passes, action.handover)
        elif isinstance(action, LeaveNote):
            work = partial(self._leave_note, action.unit)
        elif isinstance(action, AddDependencies):
            work = partial(depfiles.extend, action.outputs[0], self._configs.dependencies(), action.every_rule)
        elif isinstance(action, Deliver):
            if self._cache:
                self._cache.supply(*action.inputs)
            self._delivered |= dict.fromkeys(action.destinations(), self._sources.get(action.outputs[0], []))
        return self._cache.perform(action, work) if self._cache else [(1, (work or action.perform)() or b"")]

    def _link_inputs(self, handover: Handover) -> list[str]:
        return list(filter(os.path.isfile, (*handover.link_inputs, *self._seen_by_the_link)))

    def _run_passes(self, handover: Handover) -> None:
        patcher, kind, source = self._patcher, handover.kind, handover.source
        place = Place(source or f"the device link of {' '.join(patcher.call.invocation.products)}")
        if why := handover.obstacle():
            claims = [c for c in self._configs.claims_of(source, self._link_inputs(handover)) if kind in c.stage.kinds]
            coverage = Coverage(claims, patcher.ledger, _ADVICE)
            for claim in (claim for claim in claims if claim.may_select(handover.arch or "")):
                coverage.cannot_reach(claim, place, handover.arch or "", why)
            patcher.findings += coverage.findings()
            patcher.ledger.handed_over.add((source, kind))
        if why or (data := handover.take()) is None:
            return
        try:
            image = handover.described(KINDS[kind].read(data))
            if handover.inputs[0] not in self._sources or not handover.inputs[0].startswith(self._scratch):
                run.lift(image, place)
        except Damaged as cause:
            if handover.inputs[0] in patcher.call.invocation.inputs:  # The compiler has its own words for that.
                self._unread.append((handover, cause))
                return
            raise Place(f"the {kind} from {place.label}").damaged(cause) from None
        if source is None:
            new = patcher.patch_linked(image, place, self._link_inputs(handover), None)
        else:
            new = patcher.patch_compiled(image, place, source, self._reassembler(handover))
        if new != data:
            handover.give(new)
            if self._splicer and KINDS[kind].same_but_for_code(data, new):
                self._splicer.note(handover.outputs[0], data, new)

    def _reassembler(self, handover: Handover) -> Reassembler | None:
        if not (handover.assembled_by and any(stage.grafts for stage in self._configs.stages_of(handover.source))):
            return None
        from sasswrap.patching.grafts import Reassembler

        return Reassembler(handover.assembled_by, self._scratch, self._cache)

    def _leave_note(self, unit: Unit) -> None:
        if (note := self._patcher.finish_unit(unit)) and self._splicer:
            self._splicer.note(unit.outputs[0], notes.ANY_DIGEST, note.digest.encode())

    def _copies_by_a_script(self) -> dict[str, list[str]]:
        """A script in the place of ptxas or a shader compiler has the code before the passes do."""
        call = self._patcher.call
        commands = [action for action in self._graph.actions if isinstance(action, Command)]
        if [command.argv[0] for command in commands] != [call.tool] or not programs.script_text(call.tool):
            return {}
        seen = (*self._seen_written, *(self._cache.written if self._cache else ()))
        paths = (path for path in seen if not path.startswith(self._scratch))
        return {path: call.invocation.device_sources[:1] for path in paths if fallback.holds_device_code(path, False)}

    def check_coverage(self) -> None:
        """A host link copies what its inputs hold, so those are read in place of its output, which can be huge."""
        patcher, call = self._patcher, self._patcher.call
        for handover, _ in self._unread:
            if any(stage.block.applies for stage in self._configs.stages_of(handover.source, [handover.kind])):
                raise Error(f"the PTX of {handover.source} cannot be read, so its passes cannot run. {_ADVICE}")
        patcher.ledger.is_complete = True
        links = [a for a in self._graph.actions if isinstance(a, Command) and a.uncacheable == "link"]
        links = [link for link in links if not all(path.startswith(self._scratch) for path in link.outputs)]
        linked = {path for link in links for path in link.outputs}
        written = {path: self._sources.get(path) or sources for path, sources in call.invocation.products.items()}
        read = {path for action in self._graph.actions if isinstance(action, Command) for path in action.inputs}
        # What -save-temps keeps from before the passes is no result.
        delivered = {path: sources for path, sources in self._delivered.items() if sources or path not in read}
        delivered = self._copies_by_a_script() | delivered
        written = {
            p: sources for p, sources in (delivered | written).items() if call.has_written(p) and p not in linked
        }
        written |= {p: self._sources.get(p, []) for link in links for p in link.inputs if p.startswith(self._scratch)}
        inputs = [p for m in self._marks() if isinstance(m, Handover) for p in self._link_inputs(m)]
        for path, sources in written.items():
            subjects: list[str | None] = [*sources] or [None] * call.invocation.links
            claims = [
                claim for source in subjects for claim in self._configs.claims_of(source, () if source else inputs)
            ]
            if not claims or path in call.invocation.depfiles:
                continue
            coverage, label = Coverage(claims, patcher.ledger, _ADVICE), sources[0] if sources else path
            if self._cache:
                self._cache.supply(path)
            if form := call.invocation.foreign_form:
                for claim in (
                    c for c in claims if set(c.stage.kinds) & set(call.invocation.kinds) and c.may_select("")
                ):
                    coverage.decline(claim, Place(label), "", f"it is {form}, which no pass can work on")
            elif os.path.isfile(path):
                with suppress(walk.UnknownFormat):
                    walk.scan(path, partial(_show_device_code, coverage))
            patcher.findings += coverage.findings()


def _show_device_code(coverage: Coverage, found: Image, place: Place) -> None:
    if image := llvm.as_device_code(found):
        coverage.see(image, place)
