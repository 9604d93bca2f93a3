"""What patching a compile and patching a link have in common."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

from sasswrap.compilers.in_process import InProcess
from sasswrap.containers import cubin, ptx
from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Outcome
from sasswrap.errors import PassFailed
from sasswrap.ir.ptx.assembler import Assembly
from sasswrap.patching.coverage import Claim, Coverage
from sasswrap.patching.patcher import Patcher
from sasswrap.rtc import assembling, marks
from sasswrap.rtc.protocol import Request

_ADVICE = "Leave it out of the block, or compile with other options."


class Job:
    def __init__(self, request: Request, patcher: Patcher, scratch: str) -> None:
        self.request, self.patcher, self.scratch = request, patcher, scratch
        self.options = cast(InProcess, patcher.call.invocation)

    @cached_property
    def stand_in(self) -> str:
        return assembling.write_stand_in(self.request, self.scratch)

    def coverage(self, claims: Sequence[Claim]) -> Coverage:
        return Coverage(claims, self.patcher.ledger, _ADVICE)

    def ptx_image(self, text: bytes) -> Image:
        image, limit = ptx.read_image(text), self.options.last("-maxrregcount") or ""
        return replace(
            image,
            arch=self.options.arch or image.arch,
            max_registers=int(limit) if limit.isdecimal() else None,
            toolchain=self.stand_in,
            llvm_options=self.options.ptxas_flags(),
        )

    def cubin_image(self, data: bytes) -> Image:
        image = cubin.read_image(data)
        return replace(image, arch=self.options.arch or image.arch)

    def patch_ptx(self, text: bytes, place: Place, source: str | None = None) -> bytes:
        """At a link there is no `source`."""
        loaded = self.patcher.configs.pipeline_of(source)
        if not (loaded and self.patcher.configs.stages_of(source, ["ptx"])):
            return text
        if (mark := marks.edited(loaded.digest())) in text:
            self.patcher.ledger.handed_over.add((source, "ptx"))
            self.patcher.ledger.add(text)
            return text
        if source is None:
            new = self.patcher.patch_linked(self.ptx_image(text), place, [], None)
        else:
            new = self.patcher.patch_compiled(self.ptx_image(text), place, source)
        return text if new == text else new + mark

    def why_not_repeatable(self, again: Assembly) -> str | None:
        """`again` was made from PTX that no pass has edited."""
        tool = "nvJitLink" if self.request.is_link else "NVRTC"
        if again.cubin is None:
            return f"{tool} does not take its own PTX back: {again.errors}"
        if not assembling.same_code(again.cubin, self.request.made.cubin):
            return f"with these options, {tool}'s unedited PTX does not give {tool}'s own machine code"
        return None

    def remake(self, claims: Sequence[Claim], place: Place, make: Callable[[bool], Assembly]) -> bytes:
        """The cubin from the edited PTX. `make` is told whether to take that, or the PTX as it was."""
        editors = {f.block for f in self.patcher.findings if f.outcome is Outcome.REWROTE}
        claims = [claim for claim in claims if claim.stage.number in editors] or claims
        if why := self.why_not_repeatable(make(False)):
            for claim in claims:
                self.coverage([]).cannot_reach(claim, place, self.options.arch, why)
        if (made := make(True)).cubin is None:
            titles = " and ".join(claim.stage.title for claim in claims)
            raise PassFailed(f"ptxas refuses {place.label} after {titles}: {made.errors}. Change the block.")
        return made.cubin
