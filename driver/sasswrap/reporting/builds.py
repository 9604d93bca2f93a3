"""Which records make up a build: all in a folder, or those in the cache for a project's current outputs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from sasswrap import files
from sasswrap.cache.store import REPORTS
from sasswrap.config.document import Document
from sasswrap.config.settings import CacheSettings
from sasswrap.engine.findings import Outcome
from sasswrap.errors import Damaged, Error
from sasswrap.reporting import records
from sasswrap.reporting.records import Product, Record

Track = Callable[[list[str]], Iterable[str]]
"""Goes through the files that are to be read, and may show how far it is."""

_RECORD_NAME = re.compile(r".*-[0-9a-f]{16}\.json", re.DOTALL)
SET_UP_PROBE = re.compile(r"/(CMakeFiles/CMake(Scratch|Tmp)|meson-private|\.sconf_temp)/|/conftest(\.\w+)?$")
"""What a build system compiles to learn of the compiler. Such a compile may be meant to fail."""
_NO_FILES = ("-", os.devnull)


@dataclass
class Unexplained:
    """A file with device code that no record explains."""

    path: str
    archs: list[str]
    blocks: list[str]
    """The ids of the apply blocks that would match it."""
    error: str | None = None
    """Why it could not be read, in which case any block might match."""


@dataclass
class Build:
    folder: str
    records: list[Record] = field(default_factory=list)
    """The latest comes first."""
    gone: list[str] = field(default_factory=list)
    """Outputs that are left out, as they or their sources are no longer there."""
    replaced: list[str] = field(default_factory=list)
    """Outputs that passes had worked on, left out as something else has written them since."""
    outdated: dict[str, list[str]] = field(default_factory=dict)
    """For each config, the outputs that were built before its last edit."""
    probes: list[str] = field(default_factory=list)
    """The sources of failed compiles that are left out, as they only asked what the compiler can do."""
    unreadable: list[str] = field(default_factory=list)
    """What is wrong with each record in the cache that could not be read. It may be another project's."""
    images: set[str] = field(default_factory=set)
    """The digests of the images that the passes left, even in outputs that are gone, as an archive's objects may be."""
    unexplained: list[Unexplained] = field(default_factory=list)


def last(folder: str | None, config: Document | None, with_stale: bool = False, track: Track = iter) -> Build:
    """The build in `folder`, or else in SASSWRAP_REPORT_DIR, or else the project's."""
    if folder:
        return in_folder(folder, track)
    if folder := os.environ.get("SASSWRAP_REPORT_DIR"):  # The first wrapped call makes it.
        return in_folder(folder, track) if os.path.lexists(folder) else Build(folder)
    return of_project(config, with_stale, track)


def in_folder(folder: str, track: Track = iter) -> Build:
    """As it was recorded: the outputs may be on another machine by now."""
    if not os.path.isdir(folder):
        raise Error(f"{folder} is no folder. Name the one that SASSWRAP_REPORT_DIR named during the build.")
    found = []
    for path in track(sorted(_json_files(folder))):
        try:
            found.append(records.read(path))
        except Damaged:
            if _RECORD_NAME.fullmatch(path):  # Not so the empty file of `sasswrap report --json > DIR/report.json`.
                raise
    build = _drop_probes(Build(folder, _latest(filter(None, found))))
    build.images = {image for record in build.records if not record.failed for image in record.images}
    return build


def of_project(config: Document | None, with_stale: bool = False, track: Track = iter) -> Build:
    """The project is what lies below the config, or with none below the working directory."""
    build = Build(os.path.join(CacheSettings(config).dir, REPORTS))
    heads = {}
    for path in track(sorted(_json_files(build.folder))):
        try:
            heads[path] = records.read(path, with_findings=False)
        except Error as error:
            build.unreadable.append(str(error))
        except OSError:  # Trimmed in the meantime, or another user's.
            pass
    own = _own({path: head for path, head in heads.items() if head}, config)
    build.records = _latest(filter(None, map(records.read, track(own))))
    digests = _digests_of_configs(build)
    current = [record for record in build.records if record.configs.items() <= digests.items()]
    build.images = {image for record in current if not record.failed for image in record.images}
    if not with_stale:
        kernels = _kernels_of_jits(current)
        build.records = [record for record in build.records if id(record) not in kernels]
        _drop_probes(build)
        _drop_stale(build)
        _drop_overtaken(build)
        build.records = sorted([*build.records, *kernels.values()], key=lambda record: -record.time)
    _note_outdated(build, digests)
    return build


def _json_files(folder: str) -> Iterator[str]:
    for parent, _, names in os.walk(folder):
        yield from filter(os.path.isfile, (os.path.join(parent, name) for name in names if name.endswith(".json")))


def _resolved(path: str) -> str:
    """A project may be reached through a link. A file that is itself a link still belongs where it is."""
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))


def _is_below(path: str, folder: str) -> bool:
    return path != "-" and _resolved(path).startswith(os.path.join(folder, ""))


def _own(heads: dict[str, Record], config: Document | None) -> list[str]:
    here = os.getcwd()
    root = os.path.realpath(config.folder) if config else here
    if config and config.explicit:
        real = os.path.realpath(config.path)
        heads = {path: head for path, head in heads.items() if real in map(os.path.realpath, head.configs)}
    if config and _is_below(os.path.join(here, "."), root):
        return [path for path, head in heads.items() if any(_is_below(p, root) for p in (*head.configs, *head.sources))]
    # One config may serve several projects.
    local = [path for path, head in heads.items() if any(_is_below(p, here) for p in head.sources + head.outputs)]
    return local or (list(heads) if config else [])


def _latest(found: Iterable[Record]) -> list[Record]:
    """Only the last call that wrote an output counts. Another may have spelt it otherwise, or written more."""
    writers: dict[object, Record] = {}
    kept = []
    for record in sorted(found, key=lambda record: -record.time):
        for product in list(record.products):
            name = (product.path, *product.sources) if product.path in _NO_FILES else _resolved(product.path)
            if SET_UP_PROBE.search(product.path):
                record.drop(product)
            elif name not in writers:
                writers[name] = record
            elif _is_continued_by(record, product, later := writers[name]):
                record.products[record.products.index(product)] = product._replace(digest=later.products[0].digest)
                # An edit to the config since the compile has been made up for.
                record.configs |= {path: later.configs[path] for path in record.configs.keys() & later.configs.keys()}
            else:
                record.drop(product)
        kept += [record] if record.products else []
    return kept


def _is_continued_by(record: Record, product: Product, later: Record) -> bool:
    """Whether `apply` has gone on from what a compile wrote, so that both records hold."""
    is_its_input = product.digest is None or product.digest in later.made_from
    return later.is_of_apply and not (record.is_of_apply or record.failed) and is_its_input


def _kernels_of_jits(records: list[Record]) -> dict[int, Record]:
    """The compiles whose files a JIT has deleted, by their `id`. A kernel counts as its latest process compiled it."""
    latest: dict[frozenset[tuple[str, str | None]], int] = {}
    kept = {}
    for record in records:
        if record.process is None or not all(_is_gone(record, p) for p in record.products):
            continue
        kernels = frozenset((finding.arch, finding.function) for finding in record.findings if finding.function)
        if latest.setdefault(kernels, record.process) == record.process:
            kept[id(record)] = record
    return kept


def _drop_probes(build: Build) -> Build:
    """A probe of any build system reads no file, writes none, or deletes its source afterwards.

    A source that is not there tells that only if the records are still beside the build that they are of.
    """
    is_here = any(os.path.isfile(s) for record in build.records if not record.failed for s in record.sources)

    def is_probe(record: Record) -> bool:
        if (
            not record.failed
            or record.is_in_memory
            or record.error
            or any(f.outcome is Outcome.FLAGGED for f in record.findings)
        ):
            return False
        sources = [source for source in record.sources if source not in _NO_FILES]
        if all(path == os.devnull for path in record.outputs) or (record.sources and not sources):
            return True
        return is_here and bool(sources) and not any(map(os.path.exists, sources))

    probes = list(filter(is_probe, build.records))
    build.probes = [source for record in probes for source in record.sources]
    build.records = [record for record in build.records if not any(record is probe for probe in probes)]
    return build


def _drop_stale(build: Build) -> None:
    for record in (record for record in build.records if not record.is_in_memory):
        had_findings = bool(record.findings)
        for product in list(record.products):
            if _is_gone(record, product):
                build.gone.append(product.path)
            elif not _is_replaced(record, product):
                continue
            elif had_findings or record.failed:
                build.replaced.append(product.path)
            record.drop(product)
    build.records = [record for record in build.records if record.products]


def _drop_overtaken(build: Build) -> None:
    """A compile in a program counts until one has a newer config, and a failure until its name is compiled again."""
    digests: dict[str, str | None] = {}
    names: set[object] = set()
    kept = []
    for record in build.records:
        if record.is_in_memory:
            is_outdated = any(digests.setdefault(path, digest) != digest for path, digest in record.configs.items())
            name = (record.tool, *record.sources)
            if is_outdated or (record.failed and name in names):
                continue
            names.update([] if record.failed else [name])
        kept.append(record)
    build.records = kept


def _is_gone(record: Record, product: Product) -> bool:
    """A failure leaves no output, and stands for as long as its source does."""
    sources = [] if record.is_of_apply and not record.failed else product.sources
    if sources and not any(source == "-" or os.path.exists(source) for source in sources):
        return True
    needed = os.path.dirname(product.path) if record.failed else product.path
    return product.path not in _NO_FILES and not os.path.exists(needed)


def _is_replaced(record: Record, product: Product) -> bool:
    if not os.path.isfile(product.path):
        return False
    if record.failed:
        return os.stat(product.path).st_mtime > record.time
    return product.digest not in (None, files.digest(memoryview(files.load(product.path))))


def _digests_of_configs(build: Build) -> dict[str, str]:
    digests: dict[str, str] = {}
    for path in {path for record in build.records for path in record.configs}:
        with suppress(OSError):
            digests[path] = files.digest(files.read(path))
    return digests


def _note_outdated(build: Build, digests: dict[str, str]) -> None:
    for record in build.records:
        # No build system compiles host code again for a config's sake, nor need it.
        for path, digest in record.configs.items() if record.has_device_code and not record.failed else ():
            if digest and digest != digests.get(path):
                build.outdated.setdefault(path, []).extend(record.outputs)
