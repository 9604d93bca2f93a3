"""For a compiler that ran by itself: patches what it wrote, through the containers, and checks coverage."""

from __future__ import annotations

import os
import re
import stat
from contextlib import suppress

from sasswrap import files
from sasswrap.compilers import registry
from sasswrap.containers import archive, llvm, walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Outcome
from sasswrap.errors import Error
from sasswrap.graph.device_code import Link, Unit
from sasswrap.ir.kinds import KINDS
from sasswrap.patching import depfiles
from sasswrap.patching.coverage import Claim, Coverage
from sasswrap.patching.patcher import Patcher
from sasswrap.watch.trace import Trace

_ADVICE = (
    "The compiler's steps for this command are unfamiliar, so the passes can only run on its output. "
    "Simplify the command, update sasswrap, or leave the block out with SASSWRAP_SKIP."
)
_DEVICE_COMPILERS = ("cicc", "ptxas")
_OFFLOADING = re.compile(rb"(?i)fat_?bin|offload|\.gnu\.lto_")


def _claims(patcher: Patcher, sources: list[str], inputs: list[str]) -> list[Claim]:
    subjects: list[str | None] = [*sources, *[None] * (patcher.call.invocation.links or not sources)]
    return [claim for source in subjects for claim in patcher.configs.claims_of(source, () if source else inputs)]


def _cannot_reach(patcher: Patcher, claims: list[Claim], label: str, why: str) -> None:
    coverage, kinds = Coverage(claims, patcher.ledger, _ADVICE), set(patcher.call.invocation.kinds)
    for claim in (claim for claim in claims if kinds.intersection(claim.stage.kinds) and claim.may_select("")):
        coverage.cannot_reach(claim, Place(label), "", why)
    patcher.findings += coverage.findings()


def refuse_if_it_runs(patcher: Patcher) -> None:
    invocation = patcher.call.invocation
    if invocation.runs_its_output:
        claims = _claims(patcher, invocation.device_sources, invocation.link_inputs())
        _cannot_reach(patcher, claims, "the program", "it would run before it is patched")


def patch(patcher: Patcher, written: list[str], trace: Trace | None) -> None:
    """`written` are the files that the compiler left."""
    call, invocation = patcher.call, patcher.call.invocation
    products = {os.path.realpath(path): sources for path, sources in invocation.products.items()}
    has_compiled = bool(trace and any(process.name in _DEVICE_COMPILERS for process in trace.processes))
    made_from = invocation.device_sources or (invocation.sources if has_compiled else [])
    inputs = invocation.link_inputs() if invocation.links else []
    if invocation.links and trace:
        inputs = list(dict.fromkeys([*inputs, *(path for path in trace.contents if path.endswith((".o", ".a")))]))
    if trace:
        inputs = _finished_inputs(patcher, inputs, written, trace)
    found = False
    for path in () if invocation.foreign_form else written:
        own = products.get(os.path.realpath(path))
        sources = [source for source in own or invocation.sources or made_from if source in made_from or not made_from]
        found |= _Output(patcher, path, sources, inputs).patch(is_named=own is not None)
    claims = _claims(patcher, made_from, inputs) if made_from else []
    goes_nowhere = any(os.path.realpath(path) == os.devnull for path in invocation.products)
    is_host_code = bool(invocation.device_sources and products) and all(map(_is_host_code, products))
    if form := invocation.foreign_form:
        coverage = Coverage(claims, patcher.ledger, _ADVICE)
        for claim in (claim for claim in claims if claim.may_select("")):
            coverage.decline(claim, Place(""), "", f"it is {form}, which no pass can work on")
        patcher.findings += coverage.findings()
    elif not (found or goes_nowhere or is_host_code):
        _cannot_reach(patcher, claims, " ".join(made_from), "no device code can be found in what the compiler wrote")
    for path in filter(call.has_written, invocation.depfiles):
        depfiles.extend(path, patcher.configs.dependencies(), every_rule=False)


def _finished_inputs(patcher: Patcher, inputs: list[str], written: list[str], trace: Trace) -> list[str]:
    """What a script wrote is no finished input, though its command line names it or it has read it.

    A file that is rewritten where no compiler ran, as by ranlib or strip, still holds only finished code.
    """
    new, read = set(map(os.path.realpath, written)), set(map(os.path.realpath, trace.contents))
    if not any(process.name in _DEVICE_COMPILERS or registry.name_of(process.name) for process in trace.processes):
        return [path for path in inputs if os.path.realpath(path) not in new - read]
    for path in written:
        if os.path.realpath(path) in read and _is_archive(path) and holds_device_code(path, False):
            claims = _claims(patcher, patcher.call.invocation.sources, inputs)
            once_only = [claim for claim in claims if not claim.stage.pass_.idempotent]
            _cannot_reach(patcher, once_only, path, "its older members may have had the pass already")
    return [path for path in inputs if os.path.realpath(path) not in new]


def _is_host_code(path: str) -> bool:
    """For a source with no kernel, clang writes an object that neither holds nor registers any device code."""
    data = files.load(path) if os.path.isfile(path) else b""
    return walk.is_host_file(bytes(data[:20])) and not _OFFLOADING.search(data)


def _is_archive(path: str) -> bool:
    return files.load(path)[:8] == archive.MAGIC


def holds_device_code(path: str, is_named: bool) -> bool:
    """A file that the command line does not name counts only if it is a binary, and not a source that was kept."""

    def see(image: Image, _: Place) -> None:
        if llvm.as_device_code(image):
            raise StopIteration

    try:
        if is_named or b"\0" in files.load(path)[:64] or _is_archive(path):
            walk.scan(path, see)
    except StopIteration:
        return True
    except walk.UnknownFormat:
        return is_named and b".amdgcn_target" in files.load(path)[:4096]
    except (Error, OSError):
        return is_named and os.path.isfile(path) and files.read(path)[:8] != b"!<thin>\n"
    return False


class _Output:
    def __init__(self, patcher: Patcher, path: str, sources: list[str], inputs: list[str]) -> None:
        self._patcher, self._path, self._sources, self._inputs = patcher, path, sources, inputs
        self._finished: set[str] = set()
        self._links_others = False
        self._links_host_ir = False
        self._relocatable = False

    def _see_input(self, image: Image, _: Place) -> None:
        """Finished code in the inputs has had its own compile, with its own config."""
        self._finished.add(files.digest(image.data))
        self._links_others |= not image.final or image.kind in ("lto", "unknown")
        self._links_host_ir |= image.kind == "llvm" and llvm.embeds_finished_code(image.data)

    def patch(self, is_named: bool) -> bool:
        """Whether it holds device code."""
        patcher, path = self._patcher, self._path
        if not holds_device_code(path, is_named):
            return False
        for given in self._inputs:
            with suppress(Error, OSError):  # It may be a linker script, which the linker has accepted.
                walk.scan(given, self._see_input)
        if self._links_host_ir and patcher.call.is_host_compile and not (self._sources or self._links_others):
            return True  # A host link has only copied the finished code out of that IR.
        claims, start = _claims(patcher, self._sources, self._inputs), len(patcher.findings)
        if len({config and config.path for config in map(patcher.call.config_of, self._sources)}) > 1:
            _cannot_reach(patcher, claims, path, "its sources have different configs")
            return True
        try:
            data, changed = walk.rewrite(path, self._visit)
        except walk.UnknownFormat:
            _cannot_reach(patcher, claims, path, "it holds device code in a form that this sasswrap cannot edit")
            return True
        for finding in patcher.findings[start:] if self._sources else ():
            if finding.outcome is Outcome.UNDECIDED and finding.mode == "apply":
                raise Error(f"pass {finding.name} needs to know which source made {finding.function}. {_ADVICE}")
        if changed:
            files.write_output(path, data, stat.S_IMODE(os.stat(path).st_mode), patcher.call.before.get(path, ""))
        if self._relocatable and self._sources and not patcher.call.invocation.links:
            link = Link.BY_DRIVER if walk.is_host_file(files.read(path)[:20]) else Link.ELSEWHERE
            patcher.finish_unit(Unit(outputs=(path,), source=self._sources[0], relocatable=True, link=link))
        self._check_coverage(claims)
        return True

    def _visit(self, image: Image, place: Place) -> bytes | None:
        patcher, sources = self._patcher, self._sources
        if image.kind not in KINDS or files.digest(image.data) in self._finished or not llvm.as_device_code(image):
            return None
        self._relocatable |= not image.final
        source = sources[0] if len(sources) == 1 and not self._links_others else None
        if sources and (image.kind == "ptx" or (source and not self._inputs)):
            return patcher.patch_compiled(image, place, sources[0])
        return None if image.kind == "ptx" else patcher.patch_linked(image, place, self._inputs, source)

    def _check_coverage(self, claims: list[Claim]) -> None:
        """The passes had only what was written, so none had the code that a later image was compiled from."""
        ledger = self._patcher.ledger
        coverage = Coverage(claims, ledger, _ADVICE)

        def see(found: Image, place: Place) -> None:
            if (image := llvm.as_device_code(found)) and files.digest(found.data) not in self._finished:
                ledger.handed_over = {(source, "ptx") for source in (*self._sources, None) if image.kind == "ptx"}
                if image.kind == "lto":
                    ledger.left_to_the_link.clear()  # A note cannot list the functions in that.
                coverage.see(image, place)

        walk.scan(self._path, see)
        self._patcher.findings += coverage.findings()
