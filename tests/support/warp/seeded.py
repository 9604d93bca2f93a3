"""Random kernels that mix values of the whole warp with those of one lane, under every kind of control flow."""

import random

_SHARED_LEAVES = ("a", "c", "gridDim.x", *("blockIdx.x", "blockIdx.y", "blockIdx.z", "u0", "u1", "u2") * 2)
_OWN_LEAVES = ("v0", "v1", "v0", "v1", "T")
_OPERATIONS = (
    *("({} + {})", "({} - {})", "({} * {})", "({} ^ {})") * 2,
    *("({} & {})", "({} | ~{})", "({} << ({} & 31))", "({} >> ({} & 31))", "(u32)((int){} >> ({} & 31))"),
    *("({} * 8 + {})", "(({} >> 5) + {})", "min({}, {})", "__byte_perm({}, {}, 0x5410)", "__umulhi({}, {})"),
)
_PRELUDE = """#include "kernel.h"
CALLED u32 called(u32 x, u32 y) { for (; x & 3; x /= 4) y = y * 5 + x; return y; }
"""


class _Writer:
    def __init__(self, seed):
        self._chance = random.Random(seed)
        self._loops = 0

    def value(self, shared, depth):
        """If `shared`, made from the arguments and the `u` variables, which differ only after a divergent write."""
        chance = self._chance
        if depth == 0:
            if shared and chance.random() < 0.15:
                return f"{chance.choice((3, 20, 1000, 0x9E3779B9))}u"
            return chance.choice(_SHARED_LEAVES if shared else _OWN_LEAVES)
        other = self.value(True, 0) if shared else self.value(chance.random() < 0.8, chance.randrange(depth + 1) // 2)
        parts = [self.value(shared, depth - 1), other]
        chance.shuffle(parts)
        return chance.choice(_OPERATIONS).format(*parts)

    def condition(self):
        return f"{self.value(self._chance.random() < 0.4, 1)} {self._chance.choice(('& 4', '& 16', '> 1u << 30'))}"

    def block(self, depth, in_loop, length=None):
        return " ".join(self.statement(depth, in_loop) for _ in range(length or self._chance.randint(1, 3)))

    def statement(self, depth, in_loop):
        chance, kind = self._chance, self._chance.random()
        own = f"v{chance.randrange(2)}"
        if depth and kind < 0.2:
            return f"if ({self.condition()}) {{ {self.block(depth - 1, in_loop)} }} else {{ {self.block(0, in_loop)} }}"
        if depth and kind < 0.4:
            self._loops += 1
            count, index = self.value(chance.random() < 0.6, 1), f"i{self._loops}"
            head = f"ROLLED for (u32 {index} = 1 + ({count} & 3); {index}; {index}--)"
            return f"{head} {{ {own} += in[{own} & 63] ^ {index}; {self.block(depth - 1, True)} }}"
        if kind > 0.92:
            leave = chance.choice(("break", "continue", "return") if in_loop else ("return",))
            return f"if ({self.condition()}) {{ out[64 + T] += {own}; {leave}; }}"
        if kind > 0.905:
            return f"{own} = called({own}, {self.value(True, 1)});"
        if kind > 0.82:
            return f"out[{32 * chance.randrange(3, 8)} + T] ^= {self.value(False, 1)};"
        if kind > 0.65:
            return f"u{chance.randrange(3)} = {self.value(True, chance.randint(1, 2))};"
        if kind > 0.5 or chance.random() < 0.3:
            return f"{own} += USE({self.value(True, chance.randint(0, 2))}, v0, v1);"
        return f"{own} += {self.value(False, chance.randint(1, 2))};"


def source(seeds):
    def kernel(seed):
        writer = _Writer(seed)
        start = "u32 u0 = a, u1 = blockIdx.x * 0x85EBCA6B, u2 = 7, v0 = in[T], v1 = in[32 + T];"
        leave = "if (v1 % 8 == 0) return;" if seed % 2 else ""
        end = "out[T] = v0 ^ u0; out[32 + T] = USE(u1, v0, v1) + u2;"
        return f"KERNEL(seeded_{seed}) {{ {start} {leave} {writer.block(2, False, 4)} {end} }}\n"

    return _PRELUDE + "".join(map(kernel, seeds))
