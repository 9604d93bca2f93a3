"""The pass `scalar-to-uniform`. docs/scalar-to-uniform.md says what it moves, and why that is sound."""

from collections.abc import Iterator
from dataclasses import dataclass

from sasswrap.api import Decline, Function, FunctionPass, OptionError
from sasswrap.api.analysis import ControlFlow, find_hazards
from sasswrap.api.uniformity import Uniformity, spare_uniform_registers
from sasswrap_passes.sass.uniform import timing
from sasswrap_passes.sass.uniform.groups import Plan, offsets_of
from sasswrap_passes.sass.uniform.values import Value, find_values


@dataclass(frozen=True)
class ScalarToUniform(FunctionPass):
    """Move integer values that are equal across the warp to the uniform datapath."""

    name = "scalar-to-uniform"
    idempotent = True

    experimental: bool = False
    min_group: int = 1

    def check(self, folder: str) -> None:
        if self.min_group < 1:
            raise OptionError("min_group", "must be 1 or more.")

    def check_apply(self) -> None:
        if not self.experimental:
            raise OptionError(
                "experimental", "= true is needed to apply scalar-to-uniform, which has never run on a GPU."
            )

    def wants(self, function: Function) -> bool:
        return function.is_kernel

    def run(self, function: Function) -> str | None:
        if (sm := int(function.arch[3:].rstrip("af"))) < 75:
            raise Decline(f"{function.arch} has no uniform datapath")
        if len(function) and next(iter(function)).stall == 0:
            raise Decline("it is unscheduled code, as from -G or -O0, in which stalls mean something else")
        sizes: list[int] = []
        cycles = 0
        while groups := list(self._groups(function)):  # An edit can open the way for another.
            sizes += [size for size, _ in groups]
            cycles += _edit(function, {offset: text for _, texts in groups for offset, text in texts.items()}, sm)
        if not sizes:
            return None
        listed = ", ".join(map(str, sorted(sizes, reverse=True)))
        return f"groups of {listed} to the uniform datapath, with {cycles} more stall cycle{'s' * (cycles != 1)}"

    def _groups(self, function: Function) -> Iterator[tuple[int, dict[int, str]]]:
        """The size of each that moves, and the new text for each of its offsets."""
        uniformity = Uniformity(function)
        if uniformity.unknown:
            raise Decline(f"uniformity is unknown because of {uniformity.unknown}")
        if (spare := spare_uniform_registers(function)) is None:
            raise Decline("it calls or holds code that may use any uniform register")
        plan = Plan(function, find_values(function, uniformity))
        for group in plan.groups():
            homes, rest = _allocate(group, spare)
            if homes and (size := sum(len(value.writers) for value in group)) >= self.min_group:
                texts = {offset: text for offset in offsets_of(group) if (text := plan.text(offset, homes))}
                assert len(texts) == len(offsets_of(group)), "an encoding does not depend on a register's number"
                spare = rest
                yield size, texts


def _allocate(group: list[Value], spare: range) -> tuple[dict[Value, int], range]:
    """A home for each value, or none if they do not fit, and what is then left. No two values ever share one."""
    homes, number = {}, spare.start
    for value in sorted(group, key=lambda value: not value.is_pair):
        homes[value] = number + number % 2 * value.is_pair
        number = homes[value] + 1 + value.is_pair
    return homes if number <= spare.stop else {}, range(number, spare.stop)


def _edit(function: Function, texts: dict[int, str], sm: int) -> int:
    """Gives the stall cycles that were added."""
    flow, had = ControlFlow(function), set(find_hazards(function))
    for offset in texts:
        timing.drop_reuse(function, flow, offset)
    for offset, text in texts.items():
        instruction = function.at(offset)
        instruction.text = text
        if instruction.mnemonic == "ULDC":  # Unlike LDC it has a fixed latency. A wait on a barrier nobody set is free.
            instruction.write_barrier = instruction.read_barrier = timing.NO_BARRIER
    cycles = timing.lengthen_stalls(function, flow, texts, sm)
    if added := [hazard for hazard in find_hazards(function) if hazard not in had]:
        raise Decline(f"it would add a {added[0].describe(function)}")
    return cycles
