"""One pass on the selected functions of one image. Whether its edits are kept is not decided here."""

from __future__ import annotations

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from dataclasses import dataclass, field, replace
from typing import cast

from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Outcome, printable
from sasswrap.engine.passes import (
    Decline,
    FunctionPass,
    ImagePass,
    Job,
    ModulePass,
    Pass,
    PassError,
    PluginRaised,
    Remark,
    Selection,
    Violation,
    describe_exception,
)
from sasswrap.engine.plugin_host import Died, PluginHost
from sasswrap.engine.stage import Stage
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS
from sasswrap.ir.module import IllegalEdit, Module


@dataclass
class Verdicts:
    """By the index of a function. None stands for the whole image."""

    done: dict[int, Remark] = field(default_factory=dict)
    refused: dict[int | None, tuple[Outcome, str]] = field(default_factory=dict)
    whole: str = ""
    """What the pass says of the image."""


@dataclass
class Edit:
    stage: Stage
    image: Image
    place: Place
    module: Module
    selected: set[int]
    excluded: set[int]
    folder: str
    """The config's."""
    verdicts: Verdicts = field(default_factory=Verdicts)

    def run(self, host: PluginHost) -> tuple[Module, dict[int, list[int]]]:
        """The edited copy, which has passed the engine's checks, and the offsets changed in each function."""
        pass_ = self.stage.pass_
        edited = self._make_in(host) if self.stage.is_plugin or pass_.runs_users_code else self.make(lambda _: None)
        with self._blame(None):
            changes = edited.verify(self.module, set(self.verdicts.done), structural=not isinstance(pass_, ImagePass))
            if not pass_.edits and edited.lower() != self.module.lower():
                raise IllegalEdit("it declares that it only reads")
        return edited, changes

    def _make_in(self, host: PluginHost) -> Module:
        stage, image = self.stage, replace(self.image, data=self.module.lower())
        sent, handle = (replace(stage, pass_=Pass()), vars(stage.pass_)["handle"]) if stage.is_plugin else (stage, None)
        try:
            work = (sent, handle, image, self.place, self.selected, self.excluded, self.folder)
            data, self.verdicts = host.call("edit", *work, is_timed=stage.is_plugin)
        except (Died, PluginRaised) as cause:
            raise self._failure(getattr(cause, "subject", ""), str(cause)) from None
        with self._blame(None):
            return self.module.replaced_by(data)
        raise AssertionError("only a pass can decline")

    def make(self, progress: Callable[[str], None]) -> Module:
        """The edited copy, from the pass in this process. `progress` is told of each function."""
        with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            if isinstance(self.stage.pass_, ImagePass):
                return self._transform(self.stage.pass_)
            if isinstance(self.stage.pass_, ModulePass):
                return self._edit_whole(self.stage.pass_)
            edited, pass_ = self.module.copy(), cast(FunctionPass, self.stage.pass_)
            for index in sorted(self.selected):
                progress(edited.functions[index].name)
                with self._blame(index):
                    said = pass_.run(edited.functions[index])
                    self.verdicts.done[index] = (
                        said if isinstance(said, Remark) else Remark(said if isinstance(said, str) else "")
                    )
                if index not in self.verdicts.done:
                    edited.revert(index, self.module)
            return edited

    def _edit_whole(self, pass_: ModulePass) -> Module:
        edited = self.module.copy()
        functions = edited.functions
        if not KINDS[self.image.kind].keeps_functions:
            functions = list(functions)
        indexes = {id(functions[index]): index for index in self.selected | self.excluded}
        selection = Selection(*([functions[i] for i in sorted(some)] for some in (self.selected, self.excluded)))
        with self._blame(None):
            remarks = list(pass_.run(edited, selection) or ())
            self.verdicts.done = dict.fromkeys(self.selected, Remark())
            for function, said in remarks:
                if function is None:
                    self.verdicts.whole = "; ".join(filter(None, (self.verdicts.whole, str(said))))
                    continue
                if id(function) not in indexes:  # A pass may follow calls out of the selection.
                    indexes |= {id(one): index for index, one in enumerate(functions)}
                if isinstance(said, Decline) or indexes[id(function)] in self.excluded:
                    self.verdicts.done.pop(indexes[id(function)], None)
                    self.verdicts.refused[indexes[id(function)]] = (Outcome.DECLINED, str(said))
                else:
                    self.verdicts.done[indexes[id(function)]] = Remark(said)
            return edited
        return self.module

    def _transform(self, pass_: ImagePass) -> Module:
        functions = [self.module.functions[index] for index in sorted(self.selected)]
        whole = {function.name for function in functions if not function.caller}
        names = list(dict.fromkeys(function.name for function in functions if function.caller not in whole))
        with self._blame(None):
            data = pass_.transform(Job(self.module.lower(), self.image.arch, names, self.folder, self.image.kind))
            if not isinstance(data, (bytes, bytearray)):
                raise PassError(f"it returned {type(data).__name__}, not bytes")
            edited = self.module.replaced_by(bytes(data))
            self.verdicts.done = dict.fromkeys(self.selected, Remark())
            return edited
        return self.module

    @contextmanager
    def _blame(self, index: int | None) -> Iterator[None]:
        """What a pass's code raises becomes a finding or an error."""
        try:
            yield
        except Decline as reason:
            self.verdicts.refused[index] = (Outcome.DECLINED, str(reason))
        except Violation as message:
            self.verdicts.refused[index] = (Outcome.FLAGGED, str(message))
        except (Exception, SystemExit) as error:
            if isinstance(error, IllegalEdit):
                cause = f"its edit was refused: {error}"
            else:
                is_worded = isinstance(error, (PassError, Error))
                cause = str(error).rstrip(".") if is_worded else f"it raised {describe_exception(error)}"
            raise self._failure("" if index is None else self.module.functions[index].name, cause) from error

    def _failure(self, function: str, cause: str) -> Error:
        stage, on = self.stage, f"{function} in " if function else ""
        source = f" from {stage.source}" if stage.is_plugin else ""
        arch = self.image.arch and f" ({self.image.arch})"
        advice = "Fix the pass" if stage.is_plugin or isinstance(stage.pass_, ImagePass) else "Change the block"
        return Error(
            printable(f"{stage.title}{source} failed on {on}{self.place.label}{arch}: {cause}. ")
            + f"{advice}, or leave it out with SASSWRAP_SKIP={stage.block.id}."
        )
