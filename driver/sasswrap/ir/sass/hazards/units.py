"""What the hardware does with each instruction, as far as the code that ptxas emits shows it."""

from __future__ import annotations

import re
from functools import lru_cache

from sasswrap.ir.sass.analysis import facts
from sasswrap.ir.sass.analysis.facts import Flow, Shape

# Instructions of one group read their sources in the order of issue, so a barrier of a later one covers an earlier.
_READ_IN_ORDER = {
    "memory": "LD LDG LDL LDS LDSM LDGSTS LDGDEPBAR LDGMC ST STG STL STS STSM STAS ATOM ATOMG ATOMS RED REDG"
    " REDAS SHFL MATCH MOVM QSPC",
    "transcendental": "MUFU F2F F2I I2F I2I FRND BREV FLO POPC FCHK",
    "double": "DADD DFMA DMUL DSETP DMMA",
    "half": "HADD2 HFMA2 HMUL2 HSET2 HSETP2",
    "texture": "TEX TLD TLD4 TXD TXQ TMML SULD SUST SUATOM SURED",
    "warpgroup": "HGMMA IGMMA QGMMA BGMMA",
}
# The same for their results.
_WRITE_IN_ORDER = {
    "shared": "LDS LDSM STS STSM ATOMS SHFL",
    **{name: members for name, members in _READ_IN_ORDER.items() if name != "memory"},
}
_READ_QUEUES, _WRITE_QUEUES = (
    {mnemonic: name for name, members in groups.items() for mnemonic in members.split()}
    for groups in (_READ_IN_ORDER, _WRITE_IN_ORDER)
)
# Any other mnemonic is a queue of its own. ptxas gives each of these a barrier, so nothing shows an order.
_FINISH_IN_ANY_ORDER = ("LD", "LDG", "LDGMC", "LDL", "LDC", "LDCU", "ATOM", "ATOMG", "S2R")
TRANSCENDENTAL = frozenset(_READ_IN_ORDER["transcendental"].split())
UNEVEN = ("F2F", "F2I", "I2F", "FRND", "WARPSYNC")
"""Rare forms of these take their sources sooner than the usual ones."""
WAITING = ("BAR", "DEPBAR", "WARPGROUP")
"""These wait by their operands, beside their control codes."""
_SET_LIMITS = ("USETMAXREG", *_READ_IN_ORDER["warpgroup"].split())
SIMPLE = re.compile(
    r"F(ADD|MUL|FMA|MNMX|SEL|SETP?)|I(ADD3?|MAD|ABS|MNMX|SETP)|VI(ADD|MNMX)\w*|LEA|P?LOP3|MOV|PRMT|SEL|SHF"
)
_CHANGES_TIMING = re.compile(r"WIDE|HI|MMA|F32|32|64")
_TIMED_BY_MODIFIERS = ("IMAD", "UIMAD", "HADD2", "HFMA2", "CS2R", "MOV", "IADD", "SEL", "ISETP")


class Unit:
    """Instructions with one `name` take the same time."""

    __slots__ = ("accumulator", "in_order", "is_simple", "name", "read_queue", "write_queue")

    def __init__(self, shape: Shape) -> None:
        mnemonic, modifiers = shape.mnemonic, shape.modifiers
        if not mnemonic.endswith("MMA") or mnemonic.endswith("GMMA"):
            modifiers = tuple(filter(_CHANGES_TIMING.fullmatch, modifiers)) if mnemonic in _TIMED_BY_MODIFIERS else ()
        self.name = ".".join((mnemonic, *modifiers))
        self.read_queue = _READ_QUEUES.get(mnemonic, mnemonic)
        self.write_queue = _WRITE_QUEUES.get(mnemonic, mnemonic)
        self.in_order = mnemonic not in _FINISH_IN_ANY_ORDER
        """Whether its results arrive in the order of issue, among those of its `write_queue`."""
        if self.name == "HADD2.F32":  # A conversion, which runs with the other floats.
            self.read_queue = self.write_queue = self.name
        self.is_simple = bool(SIMPLE.fullmatch(mnemonic)) and "MMA" not in modifiers
        """Whether it is integer or single-precision arithmetic on the ordinary datapath."""
        addends = [slot for slot in shape.sources if slot.mask >> 64 == 0xFF]
        adds_late = mnemonic.endswith("MMA") or "WIDE" in modifiers or self.name == "IMAD.HI"
        self.accumulator = addends[0] if addends and adds_late else None
        """The source that is read later than the others."""


of = lru_cache(maxsize=1 << 16)(Unit)


def are_scheduled_alike(sm: int, word: int, other: int) -> bool:
    """Whether two words are of one form and unit, with the same registers in the same places."""
    a, b = facts.of_word(sm, word), facts.of_word(sm, other)
    if not a.shape.known or a.shape.form is not b.shape.form or a[:3] != b[:3] or a.shape.flow is not Flow.NEXT:
        return False
    if of(a.shape).name != of(b.shape).name or a.shape.mnemonic in (*WAITING, *_SET_LIMITS):
        return False
    places = [[runs[one.word & mask] for mask, runs, _ in one.shape.sources] for one in (a, b)]
    return places[0] == places[1]
