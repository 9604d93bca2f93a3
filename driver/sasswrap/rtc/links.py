"""The passes on what nvJitLink has made. For a pass on PTX, the link is done again with the edited text."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial

from sasswrap import files
from sasswrap.containers import cubin, ptx
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run
from sasswrap.ir.ptx.assembler import Assembly
from sasswrap.patching import notes
from sasswrap.patching.coverage import Claim
from sasswrap.rtc import assembling, marks, packed_ptx
from sasswrap.rtc.job import Job
from sasswrap.rtc.libraries import PTX_INPUT, NvJitLink
from sasswrap.rtc.protocol import Input, Outputs


class Link(Job):
    def patch(self) -> Outputs:
        patcher, made, (product,) = self.patcher, self.request.made, self.options.products
        holders, place = self._holders_of_notes(), Place(product)
        if not (any(made) and (claims := patcher.configs.claims_of(None, holders))):
            return made
        if made.ptx:
            text = self.patch_ptx(made.ptx, place)
            (coverage := self.coverage(claims)).see(self.ptx_image(text), place)
            patcher.findings += coverage.findings()
            return Outputs(ptx=text)
        on_ptx = [claim for claim in claims if "ptx" in claim.stage.kinds]
        remake = self._through_lto if self.options.has("-lto") else self._through_inputs
        image = self.cubin_image(remake(on_ptx, place) if on_ptx else made.cubin)
        patched = patcher.patch_linked(image, place, holders, None)
        if not image.final:
            return Outputs(patched + b"".join(map(_notes_of, holders)))
        patcher.ledger.handed_over.add((None, "ptx"))  # An input in machine code has had its own compile.
        (coverage := self.coverage(claims)).see(self.cubin_image(patched), place)
        patcher.findings += coverage.findings()
        return Outputs(patched)

    def _holders_of_notes(self) -> list[str]:
        """The inputs as files, each under its own name."""
        paths = []
        for number, (_, name, data) in enumerate(self.request.inputs):
            os.makedirs(folder := os.path.join(self.scratch, str(number)))
            paths.append(os.path.join(folder, os.path.basename(name).strip(".")[-60:] or "input"))
            files.write(paths[-1], marks.notes_in(data) if ptx.is_ptx(data) else data)
        return paths

    def _link(self, inputs: Sequence[Input], options: Sequence[str]) -> Assembly:
        library = self.request.library
        words = [*options, *(f"{given.type} {given.name} {files.digest(given.data)}" for given in inputs)]
        return assembling.cached(
            self.patcher.session, library, words, partial(NvJitLink(library).link, inputs, options)
        )

    def _forms(self, given: Input, claims: list[Claim], place: Place) -> tuple[list[Input], list[Input]]:
        """What stands for an input in the link: without the edits, and with them."""
        place, text = Place(given.name or place.label), given.data.rstrip(b"\0")
        if ptx.is_ptx(text):
            new = self.patch_ptx(text, place)
            return [given], [given if new == text else given._replace(data=new + b"\0")]
        if os.path.basename(given.name) in self.options.runtime_libraries:
            return [given], [given]
        packed = packed_ptx.find(given.data, place, self.options.arch, self.options.has("-lto"))
        for image, where in packed.ptx:
            why = "the pass is not idempotent, and packed PTX cannot show whether it has run. Compile for this chip"
            self._refuse([claim for claim in claims if not claim.stage.pass_.idempotent], image, where, why)
        texts = [image.data.rstrip(b"\0") for image, _ in packed.ptx]
        edited = [self.patch_ptx(text, where) for text, (_, where) in zip(texts, packed.ptx, strict=True)]
        if edited == texts:
            return [given], [given]
        for image, where in () if packed.is_all else packed.ptx:
            self._refuse(claims, image, where, "this PTX is packed with other code. Link its object by itself")
        old, new_inputs = ([Input(PTX_INPUT, given.name, text + b"\0") for text in form] for form in (texts, edited))
        return old, new_inputs

    def _refuse(self, claims: list[Claim], image: Image, place: Place, why: str) -> None:
        finished = run.FinishedImage(image, place)
        for claim in (claim for claim in claims if claim.stage.block.applies and finished.may_select(claim.stage)):
            self.coverage([]).cannot_reach(claim, place, image.arch, why)

    def _through_inputs(self, claims: list[Claim], place: Place) -> bytes:
        forms, options = [self._forms(given, claims, place) for given in self.request.inputs], self.request.options
        old, new = ([given for pair in forms for given in pair[side]] for side in (0, 1))
        if new == old:
            return self.request.made.cubin
        return self.remake(claims, place, lambda is_edited: self._link(new if is_edited else old, options))

    def _through_lto(self, claims: list[Claim], place: Place) -> bytes:
        """Link-time optimisation makes the PTX itself, and shows it if it is asked to stop there."""
        made, inputs = self.request.made.cubin, self.request.inputs
        image, apart = self.cubin_image(made), self._functions_outside_lto(place)
        symbols = [function.name for function in run.lift(image, place).functions if function.name not in apart]
        if not (wanting := [claim for claim in claims if claim.may_select(image.arch, symbols)]):
            return self._through_inputs(claims, place)
        if (shown := self._link(inputs, [*self.request.options, "-ptx"])).cubin is None:
            why = "link-time optimisation shows its PTX only where every input is LTO IR"
            coverage = self.coverage(claims)
            for claim in wanting:
                coverage.cannot_reach(claim, place, image.arch, why)
            self.patcher.findings += coverage.findings()
            return self._through_inputs(claims, place)
        old = shown.cubin.rstrip(b"\0")
        if (new := self.patch_ptx(old, place)) == old:
            return made
        return self.remake(claims, place, lambda is_edited: self._finish_lto(new if is_edited else old))

    def _functions_outside_lto(self, place: Place) -> set[str]:
        inputs = [given.data for given in self.request.inputs]
        images = [ptx.read_image(data.rstrip(b"\0")) for data in inputs if ptx.is_ptx(data)]
        images += [cubin.read_image(data) for data in inputs if cubin.is_cubin(data)]
        return {function.name for image in images for function in run.lift(image, place).functions}

    def _finish_lto(self, text: bytes) -> Assembly:
        request = self.request
        work = partial(NvJitLink(request.library).finish_lto, text, request.inputs, request.options)
        return assembling.cached(self.patcher.session, request.library, [*request.options, files.digest(text)], work)


def _notes_of(path: str) -> bytes:
    """A partial link passes the notes of its inputs on to the last one."""
    return b"".join(note.encode() for note, _ in notes.read([path]))
