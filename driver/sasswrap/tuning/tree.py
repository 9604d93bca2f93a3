"""The user's build tree: built with one variant of the config after another, and at the end with their own."""

from __future__ import annotations

import fcntl
import os
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import tomlkit

from sasswrap import environment, files, process
from sasswrap.config import find, schema
from sasswrap.config.document import Document
from sasswrap.engine import pipeline
from sasswrap.errors import Error
from sasswrap.tuning import records, shell, touching
from sasswrap.tuning.records import Record
from sasswrap.tuning.tables import Table

VARIANT = ".sasswrap-variant.toml"
_REBUILD = "Give a --build that compiles everything each time, such as 'make clean && make': the cache keeps it quick."


class BuildFailed(Error):
    """The build command failed with this variant."""


class Tree:
    def __init__(self, command: str, document: Document | None, own_build: list[Record], scratch: str) -> None:
        self._command, self._scratch = command, scratch
        self.document = document
        self.own_build = own_build
        """The records of the build with the user's config."""
        self.root = document.root if document else {}
        self.blocks: list[Table] = self.root.get("pass", [])
        self.folder = document.folder if document else os.getcwd()
        self._variant = os.path.join(self.folder, VARIANT)  # Beside the config, as paths in it are relative to it.
        self._latest = own_build
        self._written = {path for record in own_build for path in record.outputs}
        self._needs_touch = not all(record.left_a_file for record in own_build)
        self._has_variant = False
        self.env = os.environ | {
            "SASSWRAP_CONFIG_OVERRIDE": self._variant,
            "SASSWRAP_REPORT_DIR": scratch,
            "SASSWRAP_CACHE_REMOTE_READ_ONLY": "1",
        }
        """For a benchmark or a test too, as `make run` compiles what it finds out of date."""

    def _write(self, blocks: Sequence[Table], plugins: Sequence[str] = ()) -> None:
        own = schema.read(self.document).plugins if self.document and plugins else []
        text = tomlkit.dumps(self.root | ({"plugins": [*own, *plugins]} if plugins else {}) | {"pass": list(blocks)})
        files.replace(self._variant, text.encode(), 0o600)  # It can hold a token.

    def load(self, block: Table) -> list[pipeline.Stage]:
        """The stage that a block makes, unless it is skipped. Raises `Error` with what is wrong with it."""
        self._write([block])
        try:
            return pipeline.load(Document(self._variant, explicit=True)).stages
        except Error as error:
            raise Error(str(error).removeprefix(f"{self._variant}:").lstrip("0123456789: ")) from None

    def build(self, blocks: Sequence[Table], plugins: Sequence[str] = ()) -> list[Record]:
        """Build with `blocks` in the place of the config's, and make sure that every compile had them."""
        self._has_variant = True
        self._write(blocks, plugins)
        for name in os.listdir(self._scratch):
            files.remove(os.path.join(self._scratch, name))
        if failure := self._rebuild(self.env).failure:
            raise BuildFailed(f"the build {failure}")
        self._latest = self.check_configs()
        outputs = {record.outputs for record in self._latest}
        missed = [record for record in self.own_build if record.outputs not in outputs]
        # A JIT compiler gives its output a new name each time.
        if len(self._latest) >= len(self.own_build) and not any(record.left_a_file for record in missed):
            return self._latest
        if self._needs_touch:
            raise Error(f"the build did not compile {missed[0].outputs[0]} again, so it would be stale. {_REBUILD}")
        self._needs_touch = True
        return self.build(blocks, plugins)

    def check_configs(self) -> list[Record]:
        """The records since the last build began."""
        made = records.read(self._scratch)
        self._written.update(path for record in made for path in record.outputs)
        for record in made:
            if not record.config or os.path.realpath(record.config) != os.path.realpath(self._variant):
                raise Error(
                    f"{record.outputs[0]} was compiled with {record.config or 'no config'}, and not with the variant "
                    "under test. The build must pass on the SASSWRAP_ variables."
                )
        return made

    def _rebuild(self, env: dict[str, str]) -> shell.Run:
        """A changed variable rebuilds nothing. A missing output does, or for an intermediate one a newer source."""
        sources = {os.path.realpath(path) for record in self.own_build for path in record.sources}
        for path in self._written:
            if os.path.realpath(path) not in sources and not path.startswith("/dev/"):
                files.remove(os.path.realpath(path))
        with touching.touched(sources if self._needs_touch else ()):
            return shell.run(self._command, env)

    def digest(self) -> str:
        """Of what the wrappers wrote in the last build, but for the depfiles."""
        paths = [record.outputs[0] for record in self._latest if record.left_a_file]
        return files.digest(*sorted(digest_of(path).encode() for path in paths if os.path.isfile(path)))

    def restore(self, env: dict[str, str], say: Callable[[str], None]) -> None:
        files.remove(self._variant)
        if self._has_variant:
            say("building with your own config again")
            if failure := self._rebuild(env).failure:
                raise Error(f"the last build, with your own config, {failure}. Build again before you use the tree.")


def digest_of(path: str) -> str:
    return files.digest(memoryview(files.load(path)))


@contextmanager
def borrowed(command: str, config: str | None, say: Callable[[str], None]) -> Iterator[Tree]:
    """However the block ends, the tree is then built with the user's config as it reads by that time."""
    if environment.switch("SASSWRAP_DISABLE"):
        raise Error("SASSWRAP_DISABLE is set, so no pass would run. Unset it.")
    document = find.find(config, None)
    env = os.environ | ({"SASSWRAP_CONFIG": document.path} if document and config else {})
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    with _locked(os.getcwd()), tempfile.TemporaryDirectory(prefix="sasswrap-") as scratch:
        say("building with your own config")
        made = _first_build(command, document, env, scratch)
        tree = Tree(command, _config_of(made, document), made, scratch)
        with _locked(None if os.path.samefile(tree.folder, ".") else tree.folder):
            try:
                yield tree
            except process.Interrupted:
                for number, handler in handlers.items():  # A second Ctrl-C stops the last build too.
                    signal.signal(number, handler)
                raise
            finally:
                tree.restore(env, say)


def _first_build(command: str, document: Document | None, env: dict[str, str], scratch: str) -> list[Record]:
    earlier, env = touching.earlier_records(document), env | {"SASSWRAP_REPORT_DIR": scratch}
    inputs = touching.likely_inputs(document, earlier)
    outputs = {record.outputs[0] for record in earlier if record.left_a_file} - inputs
    with touching.touched(inputs):
        with touching.set_aside(outputs):
            failure = shell.run(command, env).failure
        if failure and outputs:  # It may need a file that was compiled by hand.
            failure = shell.run(command, env).failure
    if failure:
        raise Error(f"the build {failure}. Make --build work with your own config first.")
    if not (made := records.read(scratch)):
        raise Error(
            "the build compiled nothing through sasswrap. It must call a wrapper such as sasswrap-nvcc, and pass "
            f"on the SASSWRAP_ variables. If it does, it found nothing to do. {_REBUILD}"
        )
    return made


def _config_of(made: list[Record], found_here: Document | None) -> Document | None:
    paths = sorted({os.path.realpath(record.config): record.config for record in made if record.config}.values())
    if len(paths) > 1:
        raise Error(
            f"the build uses {paths[0]} and {paths[1]}, and only one config can be varied. "
            "Build one part at a time, or name a config for all with --config."
        )
    document = Document(paths[0]) if paths else found_here
    if document:
        schema.read(document)
    return document


@contextmanager
def _locked(folder: str | None) -> Iterator[None]:
    if folder is None:
        yield
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Error(f"another tune or bisect is at work in {folder}. Wait for it, or stop it.") from None
        except OSError:
            pass  # Some network file systems cannot lock a folder.
        yield
    finally:
        os.close(descriptor)
