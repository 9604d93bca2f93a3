"""The PTX and the LLVM IR that a sweep starts from."""

from __future__ import annotations

import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from sasswrap.binaries.selection import Filter
from sasswrap.compilers import registry
from sasswrap.config.selectors import normal_arch
from sasswrap.containers import ptx, walk
from sasswrap.containers.image import Image, Place
from sasswrap.errors import Error
from sasswrap.ir.sass import architectures
from sasswrap.reporting.builds import Build

_Images = list[tuple[Image, Place]]
_ADVICE = "Compile it with -ptx, or for HIP with --cuda-device-only -emit-llvm, and name the result."


def images(path: str, chosen: Filter, last_build: Callable[[], Build], config: str | None) -> _Images:
    try:
        found = _in_file(path, chosen)
    except walk.UnknownFormat:
        return _of_source(path, chosen, last_build(), config)
    if found is None:
        raise Error(f"{path} holds no PTX and no LLVM IR. Compile its source with -ptx or -emit-llvm.")
    return found


def _of_source(path: str, chosen: Filter, build: Build, config: str | None) -> _Images:
    """The latest compile counts. Where it cannot be repeated, its output may hold what is needed."""
    from sasswrap.tuning.sweep import source

    def choose(compiled: source.Compiled) -> list[Image]:
        built = [image.arch for image in compiled.assembled]
        others = _for_each_chip([(image, Place(path)) for image in compiled.others], chosen, built)
        each = [*(image for image in compiled.assembled if chosen.wants_arch(image.arch)), *(i for i, _ in others)]
        return [image for n, image in enumerate(each) if all(image.arch != earlier.arch for earlier in each[:n])]

    real = os.path.realpath(path)
    made = [(r, p.path) for r in build.records for p in r.products if real in map(os.path.realpath, p.sources)]
    if not made:
        raise Error(
            f"{path} is not device code, and the last build through sasswrap did not compile it, or had no config. "
            + _ADVICE
        )
    for record, output in made:
        if (recorded := record.compile) and recorded.name in registry.TOOLS and os.path.isdir(recorded.directory):
            named = config or next(filter(os.path.isfile, record.configs), None)
            if (repeated := source.images(path, recorded, named, choose)) is not None:
                return [(image, Place(path)) for image in repeated]
        with suppress(walk.UnknownFormat):
            if os.path.isfile(output) and (found := _in_file(output, chosen)) is not None:
                return found
    raise Error(f"the last build left no PTX and no LLVM IR of {path} in {made[0][1]}. {_ADVICE}")


def _in_file(path: str, chosen: Filter) -> _Images | None:
    """None if the file has nothing that could be swept."""
    found: _Images = []
    built: dict[str, None] = {}

    def see(image: Image, place: Place) -> None:
        if image.kind == "llvm" or (image.kind == "ptx" and ptx.is_ptx(image.data)):
            found.append((image, place))
        elif image.kind == "cubin":
            built[image.arch] = None

    walk.scan(path, see)
    return _for_each_chip(found, chosen, list(built)) if found else None


def _for_each_chip(found: _Images, chosen: Filter, built: list[str]) -> _Images:
    """As in the driver, a chip gets the newest PTX that it can take, so that comes first."""
    found = sorted(found, key=lambda pair: -architectures.number(pair[0].arch) if pair[0].kind == "ptx" else 0)
    return [(replace(image, arch=chip), place) for image, place in found for chip in _chips(image, chosen, built)]


def _chips(image: Image, chosen: Filter, built: list[str]) -> list[str]:
    """Of the chips that can take some PTX: those that `--sm` chooses, or that the file has code for, or its target."""
    if image.kind != "ptx" or not image.arch[-1].isdigit():
        return [image.arch]
    able = [image.arch, *architectures.linkable_for([image.arch], is_machine_code=False)]
    if not chosen.sm:
        return [chip for chip in built if chip in able] or [image.arch]
    named = {*map(normal_arch, chosen.sm), *built} if any(map(chosen.wants_arch, able)) else set()
    return [chip for chip in able if chosen.wants_arch(chip) and (chip[-1].isdigit() or chip in named)]
