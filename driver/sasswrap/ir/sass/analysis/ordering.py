"""What keeps two instructions in their order, beside their registers: memory, and state that is not modelled.

Each address space is a bit above those of the registers, which an instruction reads or writes as it does a register.
Only listed mnemonics and modifiers are understood. All else is *pinned*, and nothing may pass it.
"""

from __future__ import annotations

import re
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

from sasswrap.ir.sass.analysis import registers
from sasswrap.ir.sass.analysis.facts import NEVER, Facts, Shape

GLOBAL, SHARED, LOCAL, OTHER_STATE = (1 << registers.ALL.bit_length() + number for number in range(4))
MEMORY = GLOBAL | SHARED | LOCAL


class Kind(Enum):
    ARITHMETIC = "arithmetic"
    """Its results follow from its operands alone."""
    ACCESS = "access"
    """A plain load or store."""
    ORDERED = "ordered"
    """It is volatile, atomic or asynchronous, or exchanges values between threads. It passes no access."""
    FENCE = "fence"
    """It orders the accesses around it. Only arithmetic may pass it."""
    PINNED = "pinned"


class Role(NamedTuple):
    kind: Kind
    reads: int
    writes: int


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ARITHMETIC = _names("""
    BMSK BREV F2F F2FP F2I F2IP FADD FADD2 FCHK FFMA FFMA2 FHADD FHFMA FLO FMNMX FMNMX3 FMUL FMUL2 FRND FSEL FSET
    FSETP I2F I2FP I2I I2IP IABS IADD IADD3 IDP IMAD IMNMX ISETP LDC LDCU LEA LOP3 MOV MUFU P2R PLOP3 POPC PRMT R2P
    R2UR SEL SGXT SHF VABSDIFF VABSDIFF4 VIADD VIADDMNMX VIMNMX VIMNMX3 DADD DFMA DMUL DSETP HADD2 HFMA2 HMNMX2 HMUL2
    HSET2 HSETP2 BMMA DMMA HMMA IMMA QMMA UBREV UFLO UIADD3 UIMAD UISETP ULDC ULEA ULOP3 UMOV UP2UR UPLOP3 UPOPC UPRMT
    USEL USGXT USHF
""")
_LOADS = {"LDG": GLOBAL, "LDS": SHARED, "LDSM": SHARED, "LDL": LOCAL, "LD": MEMORY}
_STORES = {"STG": GLOBAL, "STS": SHARED, "STSM": SHARED, "STL": LOCAL, "ST": MEMORY}
_ORDERED = _names("""
    ATOM ATOMG ATOMS RED REDG LDGSTS TEX TLD TLD4 TXD SULD SUST SHFL VOTE VOTEU MATCH REDUX MOVM
""")
# ptxas leaves a NOP for `__syncwarp()` in code that cannot diverge, and after a load that acquires.
_FENCES = _names("BAR MEMBAR NOP DEPBAR LDGDEPBAR")
# Before sm_80 a plain access has a scope too. STRONG and MMIO are what mark one as volatile.
_OF_A_PLAIN_ACCESS = re.compile(r"E|U|[US]?\d+|MT?88|CONSTANT|E[FLNU]|NA|LU|ENL2|LTC\d+B|CTA|SM|GPU|SYS")
_SPECIAL_REGISTER_READERS = ("S2R", "S2UR", "CS2R")
_STEADY_REGISTER = re.compile(r"SRZ|SR_(N?TID|CTAID|LANEID|..MASK|CgaCtaId|CgaSize|[SL]WIN(HI|LO))(\.[XYZ])?")
_PURE = Role(Kind.ARITHMETIC, OTHER_STATE, 0)
PINNED = Role(Kind.PINNED, MEMORY | OTHER_STATE, MEMORY | OTHER_STATE)


def role(one: Facts) -> Role:
    found = _role_of_shape(one.shape)
    if one.guard == NEVER and found.kind is not Kind.ARITHMETIC:  # ptxas puts these in to work around the hardware.
        return PINNED
    if one.shape.mnemonic in _SPECIAL_REGISTER_READERS and one.shape.known:
        return _PURE if _STEADY_REGISTER.fullmatch(one.statement().operands[-1].source) else PINNED
    return found


@lru_cache(maxsize=1 << 16)
def _role_of_shape(shape: Shape) -> Role:
    name, modifiers = shape.mnemonic, shape.modifiers
    if not shape.known or any(modifier.startswith("STEP") for modifier in modifiers):  # Steps are parts of one MMA.
        return PINNED
    if name in _ARITHMETIC:
        return _PURE
    spaces = _LOADS.get(name) or _STORES.get(name)
    if spaces and all(map(_OF_A_PLAIN_ACCESS.fullmatch, modifiers)):
        # A volatile load from shared memory looks like any other, and a last use (LU) discards what it has read.
        writes = spaces if name in _STORES or "LU" in modifiers else spaces & SHARED
        return Role(Kind.ACCESS, spaces | OTHER_STATE, writes)
    if spaces or name in _ORDERED or name in _FENCES:
        return Role(Kind.FENCE if name in _FENCES else Kind.ORDERED, MEMORY | OTHER_STATE, MEMORY)
    return PINNED


def conflict(first: Facts, second: Facts) -> int:
    """The registers and address spaces through which the order of two instructions matters."""
    a, b = role(first), role(second)
    reads, writes = first.reads | a.reads, first.writes | a.writes
    return writes & (second.reads | b.reads) | (reads | writes) & (second.writes | b.writes)
