"""Finds the PTX in an output from which a driver could compile a function that an apply block is to edit."""

from __future__ import annotations

from contextlib import suppress

from sasswrap.config.selectors import Origin, Subject
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Outcome
from sasswrap.engine.pipeline import Stage
from sasswrap.errors import Error
from sasswrap.ir.sass import architectures
from sasswrap.patching.coverage import PTX_FUNCTION
from sasswrap.patching.patcher import Patcher

_MAX_LINKED_BYTES = 32 << 20  # A link's own objects come first. The libraries after them can hold gigabytes.


def unpatched(patcher: Patcher, product: str) -> list[dict[str, object]]:
    """For each target of such PTX: the ids of the blocks, and the architectures that do have machine code."""
    if not (blocks := _editing_blocks(patcher, product)):
        return []
    missed: dict[str, set[str]] = {}
    cubins: dict[str, None] = {}
    read = 0

    def see(image: Image, _: Place) -> None:
        nonlocal read
        if image.kind == "cubin":
            cubins[image.arch] = None
        elif image.kind == "ptx":
            symbols = [name.decode() for name in PTX_FUNCTION.findall(image.data)]
            ids = {stage.block.id for stage, origin in blocks if _wants(stage, origin, image.arch, symbols)}
            missed.setdefault(image.arch, set()).update(ids)
        if (read := read + len(image.data)) > _MAX_LINKED_BYTES and patcher.call.invocation.links:
            raise Error("enough")

    with suppress(Error, OSError):  # A warning is not worth failing a build for.
        walk.scan(product, see)
    return [{"arch": arch, "blocks": sorted(ids), "cubins": list(cubins)} for arch, ids in missed.items() if ids]


def _editing_blocks(patcher: Patcher, product: str) -> list[tuple[Stage, Origin | None]]:
    """Each apply block on SASS that may concern the product, with the compile that it would be asked about."""
    invocation, blocks = patcher.call.invocation, list[tuple[Stage, Origin | None]]()
    # Relocatable PTX is never loaded.
    deferred = {finding.image for finding in patcher.findings if finding.outcome is Outcome.DEFERRED}
    for source in invocation.products[product]:
        if (
            source in invocation.device_sources
            and source not in deferred
            and (loaded := patcher.configs.pipeline_of(source))
        ):
            blocks += [(stage, patcher.configs.origin(source)) for stage in loaded.stages]
    if invocation.links and not blocks:
        ran = {finding.id for finding in patcher.findings if finding.outcome is Outcome.REWROTE}
        blocks = [(s, None) for loaded in patcher.configs.loaded.values() for s in loaded.stages if s.block.id in ran]
    return [(s, origin) for s, origin in blocks if s.block.applies and s.pass_.edits and "cubin" in s.kinds]


def _wants(stage: Stage, origin: Origin | None, target: str, symbols: list[str]) -> bool:
    """Whether the block selects one of these functions on any chip that PTX for `target` can be compiled for."""
    later = architectures.linkable_for([target], is_machine_code=False) if target[-1].isdigit() else []
    selector = stage.block.selector
    chips = [chip for chip in (target, *later) if selector.allows_arch(chip)]
    named = [symbol for symbol in symbols if selector(Subject(None, [symbol], origin)) is not False]
    return any(selector(Subject(chip, [symbol], origin)) is not False for symbol in named for chip in chips)
