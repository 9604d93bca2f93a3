"""The registers and memories of a warp, and how operands name them."""

import re
from functools import cache

from support.warp.arithmetic import MASK
from support.warp.program import Fault, Unsupported

LANES = range(32)
_REGISTER = re.compile(r"([-~]?)(U?R)(\d+|Z)(?:\.64)?")
_PREDICATE = re.compile(r"(!?)(U?P[0-6T])")
_CONSTANT = re.compile(r"([-~]?)c\[(0x\w+)\]\[(.*)\]")
_TERM = re.compile(r"(U?R\w+)(?:\.(64|U32|X\d+))?")


class Memory:
    """Bytes at addresses. Only those that were mapped can be touched."""

    def __init__(self, name, regions):
        self.name, self.regions = name, regions

    def _find(self, address, size):
        for start, data in self.regions.items():
            if start <= address <= start + len(data) - size and address % size == 0:
                return data, slice(address - start, address - start + size)
        raise Fault(f"{size} bytes at {address:#x} of {self.name} memory are unmapped or misaligned")

    def load(self, address, size):
        data, place = self._find(address, size)
        return int.from_bytes(data[place], "little")

    def store(self, address, size, value):
        data, place = self._find(address, size)
        data[place] = (value % (1 << 8 * size)).to_bytes(size, "little")


def is_predicate(operand):
    return bool(_PREDICATE.fullmatch(operand))


@cache
def _names(operand, width):
    """The registers of an operand, lowest first, and its sign. None if it is no register."""
    if not (match := _REGISTER.fullmatch(operand)):
        return None
    sign, file, number = match.groups()
    if number != "Z" and int(number) % min(width, 2):
        raise Fault(f"{operand} is misaligned")
    return [f"{file}Z" if number == "Z" else f"{file}{int(number) + index}" for index in range(width)], sign


class Registers(dict):
    """32 values for each name. A uniform register has one value 32 times. What was never written holds junk."""

    def __init__(self, banks):
        super().__init__(RZ=[0] * 32, URZ=[0] * 32, PT=[True] * 32, UPT=[True] * 32)
        self._banks = banks

    def __missing__(self, name):
        number = int(name.lstrip("URP"))
        junk = [0x9E3779B9 * (number * 37 + (41 if name[0] == "U" else lane + 1)) & MASK for lane in LANES]
        return self.setdefault(name, [value >> 31 == 1 for value in junk] if "P" in name else junk)

    def read(self, operand, lanes, width=1):
        """A value for each of `lanes`."""
        ones = (1 << 32 * width) - 1
        if found := _names(operand, width):
            (first, *others), sign = found
            values = list(map(self[first].__getitem__, lanes))
            for index, name in enumerate(others, 1):
                values = [value | self[name][lane] << 32 * index for value, lane in zip(values, lanes, strict=True)]
        elif match := _PREDICATE.fullmatch(operand):
            return [self[match[2]][lane] != bool(match[1]) for lane in lanes]
        elif match := _CONSTANT.fullmatch(operand):
            sign, values = match[1], self.constants(operand, lanes, 4 * width)
        elif re.fullmatch(r"-?0x[0-9a-f]+", operand):
            return [int(operand, 16) & ones] * len(lanes)
        else:
            raise Unsupported(f"the operand {operand}")
        return [(value ^ ones) + (sign == "-") for value in values] if sign else values

    def write(self, operand, lanes, values, width=1):
        """A uniform register changes for the whole warp, whichever lanes run."""
        if operand in ("RZ", "URZ", "PT", "UPT"):
            return
        if operand[0] == "U":
            if len(set(values)) != 1:
                raise Fault(f"the lanes give {operand} different values")
            lanes, values = LANES, values[:1] * 32
        if is_predicate(operand):
            parts = {operand: map(bool, values)}
        elif found := _names(operand, width):
            parts = {name: [value >> 32 * index & MASK for value in values] for index, name in enumerate(found[0])}
        else:
            raise Unsupported(f"the destination {operand}")
        for name, part in parts.items():
            register = self[name]
            for lane, value in zip(lanes, part, strict=True):
                register[lane] = value

    def constants(self, operand, lanes, size):
        _, bank, place = _CONSTANT.fullmatch(operand).groups()
        places = self.addresses(place, lanes)
        loaded = {place: self._banks[int(bank, 16)].load(place, size) for place in set(places)}
        return [loaded[place] for place in places]

    def addresses(self, text, lanes, width=1):
        """For a sum such as `R2.U32+UR4+0x10`. `width` is that of a register with no suffix."""
        sums = [0] * len(lanes)
        for term in text.split("+"):
            if match := _TERM.fullmatch(term):
                scale = int(match[2][1:]) if match[2] and match[2][0] == "X" else 1
                values = self.read(match[1], lanes, {"64": 2, None: width}.get(match[2], 1))
            else:
                scale, values = int(term, 16), [1] * len(lanes)
            sums = [total + scale * value for total, value in zip(sums, values, strict=True)]
        return [total % (1 << 32 * width) for total in sums]
