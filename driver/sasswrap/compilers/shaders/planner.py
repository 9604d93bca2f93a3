"""The graph of a shader's compile: the tool, then each module's handover, then moving the outputs into place."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from sasswrap import files
from sasswrap.compilers import locate
from sasswrap.compilers.shaders import forms
from sasswrap.compilers.shaders.command import ShaderInvocation
from sasswrap.graph.actions import Action, Command, Deliver, Write
from sasswrap.graph.device_code import Depfile, Handover
from sasswrap.graph.model import Ask, Graph, can_write, diverted

_NEEDS_NO_ESCAPE = re.compile(r"[\w./+-]+", re.ASCII)


class ShaderCompiler(ShaderInvocation):
    def depfile_targets(self, places: dict[str, str]) -> dict[str, str]:
        """What a depfile of the redirected command has, and what must stand in its place."""
        return {_as_target(places[path]): _as_target(path) for path in self.products}

    def graph(self, tool: str, scratch: str, ask: Ask) -> Graph:
        """Where it can, the tool writes to temporary files, so that no unpatched module stands under its real name."""
        places = {path: diverted(path, scratch, f"output-{number}") for number, path in enumerate(self.outputs)}
        words = self.redirected(places) if all(map(can_write, self.outputs)) else None
        if words is None:
            places = {path: path for path in self.outputs}
        if self.piped:
            os.lseek(0, 0, os.SEEK_SET)
        printed, succeeded = diverted("-", scratch, "stdout"), os.path.join(scratch, "succeeded")
        modules = [(places[path], sources[0]) for path, sources in self.products.items()]
        modules += [(printed, self.sources[0])] * self.prints_code
        moved = {place: path for path, place in places.items() if place != path}
        # Permutations differ only in where their outputs go, and so share one compile.
        anonymous = () if self.names_outputs else tuple(moved)
        actions: list[Action] = [
            _Compile(
                name="compile",
                argv=(tool, *(self.args if words is None else words)),
                env=locate.variables_for(tool),
                stdin=self.piped,
                stdout=printed if self.prints_code else None,
                inputs=tuple(filter(os.path.isfile, self.sources)),
                outputs=(*places.values(), *[printed] * self.prints_code),
                anonymous=anonymous,
                names=tuple(place for place in anonymous if self.depfiles and _NEEDS_NO_ESCAPE.fullmatch(place)),
                depfiles=tuple(places[path] for path in self.depfiles if places[path] != path),
            ),
            Write(outputs=(succeeded,), data=b"", barrier=True),
        ]
        actions += [
            _Module(
                inputs=(path,),
                outputs=(path,),
                kind="spirv",
                source=source,
                after_failure=True,
                barrier=True,
                tool=tool,
                before=files.signature_of(path),
                succeeded=None if self.may_skip_outputs else succeeded,
            )
            for path, source in modules
        ]
        # Depfiles come first: if we are stopped in between, an old output must not look up to date.
        for path in self.depfiles:
            written, targets = (places[path],), tuple(self.depfile_targets(places).items())
            if places[path] != path:
                actions.append(_RenameTargets(inputs=written, outputs=written, targets=targets, after_failure=True))
                actions.append(Deliver(inputs=written, outputs=(path,), stream=None, after_failure=True))
            actions.append(Depfile(outputs=(path,), every_rule=True, after_failure=True, barrier=True))
        for place, path in moved.items():
            if path in self.products:
                actions.append(Deliver(inputs=(place,), outputs=(path,), stream=None, after_failure=True))
        if self.prints_code:
            actions.append(Deliver(inputs=(printed,), outputs=("-",), after_failure=True))
        return Graph(tuple(actions))


@dataclass(frozen=True, kw_only=True)
class _Compile(Command):
    depfiles: tuple[str, ...]

    def pasted_lines(self, path: str, data: bytes, folders: list[bytes]) -> re.Pattern[bytes] | None:
        """A folder of the checkout may need escaping, so a depfile that has one stays as it is."""
        is_plain = self.names and path in self.depfiles and not any(folder in data for folder in folders)
        return re.compile(b"") if is_plain else None


@dataclass(frozen=True, kw_only=True)
class _Module(Handover):
    """An output that may hold SPIR-V, in any of its forms."""

    tool: str
    before: str
    """The file's signature before the compile."""
    succeeded: str | None
    """If this file is there, the compiler should have written the output."""

    def _is_fresh(self) -> bool:
        return os.path.isfile(self.inputs[0]) and files.signature_of(self.inputs[0]) != self.before

    def obstacle(self) -> str | None:
        path = self.inputs[0]
        if path == os.devnull:
            return None
        if os.path.exists(path) and not os.path.isfile(path):
            return f"it is written straight to {path}, which is no plain file. Name a file"
        if not self._is_fresh():
            is_missing = self.succeeded and os.path.exists(self.succeeded)
            return (
                f"the compiler wrote no {os.path.basename(path)}. Give the output its full name" if is_missing else None
            )
        try:
            self.take()
        except forms.OutOfReach as cause:
            return str(cause)
        return None

    def take(self) -> bytes | None:
        found = forms.unwrap(files.read(self.inputs[0]), self.tool) if self._is_fresh() else None
        return found[0] if found else None

    def give(self, data: bytes) -> None:
        found = forms.unwrap(files.read(self.inputs[0]), self.tool)
        assert found
        files.write_output(self.outputs[0], found[1](data), before=self.before)


@dataclass(frozen=True, kw_only=True)
class _RenameTargets(Action):
    targets: tuple[tuple[str, str], ...]

    def perform(self) -> None:
        if os.path.isfile(path := self.inputs[0]):
            text = files.read(path)
            for old, new in self.targets:
                text = text.replace(os.fsencode(old), os.fsencode(new))
            files.write(path, text)


def _as_target(path: str) -> str:
    """The folder of a path, as glslang and slangc spell it in a depfile."""
    folder = path.removesuffix(os.path.basename(path))
    return re.sub(r"[ :#\[\]\\]", r"\\\g<0>", folder).replace("$", "$$")
