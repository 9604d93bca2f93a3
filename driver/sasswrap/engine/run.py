"""The engine: lift once, run the matching passes in config order, verify each, lower."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from typing import cast

from sasswrap.config.names import demangle
from sasswrap.config.selectors import Origin, Subject
from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Finding, Outcome, printable
from sasswrap.engine.passes import Decline, FunctionPass, ImagePass, Job, PassError, Violation
from sasswrap.engine.pipeline import Pipeline, Stage
from sasswrap.engine.registry import describe_exception
from sasswrap.errors import CheckFailed, Damaged, Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import IllegalEdit, Module, Routine
from sasswrap.ir.sass.function import Function

Origins = Callable[[list[str]], Sequence[Origin | None]]
"""From a function's symbol, and its caller's if it is a private copy, to the compiles that made it.

None stands for a compile that is not known. With no entry at all the function is left out.
"""

_MAX_VIOLATIONS_SHOWN = 8


@dataclass
class Result:
    data: bytes
    findings: list[Finding] = field(default_factory=list)


def process(image: Image, place: Place, pipeline: Pipeline, origins: Origins) -> Result:
    stages = [stage for stage in pipeline.stages if stage.pass_.kind == image.kind]
    if not stages:
        return Result(image.data)
    module = lift(image, place)
    findings: list[Finding] = []
    for stage in stages:
        step = _StageRun(stage, image, place, findings)
        if selected := step.select(module, origins):
            edited = step.run(module, selected, pipeline.document.folder)
            if stage.block.applies:  # The one place where an edit is kept.
                module = edited
    return Result(module.lower(), findings)


def lift(image: Image, place: Place) -> Module:
    try:
        return KINDS[image.kind].lift(image.data)
    except Damaged as cause:
        raise place.damaged(cause) from None


def symbols_of(function: Routine) -> list[str]:
    return [function.name, *filter(None, [function.caller])]


def may_select(stage: Stage, image: Image, place: Place) -> bool:
    """Whether a block selects anything in a finished image, or might if the compile were known."""
    run = _StageRun(stage, image, place, [])
    return stage.pass_.kind == image.kind and bool(run.select(lift(image, place), lambda _: [None]) or run.findings)


def enforce(findings: Sequence[Finding]) -> None:
    """Fail if a block in apply mode flagged anything."""
    broken = [item for item in findings if item.outcome is Outcome.FLAGGED and item.mode == "apply"]
    if broken:
        shown = [
            f"pass {item.name} fails {_both_names(item.function)} for {item.arch} in {item.image}: {item.message}."
            for item in broken[:_MAX_VIOLATIONS_SHOWN]
        ]
        more = f" There are {len(broken) - len(shown)} more." if broken[len(shown) :] else ""
        raise CheckFailed(printable(" ".join(shown)) + f"{more} Change the code, or the block in the config.")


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

    def record(
        self, function: Routine | None, outcome: Outcome, message: str = "", offsets: Sequence[int] = ()
    ) -> None:
        found = self.stage.finding(self.place.label, self.image.arch, outcome, message)
        if function is not None:
            found = replace(found, function=function.name, instructions=len(function), offsets=offsets)
        self.findings.append(found)

    def select(self, module: Module, origins: Origins) -> set[int]:
        selector, selected = self.stage.block.selector, set()
        for index, function in enumerate(module.functions):
            symbols = symbols_of(function)
            answers = [selector(Subject(self.image.arch, symbols, origin)) for origin in origins(symbols)]
            if any(answers):
                selected.add(index)
            elif None in answers:
                keys = " and ".join(selector.origin_keys)
                self.record(function, Outcome.UNDECIDED, f"only its compile can answer the selector {keys}")
        return selected

    def run(self, module: Module, selected: set[int], folder: str) -> Module:
        pass_ = self.stage.pass_
        if module.uneditable and pass_.edits:
            for index in sorted(selected):
                self.record(module.functions[index], Outcome.DECLINED, module.uneditable)
            return module
        if isinstance(pass_, ImagePass):
            edited, done = self._transform(pass_, module, selected, folder)
        else:
            edited, done = self._run_on_each(cast(FunctionPass, pass_), module, selected)
        with self._blame(None):
            changes = edited.verify(module, done if pass_.edits else set())
            differs = edited.lower() != module.lower()
            if differs and not pass_.edits:
                raise IllegalEdit("it declares that it only reads")
        rewrote = Outcome.REWROTE if self.stage.block.applies else Outcome.WOULD_REWRITE
        for index in sorted(done):
            offsets = changes.get(index, [])
            self.record(edited.functions[index], rewrote if offsets else Outcome.UNCHANGED, offsets=offsets)
        if differs and not any(changes.values()):
            self.record(None, rewrote, "bytes outside the instructions")
        return edited

    def _transform(self, pass_: ImagePass, module: Module, selected: set[int], folder: str) -> tuple[Module, set[int]]:
        functions = [module.functions[index] for index in sorted(selected)]
        whole = {function.name for function in functions if not function.caller}
        names = list(dict.fromkeys(function.name for function in functions if function.caller not in whole))
        with self._blame(None):
            data = pass_.transform(Job(module.lower(), self.image.arch, names, folder))
            if not isinstance(data, (bytes, bytearray)):
                raise PassError(f"it returned {type(data).__name__}, not bytes")
            return module.replaced_by(bytes(data)), selected
        return module, set()

    def _run_on_each(self, pass_: FunctionPass, module: Module, selected: set[int]) -> tuple[Module, set[int]]:
        edited, done = module.copy(), set()
        for index in sorted(selected):
            function = edited.functions[index]
            with self._blame(function):
                pass_.run(cast(Function, function))
                done.add(index)
            if index not in done:
                edited.revert(index, module)
        return edited, done

    @contextmanager
    def _blame(self, function: Routine | None) -> Iterator[None]:
        """Run a pass's code. What it prints is dropped, and what it raises becomes a finding or an error."""
        try:
            with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
                yield
        except Decline as reason:
            self.record(function, Outcome.DECLINED, str(reason))
        except Violation as message:
            self.record(function, Outcome.FLAGGED, str(message))
        except (Exception, SystemExit) as error:
            if isinstance(error, IllegalEdit):
                cause = f"its edit was refused: {error}"
            else:
                cause = str(error) if isinstance(error, PassError) else f"it raised {describe_exception(error)}"
            on = "" if function is None else f"{function.name} in "
            raise Error(
                printable(f"{self.stage.title} failed on {on}{self.place.label} ({self.image.arch}): {cause}. ")
                + f"Fix the pass, or leave it out with SASSWRAP_SKIP={self.stage.block.id}."
            ) from error
