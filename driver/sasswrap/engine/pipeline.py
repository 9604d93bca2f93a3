"""A config with its passes loaded and their options checked, ready to run."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from sasswrap import environment
from sasswrap.config import schema
from sasswrap.config.document import Document
from sasswrap.config.schema import BLOCK_KEYS, Block
from sasswrap.config.selectors import CONDITION_KEYS, Selector
from sasswrap.engine.inputs import PassInputs
from sasswrap.engine.options import options_of
from sasswrap.engine.passes import ConfiguredPass, OptionError, Pass, describe_exception
from sasswrap.engine.plugin_host import Died
from sasswrap.engine.registry import Registry
from sasswrap.engine.stage import Stage
from sasswrap.errors import Error, suggest
from sasswrap.ir.kinds import KINDS, TITLES

__all__ = ["Pipeline", "Stage", "load", "load_registry"]


@dataclass
class Pipeline:
    document: Document
    link_wrapped: bool
    inputs: PassInputs
    stages: list[Stage] = field(default_factory=list)

    @property
    def applies(self) -> bool:
        return any(stage.block.applies for stage in self.stages)

    def digest(self) -> str:
        """Of all that decides what the passes do."""
        return self.inputs.digest([stage.block.id for stage in self.stages])

    def without(self, skipped: Sequence[str]) -> Pipeline:
        return replace(self, stages=[s for s in self.stages if not {s.block.id, s.block.name} & set(skipped)])

    def without_grafts(self) -> Pipeline:
        return replace(self, stages=[stage for stage in self.stages if not stage.grafts])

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
    inputs = PassInputs(registry.host, [document.path, *registry.plugin_files])
    pipeline = Pipeline(document, config.link_wrapped, inputs)
    for folder in filter(os.path.isdir, map(document.resolve, config.plugins)):
        inputs.globs += [os.path.join(glob.escape(folder), pattern) for pattern in ("*.py", "*.so")]
    for block in config.blocks:
        pass_, read = _instantiate(document, block, registry)
        pipeline.stages.append(stage := Stage(block, pass_, registry.sources.get(block.name, "")))
        _check_architectures(document, stage)
        for path in map(document.resolve, read):
            (inputs.files if os.path.isfile(path) else inputs.absent).append(path)
        for name in block.inputs:
            _add_input(pipeline, block, name)
    inputs.files = list(dict.fromkeys(inputs.files))
    inputs.add_imports()
    return pipeline.without(environment.skipped_blocks())


def _instantiate(document: Document, block: Block, registry: Registry) -> tuple[Pass, Sequence[str]]:
    """The pass with its options checked, and the files that it says that it reads."""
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
            advice = schema.KEY_HINTS.get(key) or suggest(key, [*names, *BLOCK_KEYS])
            message = f"unknown key {key!r} for pass {block.name}. {advice}"
            raise document.error((*block.where, key), message)
        try:
            values[key] = options[key].convert(value) if options else value
        except ValueError:
            message = f"{key} must be {options[key].expected}, not {'the string ' * isinstance(value, str)}{value!r}."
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
        return instance, instance.reads(document.folder)
    except OptionError as error:
        where = (*block.where, error.option) if error.option in values else block.where
        raise document.error(where, str(error)) from None
    except Died as death:
        raise document.error(block.where, f"pass {block.name} from {registry.sources[block.name]}: {death}.") from None
    except (Exception, SystemExit) as error:
        raise document.error(block.where, f"pass {block.name} raised {describe_exception(error)}.") from error


def _check_architectures(document: Document, stage: Stage) -> None:
    selector = stage.block.selector
    if not (stage.block.applies and any(test.key == "sm" for test in selector.required + selector.excluded)):
        return
    named = ", ".join(selector.named_archs)
    only = f"names only {named}, which" if named else "leaves only architectures that"
    if selector.named_archs and not any(map(stage.runs_on, selector.named_archs)):
        problem = f"{only} its pass cannot work on. It works on {' and '.join(TITLES[kind] for kind in stage.kinds)}"
    elif known := _only_editable(stage, selector):
        problem = f"{only} sasswrap cannot edit. It edits {', '.join(name for name in known if name[-1].isdigit())}"
    else:
        return
    table = document.root["pass"][stage.block.where[-1]]
    key = next(key for key in ("sm", "arch", "when", "unless") if key in table)
    raise document.error((*stage.block.where, key), f"{stage.title} is in apply mode and {problem}.")


def _only_editable(stage: Stage, selector: Selector) -> Sequence[str]:
    """The architectures that its pass can edit, if the block allows none of them."""
    known = KINDS[stage.kinds[0]].editable_architectures if stage.pass_.edits and len(stage.kinds) == 1 else None
    return known if known and not any(map(selector.allows_arch, known)) else ()


def _add_input(pipeline: Pipeline, block: Block, name: str) -> None:
    """An entry of `inputs` is a file, a folder or a glob."""
    document = pipeline.document
    path = document.resolve(name)
    if os.path.isfile(path):
        pipeline.inputs.files.append(path)
        return
    if os.path.isdir(path):
        pattern = os.path.join(glob.escape(path), "**")
    else:
        pattern = os.path.join(glob.escape(document.folder), os.path.expanduser(name))
    if not (matches := glob.glob(pattern, recursive=True)):
        raise document.error((*block.where, "inputs"), f"the input {path} does not exist. Correct the path.")
    pipeline.inputs.globs.append(pattern)
    pipeline.inputs.files += sorted(filter(os.path.isfile, matches))
