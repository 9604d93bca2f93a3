"""The plan of a shader's compile: the tool, then taking out each module, then writing the outputs."""

from __future__ import annotations

import os
import re
from collections.abc import Callable
from functools import partial

from sasswrap import files
from sasswrap.compilers import depfile, libraries, locate
from sasswrap.compilers.shaders import forms, includes
from sasswrap.compilers.shaders.command import ShaderInvocation
from sasswrap.counters import Uncacheable
from sasswrap.plan.model import Plan, Site, Step, can_write, diversion
from sasswrap.plan.recipe import Reads, Recipe

_OWN_DEPFILE = ""
_NAME_OUTPUTS = ("-o", "-MF", "-MT", "-depfile", "--depfile", "-reflection-json")


class Planner:
    """Where it can, the tool writes to temporary files, so that no unpatched module stands under its real name."""

    def __init__(self, invocation: ShaderInvocation, tool: str, scratch: str, more_dependencies: list[str]) -> None:
        self._invocation, self._tool, self._scratch, self._more = invocation, tool, scratch, more_dependencies
        self._printed = os.path.join(scratch, "stdout") if invocation.prints_code else None
        outputs = [*invocation.outputs, _OWN_DEPFILE]
        self._places = {path: diversion(path, scratch, number) for number, path in enumerate(outputs)}
        words = invocation.redirected(self._places) if all(map(can_write, invocation.outputs)) else None
        if words is None:
            self._places |= {path: path for path in invocation.outputs}
        self._command = [tool, *(invocation.args if words is None else words)]
        self._before = {place: files.signature_of(place) for place in self._places.values()}
        self._succeeded = False
        self._wanted: set[int] = set()
        self._wraps: dict[str, Callable[[], bytes | None]] = {}

    def plan(self) -> Plan:
        invocation = self._invocation
        compile_ = Step(self._command, name="compile", recipe=self._recipe, stdout=self._printed)
        plan = Plan([compile_], locate.environment_for(self._tool), meanwhile=[partial(libraries.of, self._tool)])
        plan.steps.append(Step(partial(setattr, self, "_succeeded", True), after=[compile_]))
        made = [(self._places[path], sources[0]) for path, sources in invocation.products.items()]
        for number, (written, source) in enumerate(
            made + [(self._printed or "", invocation.sources[0])] * bool(self._printed)
        ):
            plan.steps.append(step := Step([], after=[compile_], regardless=True))
            stem = os.path.join(self._scratch, str(number))
            site = Site(step, f"{stem}.patched.spv", partial(self._want, number, f"{stem}.spv"), source, kind="spirv")
            step.work = partial(self._take_out, number, written, f"{stem}.spv", site)
            plan.sites.append(site)
        plan.steps.append(Step(self._deliver, after=[compile_, *plan.steps[2:]], regardless=True))
        return plan

    def _want(self, number: int, path: str) -> str:
        self._wanted.add(number)
        return path

    def _is_fresh(self, place: str) -> bool:
        return os.path.isfile(place) and files.signature_of(place) != self._before.get(place)

    def _take_out(self, number: int, written: str, path: str, site: Site) -> None:
        if number not in self._wanted:
            return
        if os.path.exists(written) and not os.path.isfile(written) and written != os.devnull:
            site.out_of_reach = f"it is written straight to {written}, which is no plain file. Name a file"
        elif self._succeeded and not (
            self._is_fresh(written) or self._invocation.may_skip_outputs or written == os.devnull
        ):
            site.out_of_reach = f"the compiler wrote no {os.path.basename(written)}. Give the output its full name"
        try:
            if self._is_fresh(written) and (found := forms.unwrap(files.read(written), self._tool)):
                module, wrap = found
                files.write(path, module)
                self._wraps[written] = lambda: None if (new := files.read(site.path)) == module else wrap(new)
        except forms.OutOfReach as cause:
            site.out_of_reach = str(cause)

    def _patched(self, place: str) -> bytes | None:
        return self._wraps[place]() if place in self._wraps else None

    def _deliver(self) -> bytes | None:
        """Depfiles first: if we are stopped in between, an old output must not look up to date."""
        for path in filter(lambda path: self._is_fresh(self._places[path]), self._invocation.depfiles):
            text = files.read(self._places[path])
            for output in self._invocation.products:
                text = text.replace(_as_target(self._places[output]), _as_target(output))
            files.write(path, depfile.extend(text, self._more, every_rule=True))
        for path in self._invocation.products:
            if (data := self._patched(place := self._places[path])) is not None:
                files.write(path, data)
            elif place != path and self._is_fresh(place):
                files.write(path, files.read(place))
        for path, name in self._strays():
            files.write(os.path.join(os.path.dirname(path), os.path.basename(name)), files.read(name))
        return (self._patched(self._printed) or files.read(self._printed)) if self._printed else None

    def _recipe(self) -> Recipe:
        invocation = self._invocation
        named = [
            option.value or option.name.partition("=")[2]
            for option in invocation.options
            if option.name not in _NAME_OUTPUTS
        ]
        inputs = [path for path in dict.fromkeys(named) if os.path.isfile(path) and path not in invocation.outputs]
        outputs = [*self._places.values(), *filter(None, [self._printed])]
        return Recipe(
            [*self._command, invocation.piped],
            [*inputs, *invocation.option_files],
            outputs,
            self._dependencies,
            lambda: bool(self._strays()),
        )

    def _strays(self) -> list[tuple[str, str]]:
        """The files that it has written beside an output, each with that output."""
        folders = {path: os.path.dirname(place) for path, place in self._places.items() if place != path}
        found = [(path, os.path.join(folder, name)) for path, folder in folders.items() for name in os.listdir(folder)]
        return [(path, name) for path, name in found if name not in self._before]

    def _dependencies(self, _: bytes) -> Reads:
        invocation = self._invocation
        text = os.fsencode("\n".join(invocation.args))  # A preamble can include a file.
        if invocation.piped:
            text += b"\n" + os.pread(0, os.fstat(0).st_size, 0)
        sources = [path for path in invocation.sources if path != "-"]
        paths = includes.closure(sources, text, invocation.values("-I"), invocation.asked_for)
        listing = self._places[(invocation.depfiles or [_OWN_DEPFILE])[0]]
        if not invocation.confirm_reads(
            files.read(listing) if self._is_fresh(listing) else b"", [*paths, *invocation.values("-r")]
        ):
            raise Uncacheable("hidden_inputs")
        paths += libraries.of(self._tool) + libraries.beside(self._tool, invocation.plugins)
        folders = set(filter(os.path.isdir, paths))
        return Reads([self._tool], [path for path in paths if path not in folders], sorted(folders))


def _as_target(path: str) -> bytes:
    """The folder of a path, as glslang and slangc spell it in a depfile."""
    folder = path.removesuffix(os.path.basename(path))
    return os.fsencode(re.sub(r"[ :#\[\]\\]", r"\\\g<0>", folder).replace("$", "$$"))
