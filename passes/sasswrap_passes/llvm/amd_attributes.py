"""The pass `amd-attributes`."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from sasswrap.api import Decline, ModulePass, OptionError, Selection

if TYPE_CHECKING:
    from sasswrap.api.llvm import Generated, LlvmFunction, LlvmModule

_ATTRIBUTES = {
    "max_threads": "amdgpu-flat-work-group-size",
    "waves_per_eu": "amdgpu-waves-per-eu",
    "scheduler": "amdgpu-sched-strategy",
    "unsafe_fp_atomics": "amdgpu-unsafe-fp-atomics",
}
_FIRST_WITH_ATOMIC_METADATA = 20
_LAST_TO_INFER_WAVES = 21
_FLOAT_ATOMIC = r"atomicrmw (?:volatile )?f(?:add|sub|max|min)\w* "
_SAFE_ATOMIC = rf"{_FLOAT_ATOMIC}(?!.*!amdgpu\.ignore\.denormal\.mode)"
_FLOAT_ADDITION = r"atomicrmw (?:volatile )?fadd .*, float "
_SIMDS = 4

_Settings = dict[str, str]
"""The value of each attribute, by the name of its option."""


@dataclass(frozen=True)
class AmdAttributes(ModulePass):
    """Set each AMD kernel's work-group size, waves per EU, scheduler or FP atomics, with no edit to its source."""

    name = "amd-attributes"
    kind = "llvm"
    vendors = ("AMD",)
    idempotent = True

    max_threads: int | None = None
    waves_per_eu: int | tuple[int, ...] | None = None
    scheduler: (
        Literal["max-ilp", "max-memory-clause", "iterative-ilp", "iterative-minreg", "iterative-maxocc"] | None
    ) = None
    unsafe_fp_atomics: bool = False
    allow_inexact: bool = False

    @property
    def _waves(self) -> tuple[int, ...]:
        return (self.waves_per_eu,) if isinstance(self.waves_per_eu, int) else self.waves_per_eu or ()

    def check(self, folder: str) -> None:
        if (self.max_threads, self.waves_per_eu, self.scheduler, self.unsafe_fp_atomics) == (None, None, None, False):
            raise OptionError("max_threads", "or waves_per_eu, scheduler or unsafe_fp_atomics must be set.")
        if self.max_threads is not None and not 1 <= self.max_threads <= 1024:
            raise OptionError("max_threads", "must be 1 to 1024: no GPU launches a larger work-group.")
        waves = self._waves
        if self.waves_per_eu is not None and not (len(waves) in (1, 2) and 1 <= waves[0] <= waves[-1]):
            raise OptionError("waves_per_eu", "must be the least count, from 1, or that and the most, as in [2, 4].")

    def check_apply(self) -> None:
        if self.unsafe_fp_atomics and not self.allow_inexact:
            raise OptionError(
                "allow_inexact",
                "= true is needed to apply unsafe_fp_atomics, which flush subnormal numbers and are lost on "
                "fine-grained memory.",
            )

    def wants(self, function: LlvmFunction) -> bool:
        return function.is_kernel or bool(self.scheduler or self.unsafe_fp_atomics)

    def run(self, module: LlvmModule, selection: Selection) -> Iterator[tuple[LlvmFunction, str | Decline]]:
        reasons = {f: self._objection(f) for f in selection.functions}
        wanted = {f: self._settings(f) for f in selection.functions if not reasons[f]}
        wanted = {f: settings for f, settings in wanted.items() if settings}
        made, idle = _trial(module, wanted)
        for function, settings in wanted.items():
            reasons[function] = self._ignored(module, function, settings, made.get(function.name), idle[function])
        missed = _atomics_in_callees(module, selection) if self.unsafe_fp_atomics else {}
        _edit(module, {f: _without(wanted[f], *idle[f]) for f in wanted if not reasons[f]})
        for function in selection.functions:
            if reasons[function]:
                yield function, Decline(reasons[function])
            elif function in wanted:
                parts = (_describe(made[function.name], idle[function]), missed.get(function.name))
                yield function, "; ".join(filter(None, parts))
            elif function.name in missed:
                yield function, Decline(missed[function.name])

    def _objection(self, function: LlvmFunction) -> str:
        if not function.arch.startswith("gfx"):
            return "it is not code for a named AMD GPU"
        if not (self.max_threads and function.is_kernel):
            return ""
        least, most = _size(function)
        if self.max_threads > most:
            return f"it was compiled for at most {most} threads, and its code may rely on that"
        return f"it requires at least {least} threads" if self.max_threads < least else ""

    def _settings(self, function: LlvmFunction) -> _Settings:
        """Those that the function does not have yet."""
        lacks_atomics = re.search(_SAFE_ATOMIC, function.definition)
        values = {
            "max_threads": function.is_kernel and self.max_threads and f"{_size(function)[0]},{self.max_threads}",
            "waves_per_eu": function.is_kernel and ",".join(map(str, self._waves)),
            "scheduler": self.scheduler,
            "unsafe_fp_atomics": self.unsafe_fp_atomics and lacks_atomics and "true",
        }
        wanted = {option: value for option, value in values.items() if isinstance(value, str) and value}
        lacking = {option for option, value in wanted.items() if value != function.attribute(_ATTRIBUTES[option])}
        if "max_threads" in lacking:  # A new size takes away waves that look inferred, unless they are set with it.
            lacking.add("waves_per_eu")
        return {option: value for option, value in wanted.items() if option in lacking}

    def _ignored(
        self, module: LlvmModule, function: LlvmFunction, settings: _Settings, made: Generated | None, idle: list[str]
    ) -> str:
        """LLVM drops an attribute that it does not know or cannot meet, and says nothing."""
        if made is None:
            return "the compiler makes no code of it"
        if "waves_per_eu" in settings and (occupancy := made.occupancy):
            least, most = (*self._waves, occupancy.max_warps)[:2]
            implied = _implied_waves(function, occupancy.threads)
            if "waves_per_eu" in idle and least < implied:
                needs = f"a work-group of {occupancy.threads} threads needs {implied} waves"
                return f"the compiler ignores waves_per_eu, as {needs}. Lower max_threads too"
            if not least <= occupancy.warps <= most or most > occupancy.max_warps:
                return f"the compiler ignores waves_per_eu: {occupancy.warps} of {occupancy.max_warps} waves would fit"
        first = 21 if str(self.scheduler).startswith("iterative") else 20
        if "scheduler" in idle and module.version < first:
            return f"LLVM {module.version} ignores scheduler, which needs LLVM {first}"
        if len(idle) == len(settings):
            return f"the compiler makes the same code without {' and '.join(idle)}"
        return ""


def _size(function: LlvmFunction) -> tuple[int, int]:
    stated = re.fullmatch(r"(\d+), *(\d+)", function.attribute(_ATTRIBUTES["max_threads"]) or "")
    return (int(stated[1]), int(stated[2])) if stated else (1, 1024)


def _implied_waves(function: LlvmFunction, threads: int) -> int:
    """The waves that one work-group puts on each SIMD."""
    wave_size = 32 if "+wavefrontsize32" in (function.attribute("target-features") or "") else 64
    return -(-threads // (wave_size * _SIMDS))


def _atomics_in_callees(module: LlvmModule, selection: Selection) -> dict[str, str]:
    """A remark for each function that calls one which is not selected, and whose FP atomics therefore stay."""
    from sasswrap.api.graphs import reverse_postorder
    from sasswrap.api.llvm import uses

    selected = {function.name for function in selection.functions}
    callers = {name: [use.user for use in some if use.user and use.is_call] for name, some in uses(module).items()}
    return {
        caller: f"the FP atomics of {callee.name}, which it calls, stay safe unless the block selects that too"
        for callee in module.functions
        if callee.name not in selected and re.search(_SAFE_ATOMIC, callee.definition)
        if callee.attribute(_ATTRIBUTES["unsafe_fp_atomics"]) != "true"
        for caller in reverse_postorder(callee.name, callers)
    }


def _without(settings: _Settings, *options: str) -> _Settings:
    return {option: value for option, value in settings.items() if option not in options}


def _edit(module: LlvmModule, wanted: dict[LlvmFunction, _Settings]) -> None:
    changes: dict[str, dict[str, str | None]] = {}
    atomics = []
    for function, settings in wanted.items():
        if "unsafe_fp_atomics" in settings and module.version >= _FIRST_WITH_ATOMIC_METADATA:
            settings = _without(settings, "unsafe_fp_atomics")
            atomics.append(function.name)
        changes[function.name] = {_ATTRIBUTES[option]: value for option, value in settings.items()}
        # LLVM 19 writes down the waves that the old size implies, and they would still hold the kernel to it.
        inferred = f"{_implied_waves(function, _size(function)[1])},"
        is_inferred = (function.attribute(_ATTRIBUTES["waves_per_eu"]) or "").startswith(inferred)
        if "max_threads" in settings and is_inferred and module.version <= _LAST_TO_INFER_WAVES:
            changes[function.name].setdefault(_ATTRIBUTES["waves_per_eu"], None)
    module.set_attributes(changes)
    module.add_metadata(atomics, _FLOAT_ATOMIC, "amdgpu.no.fine.grained.memory")
    module.add_metadata(atomics, _FLOAT_ADDITION, "amdgpu.ignore.denormal.mode")


def _trial(
    module: LlvmModule, wanted: dict[LlvmFunction, _Settings]
) -> tuple[dict[str, Generated], dict[LlvmFunction, list[str]]]:
    """The code with all the settings, and for each function the options without which its code is the same."""
    from sasswrap.api.llvm import generate

    def made_without(*options: str) -> dict[str, Generated]:
        _edit(copy := module.copy(), {function: _without(settings, *options) for function, settings in wanted.items()})
        return generate(copy)

    made = made_without() if wanted else {}
    idle: dict[LlvmFunction, list[str]] = {function: [] for function in wanted}
    for option in ("waves_per_eu", "scheduler", "unsafe_fp_atomics"):
        if concerned := [function for function in wanted if option in wanted[function]]:
            other = made_without(option)
            for function in concerned:
                if other.get(function.name) == made.get(function.name):
                    idle[function].append(option)
    return made, idle


def _describe(made: Generated, idle: list[str]) -> str:
    figures, parts = made.figures, []
    if made.occupancy:
        parts.append(f"{figures['registers']} VGPRs, {figures['spills']} spills, {made.occupancy.warps} waves per EU")
    return "; ".join([*parts, *(f"declined {option}, which changes nothing in its code" for option in idle)])
