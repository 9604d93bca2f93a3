"""Finds the device code in a build folder that no record explains, as when a compile went round the wrapper."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from sasswrap import files
from sasswrap.config import find
from sasswrap.config.document import Document
from sasswrap.config.settings import CacheSettings
from sasswrap.containers import walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine import pipeline, run
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS, runs_on
from sasswrap.patching.coverage import Claim, image_digest
from sasswrap.reporting.builds import SET_UP_PROBE, Build, Track, Unexplained
from sasswrap.reporting.records import Record

_COMPILER_PROBE = re.compile(r"/CMakeFiles/\d[^/]*/")
_NOT_THE_BUILD = {"pyvenv.cfg", "conda-meta", "nvvm"}
"""A folder with one of these in it is an environment or a toolkit."""
_HEAD_SIZE = 1 << 16


def find_in(folders: Sequence[str], build: Build, named_config: str | None, track: Track = iter) -> list[Unexplained]:
    for folder in folders:
        if not os.path.isdir(folder):
            raise Error(f"{folder} is no folder. Give --build the one that the build writes to.")
    search = _Search(build, named_config)
    paths = sorted({path for folder in folders for path in _files(os.path.abspath(folder), search.cache)})
    return [found for path in track(paths) if (found := search.examine(path))]


def _files(top: str, cache: str) -> Iterator[str]:
    def fail(error: OSError) -> None:
        raise error

    for parent, folders, names in os.walk(top, onerror=fail):
        if parent != top and (_NOT_THE_BUILD.intersection(folders + names) or os.path.realpath(parent) == cache):
            folders.clear()
            continue
        folders[:] = [name for name in folders if name != ".git"]
        for path in (os.path.join(parent, name) for name in names):
            is_probe = SET_UP_PROBE.search(path) or _COMPILER_PROBE.search(path)
            if os.path.isfile(path) and not (is_probe or os.path.islink(path)):
                yield path


@dataclass
class _Search:
    build: Build
    named_config: str | None
    _loaded: dict[str, Pipeline] = field(default_factory=dict)

    def __post_init__(self) -> None:
        records = list(filter(_explains, self.build.records))
        self._products = [product for record in records for product in record.products]
        self._digests = {product.digest for product in self._products}
        self._sources = {os.path.realpath(s) for record in records for s in record.sources if s not in record.outputs}
        named = (path for record in records for path in record.sources + record.outputs)
        self._stems = set(map(_stem, (*named, *self.build.gone)))
        self._without_config = {os.path.realpath(product.path) for product in self._products if not product.digest}
        self.cache = os.path.realpath(CacheSettings(find.find(self.named_config, None)).dir)

    @cached_property
    def _images(self) -> set[str]:
        """The digests of the images that came through a wrapper. A link or an archive only copies those."""
        found = set(self.build.images)
        for product in self._products:
            with suppress(Error, OSError):
                if os.path.isfile(product.path) and product.digest == _digest(product.path):
                    walk.scan(product.path, lambda image, _: found.add(_identity(image)))
        return found

    def examine(self, path: str) -> Unexplained | None:
        with open(path, "rb") as file:
            head = file.read(_HEAD_SIZE)
        real = os.path.realpath(path)
        if not walk.may_hold_compiled_code(head) or real in self._sources or _digest(path) in self._digests:
            return None
        configs = self._configs(path)
        if real in self._without_config and not configs:
            return None
        stages = [stage for document in configs for stage in self._load(document).stages if stage.block.applies]
        # An object is a compile's own output. Other files may be made of recorded code, or kept from its compile.
        is_host_file = walk.is_host_file(head) or head.startswith(b"!<arch>")
        may_be_copies = not path.endswith((".o", ".os", ".obj")) and (is_host_file or _stem(path) in self._stems)
        kinds: set[str] = set()
        unknown: list[tuple[str, str, list[str]]] = []

        def see(image: Image, place: Place) -> None:
            kinds.add(image.kind)
            if not (may_be_copies and _identity(image) in self._images) and _has_functions(image, place):
                unknown.append((image.kind, image.arch, _matching(stages, image, place)))

        try:
            walk.scan(path, see)
        except walk.UnknownFormat:
            return None
        except Error as error:
            return Unexplained(path, [], list(dict.fromkeys(stage.block.id for stage in stages)), str(error))
        # Packing changes PTX, and a record has it only if a pass had. So it counts alone only where a block wants it.
        is_doubtful = may_be_copies and ("cubin" in kinds or not (is_host_file or any(names for *_, names in unknown)))
        if all(kind == "ptx" and is_doubtful for kind, _, _ in unknown):
            return None
        archs, blocks = (arch for _, arch, _ in unknown if arch), (name for *_, names in unknown for name in names)
        return Unexplained(path, list(dict.fromkeys(archs)), list(dict.fromkeys(blocks)))

    def _configs(self, path: str) -> list[Document]:
        """The one that `apply` would take for the file, and those that the build followed."""
        nearest = find.find(self.named_config, path)
        return [*filter(None, [nearest]), *([] if nearest and nearest.explicit else self._recorded_configs)]

    @cached_property
    def _recorded_configs(self) -> list[Document]:
        paths = {path for record in self.build.records for path in record.configs if os.path.isfile(path)}
        documents = [Document(path) for path in sorted(paths) if path.endswith(".toml")]
        for document in documents:  # A record can come from anywhere.
            find.check_trust(document, None)
        return documents

    def _load(self, document: Document) -> Pipeline:
        if document.path not in self._loaded:
            self._loaded[document.path] = pipeline.load(document)
        return self._loaded[document.path]


def _explains(record: Record) -> bool:
    """An `apply` with only report blocks has merely looked at its input."""
    return not record.failed and (not record.is_of_apply or any(block.mode == "apply" for block in record.blocks))


def _digest(path: str) -> str:
    return files.digest(memoryview(files.load(path)))


def _identity(image: Image) -> str:
    return image_digest(image.data or bytes(image.stored))


def _stem(path: str) -> str:
    return os.path.basename(path).partition(".")[0]


def _has_functions(image: Image, place: Place) -> bool:
    """nvcc adds an empty image to each link, and to a source with no kernel. A host compiler's LTO data is none."""
    return bool(run.lift(image, place).functions) if image.kind in KINDS else image.kind != "host-lto"


def _matching(stages: list[Stage], image: Image, place: Place) -> list[str]:
    """The ids of the blocks that select something in the image, or might if its compile were known."""
    if image.kind in KINDS:
        finished = run.FinishedImage(image, place)
        return [stage.block.id for stage in stages if finished.may_select(stage)]
    concerned = (stage for stage in stages if any(runs_on(kind, image.arch or "sm") for kind in stage.kinds))
    return [stage.block.id for stage in concerned if Claim(stage).may_select(image.arch)]
