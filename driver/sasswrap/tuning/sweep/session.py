"""A sweep of a file, or of all that a build compiles."""

from __future__ import annotations

import os
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sasswrap.binaries.selection import Filter
from sasswrap.config import find
from sasswrap.containers.image import Image, Place
from sasswrap.engine import run as engine
from sasswrap.errors import Error
from sasswrap.reporting import builds
from sasswrap.reporting.builds import Build
from sasswrap.tuning.kernels import Kernel, Naming
from sasswrap.tuning.sweep import collector, inputs, running
from sasswrap.tuning.sweep.rows import Sweep
from sasswrap.tuning.tree import Tree

Tracker = Callable[[str], Callable[[Any], Any]]
"""Gives what goes through the items of some work, and may show how far it is."""
Swept = tuple[list[Sweep], Naming]
"""The sweeps, and how to name each kernel without naming another."""


def of_file(path: str, config: str | None, chosen: Filter, threads: int | None, tracker: Tracker) -> Swept:
    """`config` is the one that the user has named."""

    def last_build() -> Build:
        return builds.last(None, find.find(config, path), with_stale=True, track=tracker("reading records"))

    track = tracker("sweeping")
    sweeps, naming = _of_images(
        inputs.images(path, chosen, last_build, config and os.path.abspath(config)), chosen, threads, track
    )
    if not sweeps:
        which = " that --fn and --sm choose" if chosen.fn or chosen.sm else ""
        older = " PTX cannot be compiled for a chip older than its target." if chosen.sm else ""
        raise Error(f"{path} holds no kernel{which}.{older} `sasswrap inspect` lists what it has.")
    return sweeps, naming


def of_build(tree: Tree, chosen: Filter, threads: int | None) -> Swept:
    """The kernels are swept as the build's own config leaves them."""
    with tempfile.TemporaryDirectory(prefix="sasswrap-") as folder:
        tree.build([*tree.blocks, {"name": collector.Collect.name, "folder": folder}], [collector.__file__])
        images: list[Image] = [pickle.loads(path.read_bytes()) for path in sorted(Path(folder).iterdir())]
    return _of_images([(image, Place("the build")) for image in images], chosen, threads, iter)


def _of_images(images: list[tuple[Image, Place]], chosen: Filter, threads: int | None, track: running.Track) -> Swept:
    modules = [engine.lift(image, place) for image, place in images]
    naming = Naming(Kernel(function.name) for module in modules for function in module.functions)
    return running.sweep(modules, chosen, threads, track), naming
