"""For a plan that is not understood: run the real compiler, then patch what it wrote through the containers."""

from __future__ import annotations

import os
import stat
from contextlib import suppress

from sasswrap import files
from sasswrap.compilers import depfile, locate
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Outcome
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS, TITLES
from sasswrap.plan import runner
from sasswrap.plan.model import Link, Plan, Step, Unit
from sasswrap.wrapper.call import Call
from sasswrap.wrapper.patcher import Patcher


def run(call: Call, patcher: Patcher, scratch: str) -> int:
    invocation = call.invocation
    inputs = invocation.link_inputs() if invocation.links else []
    noted = patcher.noted.read(inputs)
    applies = bool(noted) or any(map(patcher.may_apply_to, [None, *invocation.device_sources]))
    may_patch = invocation.makes_images and (invocation.device_sources or invocation.links)
    if applies and may_patch and invocation.runs_its_output:
        raise _unreachable("the program would run before it is patched")
    step = Step(invocation.command(call.tool))
    if status := runner.run(Plan([step], locate.environment_for(call.tool) | {"TMPDIR": scratch})):
        return status
    for path in filter(os.path.isfile, invocation.depfiles):
        files.write(path, depfile.extend(files.read(path), patcher.files))
    if applies and invocation.device_sources and may_patch and not invocation.products:
        raise _unreachable("it is not known which file that is")
    if may_patch and (noted or any(loaded.stages for loaded in patcher.pipelines)):
        for path, sources in invocation.products.items():
            device_sources = [source for source in sources if source in invocation.device_sources]
            try:
                if device_sources or invocation.links:
                    _Product(call, patcher, step, path, device_sources, inputs).patch()
            except _Unreachable:
                if applies:
                    raise
    return 0


class _Unreachable(Error):
    pass


def _unreachable(why: str) -> _Unreachable:
    return _Unreachable(
        f"the compiler's steps for this command are unfamiliar, so the passes can only run on its output, but {why}. "
        "Simplify the command, update sasswrap, or leave the passes out with SASSWRAP_SKIP."
    )


class _Product:
    def __init__(
        self, call: Call, patcher: Patcher, step: Step, path: str, sources: list[str], inputs: list[str]
    ) -> None:
        self._call, self._patcher, self._step, self._path, self._inputs = call, patcher, step, path, inputs
        self._sources = sources
        # Finished code in the inputs has had its own compile, with its own config.
        self._finished: set[str] = set()
        self._links_others = False
        for given in inputs:
            with suppress(Error):  # A linker script, say. The linker has accepted it.
                walk.scan(given, self._see_input)
        self._source = sources[0] if len(sources) == 1 and not self._links_others else None
        self._relocatable: list[Image] = []
        self._saw_an_image = False

    def _see_input(self, image: Image, _: Place) -> None:
        self._finished.add(files.digest(image.data))
        self._links_others |= not image.final or image.kind in ("lto", "unknown")

    def patch(self) -> None:
        if not os.path.isfile(self._path):
            if os.path.exists(self._path) and os.path.samefile(self._path, os.devnull):
                return
            raise _unreachable(f"it wrote no file {self._path}")
        if len({document and document.path for document in map(self._call.configs.get, self._sources)}) > 1:
            raise _unreachable("its sources have different configs")
        start = len(self._patcher.findings)
        try:
            data, changed = walk.rewrite(self._path, self._visit)
        except walk.UnknownFormat:
            raise _unreachable(f"{self._path} is not a file that holds device code") from None
        if self._sources and not self._saw_an_image:
            raise _unreachable(f"no device code can be found in {self._path}")
        undecided = [f for f in self._patcher.findings[start:] if f.outcome is Outcome.UNDECIDED and f.mode == "apply"]
        if undecided and self._sources:
            raise _unreachable(f"pass {undecided[0].name} needs to know which source made {undecided[0].function}")
        if changed:
            files.write(self._path, data, stat.S_IMODE(os.stat(self._path).st_mode))
        if self._relocatable and self._sources:
            self._leave_note()

    def _visit(self, image: Image, place: Place) -> bytes | None:
        self._saw_an_image = True
        if image.kind in ("host-lto", "unknown") and self._sources:
            raise _unreachable(f"{place.label} holds its device code in a form that cannot be edited")
        if image.kind == "lto":
            raise _unreachable(f"{place.label} is for link-time optimisation, and does not list its functions")
        if image.kind not in KINDS or files.digest(image.data) in self._finished:
            return None
        missed = [self._patcher.missed_by(image, place, source) for source in self._sources]
        missed += [self._patcher.missed_by_link(image, place, self._inputs)] if self._links_others else []
        for stage in filter(None, missed):
            raise _unreachable(f"{stage.title} works on {TITLES[stage.kinds[0]]}, and that is compiled by then")
        if image.kind == "ptx":
            return self._patcher.patch_compiled(image, place, self._sources[0]) if self._sources else None
        if not image.final:
            self._relocatable.append(image)
        if self._source and not self._inputs:
            return self._patcher.patch_compiled(image, place, self._source)
        return self._patcher.patch_linked(image, place, self._inputs, self._source)

    def _leave_note(self) -> None:
        if self._call.invocation.links:
            raise _unreachable(f"{self._path} holds relocatable code, and has no room for a note to the device link")

        def attach(note: bytes) -> str:
            files.write(self._path, files.read(self._path) + note)
            return self._path

        head = files.read(self._path)[:20]
        link = Link.BY_DRIVER if walk.is_host_file(head) else Link.ELSEWHERE
        self._patcher.finish_unit(Unit(self._step, self._sources[0], [], True, link, set, attach))
