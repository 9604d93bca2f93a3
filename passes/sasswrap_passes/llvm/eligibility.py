"""Which functions `late-inline` takes, and why it leaves the others."""

from sasswrap.api.graphs import reverse_postorder
from sasswrap.api.llvm import LlvmFunction, LlvmModule, Use, signatures, uses

_MARKS = {
    "noinline": "its call is marked noinline",
    "musttail": "its call is a musttail call",
    "bundle": "its call has an operand bundle",
}


class Eligibility:
    def __init__(self, module: LlvmModule, limit: int) -> None:
        self._limit, self._signatures, self._uses = limit, signatures(module), uses(module)
        self._users = {name: [use.user for use in some if use.user] for name, some in self._uses.items()}

    def caller(self, function: LlvmFunction) -> str:
        """Of a function with one call."""
        return self._uses[function.name][0].user or ""

    def size(self, function: LlvmFunction) -> str:
        signature = self._signatures[function.name]
        return f"{signature.arguments} argument and {signature.result} return locations"

    def objection(self, function: LlvmFunction) -> str | None:
        signature = self._signatures[function.name]
        if signature.arguments is None or signature.result is None:
            return "a type of its arguments or result has no fixed size"
        if max(signature.arguments, signature.result) <= self._limit:
            return f"it has {self.size(function)}, and neither is over {self._limit}"
        if not signature.is_local:
            return "it is visible outside the module"
        if "noinline" in function.attributes:
            return "it is marked noinline"
        if signature.is_variadic:
            return "it takes a variable number of arguments"
        if any(function.name in self._users[above] for above in reverse_postorder(function.name, self._users)):
            return "it is recursive"
        if " musttail call " in function.text:
            return "it makes a musttail call"
        return _objection_to(self._uses[function.name])


def _objection_to(found: list[Use]) -> str | None:
    if not all(use.is_call for use in found):
        return "its address is taken"
    if len(found) != 1:
        return f"it is shared by {len(found)} calls" if found else "it is never called"
    return next((reason for mark, reason in _MARKS.items() if mark in found[0].marks), None)
