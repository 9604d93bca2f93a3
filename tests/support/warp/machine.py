"""A warp: 32 lanes that part at branches, and meet again only where an instruction makes them."""

import struct
from dataclasses import dataclass

from support.warp import datapath
from support.warp.program import Fault, Unsupported, check_modifiers, parse
from support.warp.state import LANES, Memory, Registers

OUTPUT_WORDS = 256
_INPUT, _OUTPUT = 0x7F12_FFFF_FFC0, 0x7E34_FFFF_FE00  # Each crosses a multiple of 2**32, so that carries count.
_STACK, _SHARED = 0x400, 0x1000
_MOST_STEPS = 100_000
# Where constant bank 0 has the block's and the grid's sizes, the stack pointer, and the descriptor.
_BANK_LAYOUTS = {70: (0, 0x28, 0x118), 90: (0, 0x28, 0x208), 100: (0x360, 0x37C, 0x358)}


@dataclass(frozen=True)
class Launch:
    """One block of 32 threads of `kernel(const u32* in, u32* out, u32 a, u32 b, u32 c)`."""

    inputs: tuple
    scalars: tuple
    block: tuple = (0, 0, 0)
    grid: tuple = (8, 8, 8)


@dataclass
class Group:
    """Lanes that run together."""

    offset: int
    lanes: list
    waits_for: object = None
    """A convergence barrier's name, or a set of lanes."""


class Warp:
    def __init__(self, kernel, launch, taken_first=False):
        """`taken_first` says which side of a divergent branch runs first. Results must not depend on it."""
        self.kernel, self._taken_first = kernel, taken_first
        self._output = bytearray(4 * OUTPUT_WORDS)
        inputs = bytearray(struct.pack(f"<{len(launch.inputs)}I", *launch.inputs))
        self.memory = Memory("global", {_INPUT: inputs, _OUTPUT: self._output})
        self.shared = Memory("shared", {0: bytearray(_SHARED)})
        self.local = [Memory("local", {0: bytearray(_STACK)}) for _ in LANES]
        banks = kernel.banks | {0: _first_bank(kernel, launch)}
        self.registers = Registers({number: Memory("constant", {0: data}) for number, data in banks.items()})
        same = {f"SR_CTAID.{axis}": index for axis, index in zip("XYZ", launch.block, strict=True)}
        same |= dict.fromkeys(("SRZ", "SR_TID.Y", "SR_TID.Z", "SR_CgaCtaId"), 0)
        self.special = {name: [value] * 32 for name, value in same.items()} | {"SR_TID.X": LANES, "SR_LANEID": LANES}
        self.alive = set(LANES)
        self._barriers = {}
        self._groups = [Group(0, list(LANES))]

    def run(self, watch=None):
        """The output's words. `watch(warp, group)` is called before each instruction."""
        for _ in range(_MOST_STEPS):
            if not self.alive:
                return list(struct.unpack(f"<{OUTPUT_WORDS}I", self._output))
            group = self._next_group()
            if watch:
                watch(self, group)
            offset = group.offset
            try:
                self._step(group)
            except (Fault, Unsupported) as error:
                raise type(error)(
                    f"{self.kernel.name}+{offset:#x}, `{self.kernel.texts.get(offset)}`: {error}"
                ) from None
        raise Fault(f"{self.kernel.name} does not end")

    def _next_group(self):
        self._groups = [group for group in self._groups if group.lanes]
        for reason in [group.waits_for for group in self._groups if group.waits_for]:
            self._release(reason)
        for group in reversed(self._groups):
            if not group.waits_for:
                return group
        raise Fault(f"{self.kernel.name} is deadlocked")

    def _release(self, reason):
        waiting = [group for group in self._groups if group.waits_for == reason]
        expected = self._barriers.get(reason, set()) if isinstance(reason, str) else reason
        if expected & self.alive <= {lane for group in waiting for lane in group.lanes}:
            self._groups = [group for group in self._groups if group.waits_for != reason]
            for offset in sorted({group.offset for group in waiting}):
                lanes = [lane for group in waiting if group.offset == offset for lane in group.lanes]
                self._groups.append(Group(offset, sorted(lanes)))

    def _step(self, group):
        if group.offset not in self.kernel.texts:
            raise Fault("no instruction is there")
        line, word = parse(self.kernel.texts[group.offset]), self.kernel.words[group.offset]
        lanes = self._where(line.guard, group.lanes) if line.guard else group.lanes
        group.offset += 16
        if line.mnemonic in _CONTROL:
            method, known = _CONTROL[line.mnemonic]
            check_modifiers(line, known)
            method(self, line, group, lanes)
        elif lanes:
            datapath.execute(self, line, lanes, word)
        else:
            datapath.check_known(line)

    def _where(self, predicate, lanes):
        return [lane for lane, holds in zip(lanes, self.registers.read(predicate, lanes), strict=True) if holds]

    def _split(self, group, lanes, offset, waits_for=None):
        group.lanes = [lane for lane in group.lanes if lane not in lanes]
        place = next(index for index, other in enumerate(self._groups) if other is group)
        self._groups.insert(place + self._taken_first, Group(offset, lanes, waits_for))

    def _branch(self, line, group, lanes):
        *conditions, target = line.operands
        if "DIV" in line.modifiers:
            lanes, conditions = lanes if set(group.lanes) != self.alive else [], conditions[:-1]
        for condition in conditions:
            lanes = self._where(condition, lanes)
        self._split(group, lanes, int(target, 16))

    def _return(self, line, group, lanes):
        register, base = line.operands
        targets = dict(zip(lanes, self.registers.read(register, lanes, 2), strict=True))
        for target in sorted(set(targets.values())):
            self._split(group, [lane for lane in lanes if targets[lane] == target], int(base, 16) + target)

    def _exit(self, line, group, lanes):
        for condition in line.operands:
            lanes = self._where(condition, lanes)
        self.alive -= set(lanes)
        group.lanes = [lane for lane in group.lanes if lane in self.alive]

    def _set_barrier(self, line, _, lanes):
        self._barriers[line.operands[0]] = set(lanes)

    def _clear_barrier(self, line, _, lanes):
        if line.operands[0] != "RZ":
            raise Unsupported("BMOV to or from a register")
        self._barriers.get(line.operands[1], set()).difference_update(lanes)

    def _leave_barrier(self, line, _, lanes):
        *conditions, barrier = line.operands
        for condition in conditions:
            lanes = self._where(condition, lanes)
        self._barriers[barrier] -= set(lanes)

    def _wait_at_barrier(self, line, group, lanes):
        self._split(group, lanes, group.offset, line.operands[0])

    def _wait_for_lanes(self, line, group, lanes):
        mask = self.registers.read(line.operands[0], lanes[:1]) if line.mnemonic != "BAR" and line.operands else [-1]
        self._split(group, lanes, group.offset, {lane for lane in LANES if lanes and mask[0] >> lane & 1})

    def _nothing(self, *_):
        pass


_CONTROL = {
    "BRA": (Warp._branch, "U DIV"),
    "CALL": (Warp._branch, "REL NOINC"),
    "RET": (Warp._return, "REL NODEC"),
    "EXIT": (Warp._exit, ""),
    "BSSY": (Warp._set_barrier, "RECONVERGENT RELIABLE"),
    "BSYNC": (Warp._wait_at_barrier, "RECONVERGENT RELIABLE"),
    "BREAK": (Warp._leave_barrier, "RELIABLE"),
    "BMOV": (Warp._clear_barrier, "32 CLEAR"),
    "WARPSYNC": (Warp._wait_for_lanes, "ALL"),
    "BAR": (Warp._wait_for_lanes, "SYNC DEFER_BLOCKING"),
    "NOP": (Warp._nothing, ""),
    "YIELD": (Warp._nothing, ""),
}


def _first_bank(kernel, launch):
    sizes, stack, descriptor = _BANK_LAYOUTS[max(sm for sm in _BANK_LAYOUTS if sm <= kernel.sm)]
    bank = bytearray(kernel.parameters + 32)
    struct.pack_into("<6I", bank, sizes, 32, 1, 1, *launch.grid)
    struct.pack_into("<I", bank, stack, _STACK)
    struct.pack_into("<Q", bank, descriptor, datapath.DESCRIPTOR)
    struct.pack_into("<QQ3I", bank, kernel.parameters, _INPUT, _OUTPUT, *launch.scalars)
    return bank
