"""What single instructions mean for uniformity. One that is not listed gives each lane a value of its own."""

from __future__ import annotations

from sasswrap.ir.sass.analysis.facts import ALWAYS, Facts

BARRIER_USERS = frozenset({"BSSY", "BSYNC", "BREAK", "BMOV"})
LETS_OTHERS_RUN = frozenset({"YIELD", "NANOSLEEP", "BPT"})
"""A convergence barrier may open without the lanes that run one of these."""
WAITS = frozenset({"WARPSYNC", "BAR"})

SAME_FOR_A_BLOCK = frozenset({"SRZ", "SR_CTAID.X", "SR_CTAID.Y", "SR_CTAID.Z", "SR_CgaCtaId"})
_ARITHMETIC = frozenset(
    (
        *("IADD", "IADD3", "VIADD", "IMAD", "LEA", "IABS", "IMNMX", "VIMNMX", "VIMNMX3", "VIADDMNMX", "IDP", "ISETP"),
        *("LOP3", "PLOP3", "SHF", "PRMT", "SEL", "POPC", "FLO", "BREV", "SGXT", "BMSK", "P2R", "R2P", "LDC"),
        *("FADD", "FMUL", "FFMA", "FMNMX", "FSEL", "FSETP", "FRND", "MUFU", "HADD2", "HMUL2", "HFMA2"),
        *("DADD", "DMUL", "DFMA", "DSETP", "I2F", "I2FP", "F2I", "F2F"),
    )
)
_PLAIN_LOAD = frozenset({"E", "U", "SYS", "CONSTANT", "U8", "S8", "U16", "S16", "64", "128"})


def is_pure(one: Facts, same_inputs: bool) -> bool:
    """Whether lanes that run it together get one result. `same_inputs` covers its guard too."""
    mnemonic = one.shape.mnemonic
    if mnemonic == "VOTE":
        return same_inputs or one.guard == ALWAYS
    if not same_inputs:
        return False
    if mnemonic == "MOV":  # A third operand picks lanes.
        return one.shape.form is not None and len(one.shape.form.operands) == 2
    if mnemonic in ("S2R", "CS2R"):
        return one.statement().operands[-1].source in SAME_FOR_A_BLOCK
    if mnemonic in ("LDG", "LDS"):
        return _PLAIN_LOAD.issuperset(one.shape.modifiers)
    return mnemonic in _ARITHMETIC


def barrier(one: Facts) -> int | None:
    """The number of the convergence barrier that it names."""
    named = (operand for operand in one.statement().operands if operand.kind == "barrier")
    return next((int(operand.value or 0) for operand in named), None)


def parts(one: Facts) -> bool:
    """Whether lanes that run it together, on the same inputs, may not be together after it."""
    mnemonic = one.shape.mnemonic
    if mnemonic == "BMOV":  # It also reaches the masks of running and exited lanes.
        return barrier(one) is None
    return mnemonic in LETS_OTHERS_RUN or (mnemonic == "WARPSYNC" and bool(set(one.shape.modifiers) - {"ALL"}))
