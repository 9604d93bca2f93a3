"""The passes on what NVRTC has made."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from functools import partial

from sasswrap import files
from sasswrap.compilers.in_process import NvrtcOptions
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run
from sasswrap.engine.findings import Outcome
from sasswrap.graph.device_code import Assembling, Link, Unit
from sasswrap.ir.ptx.assembler import Assembly
from sasswrap.patching.coverage import Claim
from sasswrap.patching.grafts import Reassembler
from sasswrap.rtc import assembling, marks
from sasswrap.rtc.job import Job
from sasswrap.rtc.libraries import Nvrtc
from sasswrap.rtc.protocol import Outputs


@dataclass(frozen=True, kw_only=True)
class _Unit(Unit):
    ptx: Image
    notes: list[bytes] = field(default_factory=list)

    def images(self) -> list[Image]:
        return [self.ptx]

    def attach(self, note: bytes) -> None:
        self.notes.append(note)


class Compile(Job):
    options: NvrtcOptions

    def patch(self) -> Outputs:
        patcher, made, (source,) = self.patcher, self.request.made, self.options.sources
        if not (claims := patcher.configs.claims_of(source)):
            return made
        place, coverage = Place(source), self.coverage(claims)
        if not made.ptx:
            self._account_for_other_forms(claims, place)
            return made
        ptx, cubin = self.patch_ptx(made.ptx, place, source), b"" if self.request.took_only_ptx else made.cubin
        if cubin and ptx != made.ptx:
            cubin = self.remake(claims, place, lambda is_edited: self._assemble(ptx if is_edited else made.ptx))
        if cubin:
            image = self.cubin_image(cubin)
            cubin = patcher.patch_compiled(image, place, source, self._reassembler(claims, image, ptx, place))
        note = self._note(self.ptx_image(ptx), source) if self.options.is_relocatable else b""
        coverage.see(self.ptx_image(ptx), place)
        if cubin:
            coverage.see(self.cubin_image(cubin), place)
        patcher.findings += coverage.findings()
        if not any(claim.stage.block.selector.origin_keys for claim in claims):  # The link can then decide alone.
            return Outputs(cubin, ptx)
        if not (made.cubin or self.options.is_relocatable):  # It is declined, as no link need follow. But one may.
            findings = list(patcher.findings)
            note, patcher.findings = self._note(self.ptx_image(ptx), source), findings
        return Outputs(cubin and cubin + note, ptx + (note and marks.note(note)))

    def _assemble(self, ptx: bytes) -> Assembly:
        library, arch, flags = self.request.library, self.options.arch, self.options.ptxas_flags()
        work = partial(Nvrtc(library).assemble, ptx, arch, flags)
        return assembling.cached(self.patcher.session, library, [arch, *flags, files.digest(ptx)], work)

    def _reassembler(self, claims: list[Claim], image: Image, ptx: bytes, place: Place) -> Reassembler | None:
        """For the blocks that assemble some kernels again with other options."""
        finished = run.FinishedImage(image, place)
        if not (claims := [c for c in claims if c.stage.grafts and finished.may_select(c.stage, c.origin)]):
            return None
        if why := self.why_not_repeatable(self._assemble(self.request.made.ptx)):
            for claim in (claim for claim in claims if claim.stage.block.applies):
                self.coverage([]).cannot_reach(claim, place, image.arch, why)
            return None
        files.write(path := os.path.join(self.scratch, "module.ptx"), ptx)
        flags = self.options.ptxas_flags()
        first = Assembling(program=self.stand_in, arch=image.arch, flags=flags, env=(), ptx=path, edited_ptx=path)
        return Reassembler(first, self.scratch, None)

    def _note(self, ptx: Image, source: str) -> bytes:
        """The link is taken to be nvJitLink's. If it is the driver's, `report` tells that no link is on record."""
        unit = _Unit(source=source, architectures=(ptx.arch,), relocatable=True, link=Link.BY_DRIVER, ptx=ptx)
        self.patcher.finish_unit(unit)
        return b"".join(unit.notes)

    def _account_for_other_forms(self, claims: list[Claim], place: Place) -> None:
        arch, coverage = self.options.arch, self.coverage(claims)
        form = "OptiX IR" if self.options.has("-optix-ir") else "neither PTX nor a cubin"
        for claim in (
            claim for claim in claims if {"ptx", "cubin"} & set(claim.stage.kinds) and claim.may_select(arch)
        ):
            if self.request.has_lto_ir and (keys := claim.stage.block.selector.origin_keys):
                why = f"LTO IR cannot tell the link of the selector {' and '.join(keys)}. Select by sm and fn alone"
                coverage.cannot_reach(claim, place, arch, why)
            elif self.request.has_lto_ir:
                why = "it is LTO IR, and the pass runs at the link"
                self.patcher.findings.append(claim.stage.finding(place.label, arch, Outcome.DEFERRED, why))
            else:
                coverage.decline(claim, place, arch, f"it is {form}, which no pass can work on")
        self.patcher.findings += coverage.findings()
