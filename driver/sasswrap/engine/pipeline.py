"""A config with its passes loaded and their options checked, ready to run."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sasswrap import __version__, environment, files
from sasswrap.config import schema
from sasswrap.config.document import Document
from sasswrap.config.schema import BLOCK_KEYS, Block
from sasswrap.config.selectors import CONDITION_KEYS
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.modules import BUILT_IN_PACKAGE, loaded_modules, own_digest, plugins_code
from sasswrap.engine.options import options_of
from sasswrap.engine.passes import ConfiguredPass, OptionError, Pass, kinds_of
from sasswrap.engine.registry import Registry, describe_exception
from sasswrap.errors import Error, suggest
from sasswrap.ir.kinds import KINDS


@dataclass(frozen=True)
class Stage:
    block: Block
    pass_: Pass
    source: str = ""
    """The file or module of a pass that is not built in."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return kinds_of(self.pass_)

    @property
    def is_plugin(self) -> bool:
        return bool(self.source)

    @property
    def title(self) -> str:
        """How messages name the block."""
        return f"pass {self.block.name}" + ("" if self.block.id == self.block.name else f" ({self.block.id})")

    @property
    def number(self) -> int:
        """The block's place in the config, from 1."""
        return int(self.block.where[-1]) + 1

    def modules(self) -> list[str]:
        """The loaded source files of the package that the pass is from."""
        if isinstance(self.pass_, ConfiguredPass):
            return []
        package = type(self.pass_).__module__.partition(".")[0]
        if package == BUILT_IN_PACKAGE:
            return [sys.modules[type(self.pass_).__module__].__file__ or ""]
        loaded = [path for name, path in loaded_modules().items() if name.partition(".")[0] == package]
        return sorted(filter(os.path.isfile, loaded))

    def finding(self, image: str, arch: str, outcome: Outcome, message: str) -> Finding:
        """A finding about a whole image."""
        block, mode = self.block, "apply" if self.block.applies else "report"
        return Finding(block.name, self.number, block.id, mode, image, arch, None, outcome, message)


@dataclass
class Pipeline:
    document: Document
    link_wrapped: bool
    plugin_timeout: float
    stages: list[Stage] = field(default_factory=list)
    files: list[str] = field(default_factory=list)
    """The config and every file that it names."""
    absent: list[str] = field(default_factory=list)
    """Files that a pass would read if they were there."""
    globs: list[str] = field(default_factory=list)
    """Patterns whose list of matches is an input too."""

    @property
    def applies(self) -> bool:
        return any(stage.block.applies for stage in self.stages)

    def digest(self) -> str:
        """Of all that decides what the passes do."""
        modules = [path for stage in self.stages for path in stage.modules()]
        contents = [files.digest(files.read(path)) for path in (*self.files, *modules)]
        return files.digest(
            ascii([__version__, own_digest(), [stage.block.id for stage in self.stages], contents]).encode()
        )

    def imports(self) -> list[str]:
        """The files that its plugins have imported so far."""
        return sorted(set(filter(os.path.isfile, plugins_code())) - set(self.files))

    def digest_with_imports(self) -> str:
        """For the keys of outer caches, which do not watch those files as sasswrap's own does."""
        contents = [files.digest(files.read(path)) for path in self.imports()]
        return files.digest(ascii([self.digest(), contents]).encode())

    def without(self, skipped: Sequence[str]) -> Pipeline:
        return replace(self, stages=[s for s in self.stages if not {s.block.id, s.block.name} & set(skipped)])

    def reports_only(self) -> Pipeline:
        return replace(self, stages=[stage for stage in self.stages if not stage.block.applies])


def load_registry(config: schema.Config | None, more_plugins: Sequence[str] = ()) -> Registry:
    registry = Registry(config.plugin_timeout if config else schema.PLUGIN_TIMEOUT)
    if config:
        try:
            for plugin in config.plugins:
                registry.load(config.document.resolve(plugin))
        except Error as error:
            raise config.document.error(("plugins",), str(error)) from None
    for plugin in more_plugins:
        registry.load(os.path.abspath(plugin))
    return registry


def load(document: Document, more_plugins: Sequence[str] = ()) -> Pipeline:
    """Every block is checked, whether or not it will match. Those in SASSWRAP_SKIP are then left out."""
    config = schema.read(document)
    registry = load_registry(config, more_plugins)
    pipeline = Pipeline(
        document, config.link_wrapped, config.plugin_timeout, files=[document.path, *registry.plugin_files]
    )
    for folder in filter(os.path.isdir, map(document.resolve, config.plugins)):
        pipeline.globs += [os.path.join(glob.escape(folder), pattern) for pattern in ("*.py", "*.so")]
    for block in config.blocks:
        pass_ = _instantiate(document, block, registry)
        module = type(pass_).__module__
        is_built_in = module.partition(".")[0] == BUILT_IN_PACKAGE
        stage = Stage(block, pass_, registry.sources.get(block.name, "" if is_built_in else module))
        _check_architectures(document, stage)
        pipeline.stages.append(stage)
        for path in map(document.resolve, stage.pass_.reads(document.folder)):
            (pipeline.files if os.path.isfile(path) else pipeline.absent).append(path)
        for name in block.inputs:
            _add_input(pipeline, block, name)
    pipeline.files = list(dict.fromkeys(pipeline.files))
    return pipeline.without(environment.skipped_blocks())


def _instantiate(document: Document, block: Block, registry: Registry) -> Pass:
    if (cls := registry.get(block.name)) is None:
        message = f"unknown pass {block.name!r}. {suggest(block.name, registry.names())}"
        raise document.error((*block.where, "name"), message)
    options, values = options_of(cls), {}
    names = cls.option_names if issubclass(cls, ConfiguredPass) else list(options)
    for key, value in block.options.items():
        if key in CONDITION_KEYS and key not in (names or ()):
            message = f"the selector {key} goes inside when or unless, as in: when = {{ {key} = ... }}"
            raise document.error((*block.where, key), message)
        if names is not None and key not in names:
            message = f"unknown key {key!r} for pass {block.name}. {suggest(key, [*names, *BLOCK_KEYS])}"
            raise document.error((*block.where, key), message)
        try:
            values[key] = options[key].convert(value) if options else value
        except ValueError:
            message = f"{key} must be {options[key].expected}, not {value!r}."
            raise document.error((*block.where, key), message) from None
    for option in options.values():
        if option.required and option.name not in values:
            raise document.error(block.where, f"pass {block.name} needs the option {option.name}: {option.expected}.")
    try:
        arguments = {"options": values, "applies": block.applies} if issubclass(cls, ConfiguredPass) else values
        instance = cls(**arguments)
        instance.check(document.folder)
        if block.applies:
            instance.check_apply()
        instance.reads(document.folder)
    except OptionError as error:
        where = (*block.where, error.option) if error.option in values else block.where
        raise document.error(where, str(error)) from None
    except (Exception, SystemExit) as error:
        raise document.error(block.where, f"pass {block.name} raised {describe_exception(error)}.") from error
    return instance


def _check_architectures(document: Document, stage: Stage) -> None:
    selector = stage.block.selector
    names_any = any(test.key == "sm" for test in selector.required + selector.excluded)
    if not (names_any and stage.block.applies and stage.pass_.edits and len(stage.kinds) == 1):
        return
    known = KINDS[stage.kinds[0]].editable_architectures
    if known and not any(map(selector.allows_arch, known)):
        tests = [test for test in selector.required if test.key == "sm"]
        named = ", ".join(pattern for test in tests for pattern in test.patterns)
        only = f"names only {named}, which" if named else "leaves only architectures that"
        table = document.root["pass"][stage.block.where[-1]]
        key = next(key for key in ("sm", "arch", "when", "unless") if key in table)
        raise document.error(
            (*stage.block.where, key),
            f"{stage.title} is in apply mode and {only} sasswrap cannot edit. "
            f"It edits {', '.join(name for name in known if name[-1].isdigit())}.",
        )


def _add_input(pipeline: Pipeline, block: Block, name: str) -> None:
    """An entry of `inputs` is a file, a folder or a glob."""
    document = pipeline.document
    path = document.resolve(name)
    if os.path.isfile(path):
        pipeline.files.append(path)
        return
    if os.path.isdir(path):
        pattern = os.path.join(glob.escape(path), "**")
    else:
        pattern = os.path.join(glob.escape(document.folder), os.path.expanduser(name))
    if not (matches := glob.glob(pattern, recursive=True)):
        raise document.error((*block.where, "inputs"), f"the input {path} does not exist. Correct the path.")
    pipeline.globs.append(pattern)
    pipeline.files += sorted(filter(os.path.isfile, matches))
