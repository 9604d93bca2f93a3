"""A lifted LLVM module, and running `opt` on some of its functions."""

from __future__ import annotations

import copy
import functools
import os
import re
from collections.abc import Collection, Mapping

from sasswrap.containers import llvm
from sasswrap.containers.image import Image
from sasswrap.errors import Damaged
from sasswrap.ir.kinds import Kind
from sasswrap.ir.llvm import tools
from sasswrap.ir.llvm.function import STRING, LlvmFunction
from sasswrap.ir.module import IllegalEdit, Module

_DEFINITION = re.compile(r"^define .*\n(?:(?:[^}\n].*)?\n)*\}", re.MULTILINE)
_GROUPS = re.compile(r"^attributes (#\d+) = \{ (.*) \}$", re.MULTILINE)
_USE_ORDERS = re.compile(r"^[ \t]*uselistorder(?:_bb)? .*\n", re.MULTILINE)
_COMMENT = re.compile(rf"({STRING})|;.*")
_TARGET = re.compile(r'^target (?:datalayout|triple) = ".*"$', re.MULTILINE)
# The order of a value's uses steers code generation, so an untouched function keeps its machine code only with it.
_AS_TEXT = ("-S", "-preserve-ll-uselistorder")
_LIFTED, _ADDED = "sasswrap-lifted-", '"sasswrap-added"'


class LlvmModule:
    kind = "llvm"
    uneditable = None

    def __init__(self, image: Image) -> None:
        self._image, self._data = image, image.data
        self.opt, text = _read(image.data, tuple(tools.candidates(image)))
        self._take(text)

    def _take(self, text: str) -> None:
        self.text, self.groups = text, dict(_GROUPS.findall(text))
        self.functions = [LlvmFunction(found, self.groups, self._image.arch) for found in _DEFINITION.findall(text)]

    @property
    def llvm_options(self) -> tuple[str, ...]:
        """Those that the compile had after -mllvm, as far as that is known."""
        return self._image.llvm_options

    @property
    def version(self) -> int:
        """The major version of the LLVM that reads it."""
        return tools.version_of(self.opt) or 0

    @property
    def preamble(self) -> str:
        lines = _DEFINITION.sub("", self.text).splitlines()
        return "\n".join(
            re.sub(r" #\d+$", "", line) for line in lines if line.startswith(("@", "%", "target", "declare"))
        )

    def run(self, passes: str, only: Collection[str] | None = None) -> None:
        """Run a pipeline of `opt`. If functions are named, the others are hidden from it by `optnone`."""
        hidden = [
            f for f in self.functions if only is not None and f.name not in only and "optnone" not in f.attributes
        ]
        self._run_with(
            passes, dict.fromkeys(hidden, ("noinline", "optnone")), ("optsize", "minsize", "alwaysinline", "optdebug")
        )

    def inline(self, callees: Collection[str]) -> None:
        """Inline every call of these functions and of no others, and delete those that are then unused."""
        self._take(_GROUPS.sub(lambda match: _lift(match[0], ["alwaysinline"]), self.text))
        self._run_with("always-inline", {f: ("alwaysinline",) for f in self.functions if f.name in callees}, ())

    def set_attributes(self, changes: Mapping[str, Mapping[str, str | None]]) -> None:
        """For each function's name, the value of each `"key"="value"` attribute to set, or None to remove it."""
        attributes = {}
        for function in self.functions:
            if values := changes.get(function.name):
                kept = [item for item in function.attributes if item.partition("=")[0].strip('"') not in values]
                new = [f'"{key}"="{value}"' for key, value in values.items() if value is not None]
                attributes[function] = " ".join(kept + new)
        if attributes:
            self._reprint(self._with_attributes(attributes))

    def add_metadata(self, functions: Collection[str], pattern: str, kind: str) -> None:
        """Give an empty node of this kind to each instruction of these functions that a regular expression finds."""
        lines = re.compile(rf"^(?!.*!{re.escape(kind)} )  .*{pattern}.*$", re.MULTILINE)
        marked = {f: lines.sub(rf"\g<0>, !{kind} !{{}}", f.definition) for f in self.functions if f.name in functions}
        if marked:
            self._reprint(self._with_definitions(marked))

    def accepts(self, passes: str) -> bool:
        """Whether this version of `opt` knows a pipeline."""
        return _accepts(self.opt, passes)

    def _run_with(self, passes: str, added: dict[LlvmFunction, tuple[str, ...]], lifted: tuple[str, ...]) -> None:
        """Attributes are added and lifted for the run. Each change leaves a mark by which it is undone."""

        def marked(function: LlvmFunction) -> str:
            new = [name for name in added[function] if name not in function.attributes]
            return " ".join([_lift(" ".join(function.attributes), lifted), *new, f'{_ADDED}="{" ".join(new)}"'])

        text = self._with_attributes({function: marked(function) for function in added})
        self._take(os.fsdecode(self._through_opt(text, f"-passes={passes}", *_AS_TEXT)))
        text = _GROUPS.sub(lambda match: f"attributes {match[1]} = {{ {_restore(match[2])} }}", self.text)
        emptied = {group for group in self.groups.values() if not _restore(group)}
        functions = iter(self.functions)
        text = _DEFINITION.sub(
            lambda _: f.with_group("") if " ".join((f := next(functions)).attributes) in emptied else f.definition, text
        )
        self._reprint(re.sub(r"(?m)^attributes #\d+ = \{  \}\n", "", text))

    def _with_definitions(self, definitions: Mapping[LlvmFunction, str]) -> str:
        functions = iter(self.functions)
        return _DEFINITION.sub(lambda found: definitions.get(next(functions), found[0]), self.text)

    def _with_attributes(self, attributes: Mapping[LlvmFunction, str]) -> str:
        first = max((int(number[1:]) + 1 for number in self.groups), default=0)
        groups = {group: f"#{number}" for number, group in enumerate(dict.fromkeys(attributes.values()), first)}
        text = self._with_definitions({f: f.with_group(groups[group]) for f, group in attributes.items()})
        return text + "".join(f"attributes {number} = {{ {group} }}\n" for group, number in groups.items())

    def _reprint(self, text: str) -> None:
        """Take an edited text as `opt` prints it, with the attributes in their usual order."""
        self._take(os.fsdecode(self._through_opt(text, *_AS_TEXT)))
        self._data = b""

    def _through_opt(self, text: str, *options: str) -> bytes:
        try:
            try:
                return tools.run(self.opt, os.fsencode(text), *options)
            except tools.Refused as refusal:  # Some versions cannot read all the orders that they print.
                if "uselistorder" not in str(refusal):
                    raise
                return tools.run(self.opt, os.fsencode(_USE_ORDERS.sub("", text)), *options)
        except tools.Refused as refusal:
            raise IllegalEdit(f"opt says: {refusal}") from None

    def lower(self) -> bytes:
        """In the form that it came in, and as the same bytes if nothing has changed."""
        if not self._data:
            original = _read(self._image.data, (self.opt,))[1]
            if _meaning(self.text) == _meaning(original):
                self._data = self._image.data
            elif self._image.data.startswith(llvm.BITCODE):
                self._data = self._through_opt(self.text, "-preserve-bc-uselistorder")
            else:
                self._data = os.fsencode(_USE_ORDERS.sub("", self.text).replace("\n; uselistorder directives\n", ""))
        return self._data

    def copy(self) -> LlvmModule:
        return copy.copy(self)

    def revert(self, index: int, before: Module) -> None:
        """A function has nothing that can be set."""

    def replaced_by(self, data: bytes) -> LlvmModule:
        new = self.copy()
        try:
            new._take(_read(data, (self.opt,))[1])
        except Damaged as cause:
            raise IllegalEdit(f"the result is not valid LLVM IR: {cause}") from None
        if _TARGET.findall(new.text) != _TARGET.findall(self.text):
            raise IllegalEdit("the result is for another target")
        is_same_form = data.startswith(llvm.BITCODE) == self._image.data.startswith(llvm.BITCODE)
        if _meaning(new.text) == _meaning(self.text):  # Reading and writing alone changes the bytes.
            return self
        new._data = data if is_same_form else b""
        return new

    def verify(self, before: Module, allowed: set[int], structural: bool) -> dict[int, list[int]]:
        assert isinstance(before, LlvmModule)
        after, changes = {function.name: function for function in self.functions}, dict[int, list[int]]()
        for index, old in enumerate(before.functions):
            new = after.get(old.name)
            if new is None and old.is_kernel:
                raise IllegalEdit(f"the result lacks the kernel {old.name}")
            if new is None or (new is not old and new.text != old.text):
                if index not in allowed:
                    raise IllegalEdit(
                        f"it {'changed' if new else 'removed'} {old.name}, which the block does not select"
                    )
                changes[index] = []
        return changes


@functools.lru_cache(maxsize=4)
def _read(data: bytes, candidates: tuple[str, ...]) -> tuple[str, str]:
    """The first `opt` that reads and verifies the data, and the text that it prints."""
    for opt in candidates:
        try:
            if not llvm.is_llvm(data):  # opt would take an empty file for a module.
                raise tools.Refused("it is neither bitcode nor IR text")
            return opt, os.fsdecode(tools.run(opt, data, *_AS_TEXT))
        except tools.Refused as refusal:
            cause = f"{os.path.basename(opt)} says: {refusal}"
    raise Damaged(cause)


@functools.cache
def _accepts(opt: str, passes: str) -> bool:
    try:
        tools.run(opt, b"", f"-passes={passes}")
    except tools.Refused:
        return False
    return True


def _meaning(text: str) -> str:
    """Without the order of uses, and without comments, which list a block's predecessors in that order."""
    return " ".join(_COMMENT.sub(lambda match: match[1] or "", _USE_ORDERS.sub("", text)).split())


def _lift(attributes: str, names: Collection[str]) -> str:
    return re.sub(
        rf"{STRING}|\w+", lambda match: f'"{_LIFTED}{match[0]}"' if match[0] in names else match[0], attributes
    )


def _restore(group: str) -> str:
    if mark := re.search(rf' ?{_ADDED}(?:="([^"]*)")?', group):
        added = (mark[1] or "").split()
        group = re.sub(
            rf"{STRING}|\w+", lambda match: "" if match[0] in added else match[0], group.replace(mark[0], "")
        )
    return re.sub(rf'"{_LIFTED}(\w+)"', r"\1", group).strip()


KIND = Kind(llvm.read_image, LlvmModule, programs=tools.programs)
