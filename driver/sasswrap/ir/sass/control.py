"""The control code in the top bits of every instruction, which tells the scheduler what to do after it."""

from __future__ import annotations

from typing import NamedTuple


class Field(NamedTuple):
    start: int
    width: int

    def get(self, word: int) -> int:
        return word >> self.start & (1 << self.width) - 1

    def put(self, word: int, value: int) -> int:
        return word ^ (self.get(word) ^ value) << self.start


STALL = Field(105, 4)
KEEP_ISSUING = Field(109, 1)
WRITE_BARRIER = Field(110, 3)
READ_BARRIER = Field(113, 3)
WAIT_MASK = Field(116, 6)
REUSE = Field(122, 4)  # Operands A, B and C, and a fourth bit with no visible effect.

FIELDS = {
    "stall": STALL,
    "keep_issuing": KEEP_ISSUING,
    "write_barrier": WRITE_BARRIER,
    "read_barrier": READ_BARRIER,
    "wait_mask": WAIT_MASK,
    "reuse": REUSE,
}
MASK = (1 << 126) - (1 << 105)
SCHEDULE_MASK = STALL.put(KEEP_ISSUING.put(0, 1), 15)

NO_BARRIER = 7
MAX_STALL_WHILE_ISSUING = 11
_NO_SUCH_BARRIER = 6  # There are barriers 0 to 5, and 7 means none.


def why_illegal(word: int) -> str | None:
    stall = STALL.get(word)
    if KEEP_ISSUING.get(word):
        if not 1 <= stall <= MAX_STALL_WHILE_ISSUING:
            return f"keep-issuing (bit 109) is set with stall {stall}, and is legal only with stall 1 to 11"
    elif REUSE.get(word) & 0b111:
        return "a reuse flag is set while keep-issuing (bit 109) is clear"
    if _NO_SUCH_BARRIER in (WRITE_BARRIER.get(word), READ_BARRIER.get(word)):
        return "it names barrier 6, and there are only 0 to 5"
    return None
