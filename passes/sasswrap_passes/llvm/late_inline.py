"""The pass `late-inline`."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sasswrap.api import ModulePass, OptionError, Selection

if TYPE_CHECKING:
    from sasswrap.api.llvm import LlvmFunction, LlvmModule

_INLINES_ALL = ("-amdgpu-early-inline-all=true", "-amdgpu-function-calls=false")


@dataclass(frozen=True)
class LateInline(ModulePass):
    """Inline each function that has one call and too wide a signature for registers, then promote what that frees."""

    name = "late-inline"
    kind = "llvm"
    vendors = ("AMD",)
    idempotent = True

    max_locations: int = 32

    def check(self, folder: str) -> None:
        if self.max_locations < 0:
            raise OptionError("max_locations", "cannot be negative.")

    def run(self, module: LlvmModule, selection: Selection) -> Iterator[tuple[LlvmFunction | None, str]]:
        before = {function.name: function for function in module.functions}
        job = _Job(module, selection, self.max_locations)
        while job.inline_some():
            pass
        after = {function.name: function for function in module.functions}
        for name, function in before.items():
            said = [job.said[name]] if name in job.said else []
            if name in job.taken_in and name in after:
                allocas = f"allocas {function.figures['allocas']} -> {after[name].figures['allocas']}"
                said.insert(0, f"took in {', '.join(job.taken_in[name])}; {allocas}")
            if said:
                yield function, "; ".join(said)
        if job.taken_in:
            old, new = (sum(f.figures["allocas"] or 0 for f in side.values()) for side in (before, after))
            yield None, f"inlined {len(before) - len(after)} of {len(before)} functions; allocas {old} -> {new}"
        elif set(_INLINES_ALL) & set(module.llvm_options):
            yield None, "nothing to do: hipcc's default flags inline all that can be, and --hipcc-func-supp drops them"
        elif all(function.is_kernel for function in before.values()):
            yield None, "nothing to do: the compiler has inlined every device function already"


class _Job:
    def __init__(self, module: LlvmModule, selection: Selection, limit: int) -> None:
        self._module, self._limit = module, limit
        self._selected = {function.name for function in selection.functions}
        self._excluded = {function.name for function in selection.excluded}
        self._refused: set[str] = set()
        self._unpromoted: set[str] = set()
        self.said: dict[str, str] = {}
        self.taken_in: dict[str, list[str]] = {}
        """For each caller, the functions that are now part of it."""

    def inline_some(self) -> bool:
        """One round. Inlining can drop a call or make one direct, and so can SROA, so the rule is then tried again."""
        module, callers = self._module, self._choose()
        if callers:
            module.inline(callers)
            left = {function.name for function in module.functions}
            self._refused |= left & callers.keys()
            for name in (name for name in callers if name not in left):
                home = callers[name]
                while home not in left:
                    home = callers[home]
                self.taken_in.setdefault(home, []).extend([name, *self.taken_in.pop(name, [])])
                self._unpromoted = (self._unpromoted | {home}) - {name}
            return True
        if not self._unpromoted:
            return False
        # Up to LLVM 15 there is only the kind that keeps the control flow.
        module.run("sroa<preserve-cfg>" if module.accepts("sroa<preserve-cfg>") else "sroa", self._unpromoted)
        self._unpromoted = set()
        return True

    def _choose(self) -> dict[str, str]:
        """The functions to inline, each with its caller. A block may select either of the two."""
        from sasswrap_passes.llvm.eligibility import Eligibility

        candidates = [function for function in self._module.functions if not function.is_kernel]
        rule, chosen = Eligibility(self._module, self._limit), {}
        for function in candidates:
            name = function.name
            objection = "LLVM cannot inline it" if name in self._refused else rule.objection(function)
            if not objection:
                ends = {name, caller := rule.caller(function)}
                if ends & self._excluded:
                    objection = f"the block's `unless` excludes {min(ends & self._excluded)}"
                elif ends & self._selected:
                    chosen[name] = caller
                    self.said[name] = f"inlined into {caller}: it has {rule.size(function)}, and one call"
            if objection and name in self._selected:
                self.said[name] = f"not inlined: {objection}"
        return chosen
