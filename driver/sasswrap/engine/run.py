"""The engine: lift once, run the matching passes in config order, verify each, lower."""

from __future__ import annotations

from array import array
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from sasswrap.config.name_index import NameIndex
from sasswrap.config.names import demangle
from sasswrap.config.selectors import Origin, Selector, Subject
from sasswrap.containers.image import Image, Place
from sasswrap.engine.details import Details
from sasswrap.engine.edit import Edit
from sasswrap.engine.findings import Finding, Outcome, printable
from sasswrap.engine.passes import Remark, describe_exception
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.engine.plugin_host import Died
from sasswrap.engine.registry import HostedPass
from sasswrap.errors import CheckFailed, Damaged, Error, Unreachable
from sasswrap.ir.kinds import KINDS, TITLES
from sasswrap.ir.module import Module, Routine

Origins = Callable[[list[str]], Sequence[Origin | None]]
"""From a function's symbol, and its caller's if it is a private copy, to the compiles that made it.

None stands for a compile that is not known. With no entry at all the function is left out.
"""

_NOT_ASSEMBLED_HERE = "it is compiled already, and the pass works only where sasswrap runs ptxas on a file of PTX"

onlookers: list[Callable[[Place], None]] = []
"""Each is told of every image that is lifted, as a progress bar is."""


@dataclass
class Result:
    data: bytes
    findings: list[Finding] = field(default_factory=list)
    selected: set[int] = field(default_factory=set)
    """The indexes of the functions that any block selected."""


def process(image: Image, place: Place, pipeline: Pipeline, origins: Origins, detailed: bool = False) -> Result:
    """`detailed` gives each function's finding its `detail`."""
    stages = [stage for stage in pipeline.stages if image.kind in stage.kinds]
    result = Result(image.data)
    if not stages:
        return result
    module = lift(image, place)
    applied: dict[str, list[Stage]] = {}
    named = _Named(module)
    for stage in stages:
        step = _StageRun(stage, image, place, result.findings, detailed)
        if selected := step.select(module, origins, named):
            result.selected |= selected
            if stage.block.applies:
                for name in sorted({module.functions[index].name for index in selected}):  # A pass may delete some.
                    step.refuse_to_undo(applied.setdefault(name, []), name)
                    applied[name].append(stage)
            edited = step.run(module, selected, pipeline)
            if stage.block.applies:  # The one place where an edit is kept.
                module = edited
                named = named if KINDS[image.kind].keeps_functions else _Named(module)
    result.data = module.lower()
    return result


def lift(image: Image, place: Place) -> Module:
    for onlooker in onlookers:
        onlooker(place)
    try:
        return KINDS[image.kind].lift(image)
    except Damaged as cause:
        if image.kind in ("regions", "llvm") and b"\0" not in image.data:  # Text that a person may have written.
            raise Damaged(f"{place.label} is not valid {TITLES[image.kind]}: {cause}. Correct it.") from None
        raise place.damaged(cause) from None


def symbols_of(function: Routine) -> list[str]:
    return [function.name, *filter(None, [function.caller])]


class _Named:
    """Narrows a module down to the functions that a selector could have a view on."""

    def __init__(self, module: Module) -> None:
        self._functions = module.functions

    @cached_property
    def _index(self) -> NameIndex:
        return NameIndex(list(map(symbols_of, self._functions)))

    def candidates(self, selector: Selector) -> Sequence[int]:
        if selector.excluded or not selector.named_functions:
            return range(len(self._functions))
        return self._index.candidates(selector.named_functions)


class FinishedImage:
    """What blocks would make of an image that they do not run on. It is lifted once, and only if it is needed."""

    def __init__(self, image: Image, place: Place) -> None:
        self._image, self._place = image, place

    @cached_property
    def _lifted(self) -> tuple[Module, _Named]:
        return (module := lift(self._image, self._place)), _Named(module)

    def may_select(self, stage: Stage, origin: Origin | None = None) -> bool:
        """Whether a block selects anything in the image or in what it was compiled from, or might."""
        if not {self._image.kind, KINDS[self._image.kind].made_from}.intersection(stage.kinds):
            return False
        run, (module, named) = _StageRun(stage, self._image, self._place, []), self._lifted
        return bool(run.select(module, lambda _: [origin], named) or run.findings)

    def judge(self, stage: Stage) -> list[Finding]:
        """What a pass with this kind in its `shows_in` has yet to do here. Raises `Decline` if it cannot tell."""
        run, (module, named) = _StageRun(stage, self._image, self._place, []), self._lifted
        functions = [module.functions[index] for index in sorted(run.select(module, lambda _: [None], named))]
        lacking = list(stage.pass_.unapplied(module, functions))
        for function, reason in lacking:
            run.record(function, Outcome.REWROTE, Remark(reason))
        named_ids = {id(function) for function, _ in lacking}
        for function in (function for function in functions if id(function) not in named_ids):
            run.record(function, Outcome.UNCHANGED, Remark())
        return run.findings


def select(stage: Stage, module: Module, image: Image, place: Place, origin: Origin) -> set[int]:
    """The indexes of the functions that a block selects in the output of one compile."""
    return _StageRun(stage, image, place, []).select(module, lambda _: [origin], _Named(module))


def unreached(stage: Stage, image: Image, place: Place, functions: list[str], why: str) -> list[Finding]:
    """The findings of a block that cannot work on these functions. Raises `Unreachable` if it is in apply mode."""
    if stage.block.applies:
        where = f"{_both_names(functions[0])} in {place.label} ({image.arch})"
        raise Unreachable(printable(f"{stage.title} cannot reach {where}: {why}. Leave it out of the block."))
    return [replace(stage.finding(place.label, image.arch, Outcome.DECLINED, why), function=name) for name in functions]


def enforce(findings: Sequence[Finding]) -> None:
    """Fail if a block in apply mode flagged anything."""
    broken = [item for item in findings if item.outcome is Outcome.FLAGGED and item.mode == "apply"]
    if broken:
        lines = [
            f"pass {item.name} fails {_both_names(item.function)}{item.arch and f' for {item.arch}'} in {item.image}: "
            f"{item.message}."
            for item in broken
        ]
        separator = "\n" if len(lines) > 1 else " "
        raise CheckFailed(separator.join([*map(printable, lines), "Change the code, or the block in the config."]))


def _both_names(symbol: str | None) -> str:
    if symbol is None:
        return "the image"
    return symbol if demangle(symbol) == symbol else f"{demangle(symbol)} [{symbol}]"


@dataclass
class _StageRun:
    """One block on one image."""

    stage: Stage
    image: Image
    place: Place
    findings: list[Finding]
    detailed: bool = False
    excluded: set[int] = field(default_factory=set)

    def record(self, function: Routine | None, outcome: Outcome, remark: Remark) -> None:
        found = self.stage.finding(self.place.label, self.image.arch, outcome, remark.message)
        if function is not None:
            found.function, found.instructions = function.name, len(function)
            found.offsets = array("I", remark.offsets) if remark.offsets else ()  # A library can have millions.
            found.rewritten = remark.would_rewrite or len(remark.offsets)
        self.findings.append(found)

    def _recorder(
        self, before: Module, after: Module, changes: dict[int, list[int]]
    ) -> Callable[[int | None, Outcome, Remark], None]:
        """What records a function by its index in `before`."""
        details = Details(self.image.kind, before, after, changes) if self.detailed else None

        def record(index: int | None, outcome: Outcome, remark: Remark) -> None:
            self.record(None if index is None else before.functions[index], outcome, remark)
            if details and index is not None:
                self.findings[-1].detail = details.of(index)

        return record

    def select(self, module: Module, origins: Origins, named: _Named) -> set[int]:
        selector, is_certain = self.stage.block.selector, {}
        for index in named.candidates(selector):
            symbols = symbols_of(function := module.functions[index])
            subjects = [Subject(function.arch, symbols, origin) for origin in origins(symbols)]
            answers = list(map(selector, subjects))
            if selector.excluded and not any(answers) and any(map(selector.excludes, subjects)):
                self.excluded.add(index)
            if any(answers) or None in answers:
                is_certain[index] = any(answers)
        wanted = self._wanted(module, list(is_certain))
        for index in (index for index in wanted if not is_certain[index]):
            remark = Remark(f"only its compile can answer the selector {' and '.join(selector.origin_keys)}")
            self.record(module.functions[index], Outcome.UNDECIDED, remark)
        return set(filter(is_certain.get, wanted))

    def _wanted(self, module: Module, indexes: list[int]) -> list[int]:
        pass_ = self.stage.pass_
        if self.image.kind not in self.stage.kinds or not indexes:
            return indexes
        try:
            if not isinstance(pass_, HostedPass):
                return [index for index in indexes if pass_.wants(module.functions[index])]
            image = replace(self.image, data=module.lower())
            return list(pass_.host.call("wanted", pass_.handle, image, indexes)) if pass_.is_choosy else indexes
        except Died as death:
            raise Error(printable(f"{self.stage.title} from {self.stage.source} failed: {death}.")) from None
        except Exception as error:
            raise Error(printable(f"{self.stage.title} raised {describe_exception(error)}.")) from error

    def refuse_to_undo(self, applied: list[Stage], function: str) -> None:
        mine = self.stage.pass_
        for other in applied:
            if other.pass_.name in mine.undoes or mine.name in other.pass_.undoes:
                where = f"{_both_names(function)} in {self.place.label} ({self.image.arch})"
                raise Error(
                    printable(f"{other.title} and {self.stage.title} both apply to {where}, and they undo each other. ")
                    + "Keep them apart with fn, sm or unless."
                )

    def run(self, module: Module, selected: set[int], pipeline: Pipeline) -> Module:
        if self.stage.grafts:  # A compile that can serve such a block does so before the engine runs.
            names = [module.functions[index].name for index in sorted(selected)]
            self.findings += unreached(self.stage, self.image, self.place, names, _NOT_ASSEMBLED_HERE)
            return module
        if module.uneditable and self.stage.pass_.edits:
            record = self._recorder(module, module, {})
            for index in sorted(selected):
                record(index, Outcome.DECLINED, Remark(module.uneditable))
                self.findings[-1].unmet = self.stage.is_unmet_on(self.image.arch)
            return module
        attempt = Edit(self.stage, self.image, self.place, module, selected, self.excluded, pipeline.document.folder)
        edited, changes = attempt.run(pipeline.inputs.host)
        record = self._recorder(module, edited, changes)
        for refused, (outcome, message) in attempt.verdicts.refused.items():
            record(refused, outcome, Remark(message))
        rewrote = Outcome.REWROTE if self.stage.block.applies else Outcome.WOULD_REWRITE
        for index, remark in sorted(attempt.verdicts.done.items()):
            if index in changes:
                remark = Remark(remark.message, 0, changes[index])
            outcome = rewrote if index in changes or remark.would_rewrite or remark.offsets else Outcome.UNCHANGED
            record(index, outcome, remark)
        if whole := attempt.verdicts.whole:
            self.record(None, Outcome.UNCHANGED if edited.lower() == module.lower() else rewrote, Remark(whole))
        elif not changes and edited.lower() != module.lower():
            self.record(None, rewrote, Remark("bytes outside the instructions"))
        return edited
