"""The check at the end of every route: is each block accounted for in the device code that was written?

Each block and each image end as applied, not selected, deferred with a note, or declined. Anything else is an error.
"""

from __future__ import annotations

import re
from collections.abc import Container, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from sasswrap import files
from sasswrap.config.name_index import NameIndex
from sasswrap.config.selectors import Origin, Selector, Subject
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.stage import Stage
from sasswrap.errors import Unreachable
from sasswrap.ir.kinds import KINDS, TITLES

# Lifting the PTX would take a tenth of a rebuild.
PTX_FUNCTION = re.compile(rb"\.(?:entry|func)\s+(?:\([^()]*\)\s*)?([\w$%]+)")
_OUT_OF_REACH = {
    "lto": "it is compiled only at the device link",
    "host-lto": "it keeps any device code inside the host compiler's LTO data",
    "unknown": "it holds device code in a form that this sasswrap cannot edit",
}
_COMPILED_TO = {"ptx": "cubin", "llvm": "amdgpu"}
_ALONE = {"ptx": "it is PTX alone, which the driver compiles", "llvm": "it is LLVM IR, which is compiled later"}


@dataclass
class Ledger:
    """What a route has done. Coverage holds this against what was written."""

    images: set[str] = field(default_factory=set)
    """The digests of the images as the passes left them, and of those that came finished from other compiles."""
    handed_over: set[tuple[str | None, str]] = field(default_factory=set)
    """Each source, or None for the link, with a kind of image that the passes had of it."""
    left_to_the_link: set[str] = field(default_factory=set)
    """The sources whose relocatable code has a note, or was found to need none."""
    is_complete: bool = False
    """The route ran every step itself, so code that cannot be read in the output has come by way of the passes."""

    has_ir: bool = False
    """The compiler makes its code for every chip from LLVM IR, as clang does."""

    def add(self, data: bytes) -> None:
        self.images.add(image_digest(data))

    def has(self, image: Image) -> bool:
        return image_digest(image.data) in self.images


def image_digest(data: bytes) -> str:
    """A container pads its images."""
    return files.digest(data.rstrip(b"\0"))


@dataclass(frozen=True)
class Claim:
    """A block, with the compile that it is asked about. That is None at a link and for a finished file."""

    stage: Stage
    source: str | None = None
    origin: Origin | None = None
    is_precompiled: bool = False
    """The code comes from other compiles, where the passes on PTX had their turn."""

    def may_select(self, arch: str, symbols: Sequence[str] | None = None) -> bool:
        subjects = (Subject(arch or None, None if symbols is None else [s], self.origin) for s in symbols or [""])
        return symbols != [] and any(self.stage.block.selector(subject) is not False for subject in subjects)


class _Seen(run.FinishedImage):
    """One image, with what every block would else work out anew."""

    def __init__(self, image: Image, place: Place, ledger: Ledger) -> None:
        super().__init__(image, place)
        self.image, self.place, self._ledger = image, place, ledger

    @cached_property
    def is_patched(self) -> bool:
        return self._ledger.has(self.image)

    @cached_property
    def _symbols(self) -> list[str]:
        return list(map(bytes.decode, PTX_FUNCTION.findall(self.image.data)))

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex([[symbol] for symbol in self._symbols])

    def symbols(self, selector: Selector) -> list[str] | None:
        """Those in PTX that the selector may name. None if they are not known."""
        if self.image.kind != "ptx":
            return None
        if not selector.named_functions:
            return self._symbols
        return [self._symbols[index] for index in self._index.candidates(selector.named_functions)]


class Coverage:
    """It is shown each image of one file. `advice` is a sentence that ends each error."""

    def __init__(self, claims: Sequence[Claim], ledger: Ledger, advice: str) -> None:
        self._claims, self._ledger, self._advice = claims, ledger, advice
        self._findings: dict[tuple[int, str, str], Finding] = {}
        self._compiled: set[str] = set()
        self._uncompiled: list[tuple[Claim, Image, Place]] = []

    def see(self, image: Image, place: Place, judged: Container[int] = ()) -> None:
        """Raises `Unreachable` if an apply block wanted what its pass could have edited, and did not get it.

        `judged` are the numbers of the blocks whose effect on this image is read from the image itself.
        """
        if image.kind in _COMPILED_TO.values():
            self._compiled.add(_chip(image.arch))
        seen = _Seen(image, place, self._ledger)
        for claim in self._claims:
            if claim.stage.number not in judged and claim.may_select(image.arch if image.kind != "spirv" else ""):
                self._account_for(claim, seen)

    def _account_for(self, claim: Claim, seen: _Seen) -> None:
        stage, ledger, image, place = claim.stage, self._ledger, seen.image, seen.place
        had = {kind for source, kind in ledger.handed_over if source in (claim.source, None) or claim.source is None}
        is_noted = claim.source in ledger.left_to_the_link and (
            not image.final or image.kind not in ("cubin", "amdgpu")
        )
        # A device link has no PTX, nor the IR that led to it. The passes on those ran in its units' compiles.
        if claim.source is None and ledger.is_complete and image.kind == "cubin":
            had |= {"ptx", "llvm"}
        if stage.kinds == ("llvm",) and image.arch.startswith("sm") and stage.runs_on(image.arch):
            if "llvm" not in had and (ledger.has_ir or stage.is_unmet_on(image.arch)):
                self._miss_nvidias_ir(claim, image, place)
        elif image.kind not in KINDS:
            is_concerned = any(stage.runs_on(image.arch or vendor) for vendor in ("sm", "gfx"))
            if is_concerned and not (is_noted or ledger.is_complete):
                self.cannot_reach(claim, place, image.arch, _OUT_OF_REACH[image.kind])
        elif image.kind in stage.kinds and seen.is_patched:
            return
        elif image.kind in stage.kinds:
            is_repacked = image.kind == "ptx" and "ptx" in had  # fatbinary takes the comments out.
            if not (is_repacked or is_noted) and seen.may_select(stage, claim.origin):
                self.cannot_reach(claim, place, image.arch, "its code did not come by way of the passes")
        elif (earlier := KINDS[image.kind].made_from) in stage.kinds:
            had_its_turn = earlier in had or is_noted or (claim.is_precompiled and earlier == "ptx")
            if not had_its_turn and seen.may_select(stage, claim.origin):
                why = f"it is compiled already, and the pass works on {TITLES[stage.kinds[0]]}"
                self.cannot_reach(claim, place, image.arch, why)
        elif _COMPILED_TO.get(image.kind) in stage.kinds:
            if not is_noted and claim.may_select(image.arch, seen.symbols(stage.block.selector)):
                self._uncompiled.append((claim, Image(image.kind, image.arch, b""), place))
        elif stage.is_unmet_on(image.arch) and not stage.runs_on(image.arch):
            self.decline(
                claim, place, image.arch, f"the pass works on {' and '.join(map(TITLES.__getitem__, stage.kinds))}"
            )

    def _miss_nvidias_ir(self, claim: Claim, image: Image, place: Place) -> None:
        symbols = [function.name for function in run.lift(image, place).functions] if image.kind in KINDS else None
        if claim.may_select(image.arch, symbols):
            why = "it is compiled already, and the pass works on LLVM IR, which for this chip only clang's steps show"
            self.cannot_reach(claim, place, image.arch, why)

    def cannot_reach(self, claim: Claim, place: Place, arch: str, why: str) -> None:
        """`why` may end in a sentence of advice of its own."""
        if claim.stage.block.applies:
            advice = ", or leave it out of the block." if ". " in why else f". {self._advice}"
            raise Unreachable(f"{claim.stage.title} cannot reach {place.label}: {why}{advice}")
        self.decline(claim, place, arch, why.partition(". ")[0])

    def decline(self, claim: Claim, place: Place, arch: str, why: str) -> None:
        finding = claim.stage.finding(claim.source or place.label, arch, Outcome.DECLINED, why)
        finding.unmet = claim.stage.is_unmet_on(arch) or (
            not arch and claim.stage.block.applies and bool(claim.stage.block.selector.named_archs)
        )
        self._findings.setdefault((id(claim.stage), finding.image, arch), finding)

    def findings(self) -> list[Finding]:
        """The blocks that were declined, once all images have been shown."""
        for claim, image, place in self._uncompiled:
            if _chip(image.arch) not in self._compiled and (image.arch or not self._compiled):
                self.decline(claim, place, image.arch, _ALONE[image.kind])
        return list(self._findings.values())


def _chip(arch: str) -> str:
    return arch.rstrip("af") if arch.startswith("sm_") else arch.partition(":")[0]
