"""The table of one architecture, from its sample words."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial

import zstandard

from sass_tables import accesses, layout, learn, oracle
from sass_tables.draft import Draft, values_under
from sass_tables.learn import Known
from sasswrap.ir.sass import control, isa
from sasswrap.ir.sass.form import GUARD_MASK

Drafts = dict[int, list[Draft]]
"""By opcode, the commonest first."""

_MOST_WAVES = 5
_KINDS_OF_OPERAND = 0xE00 | 1 << 91
_END_OF_ARITHMETIC = 0x110
_CHANGE_THE_OPERANDS = {"X", "SX32", "HI", "U32", "F32", "F64", "64", "BF16_V2"}
_SOURCES_B_AND_C = (1 << 72) - (1 << 32)


def generate(sm: int, samples: Counter[int], inherited: Sequence[Draft]) -> tuple[Drafts, str]:
    """The forms, and a summary."""
    ask = partial(oracle.disassemble, sm=sm)
    known = _identify(samples, sm)
    drafts: Drafts = {opcode: [] for opcode in known}
    inquiries = (learn.inherit(draft, known.get(draft.seed & isa.OPCODE_MASK, {})) for draft in inherited)
    for draft in filter(None, oracle.conduct(inquiries, ask)):
        drafts.setdefault(draft.seed & isa.OPCODE_MASK, []).append(draft)
    tried: set[int] = set()
    for _ in range(_MOST_WAVES):
        seeds = [word for opcode in known for word in _seeds(drafts[opcode], known[opcode], tried)]
        tried.update(seeds)
        inquiries = (learn.learn(word, isa.uniform_zero(sm), known[word & isa.OPCODE_MASK]) for word in seeds)
        for draft in filter(None, oracle.conduct(inquiries, ask)):
            opcode = draft.seed & isa.OPCODE_MASK
            if len(_unread([*drafts[opcode], draft], known[opcode])) < len(_unread(drafts[opcode], known[opcode])):
                drafts[opcode].append(draft)
    everything = [draft for some in drafts.values() for draft in some]
    lacking = [draft for draft in everything if not draft.accesses.entries]
    oracle.conduct(map(accesses.learn, lacking), partial(accesses.life_ranges, sm=sm))
    for draft, answer in zip(everything, ask([draft.seed for draft in everything], specific=False), strict=True):
        draft.specific = not answer
    unread = [known[opcode][word][0].text for opcode in known for word in _unread(drafts[opcode], known[opcode])]
    summary = f"sm_{sm}: {len(everything):,} forms; {len(unread):,} of {sum(map(len, known.values())):,} samples unread"
    return drafts, "\n  ".join([summary, *unread[:12]])


def _identify(samples: Counter[int], sm: int) -> dict[int, Known]:
    """The samples that are valid here, and for arithmetic some made-up ones with the other kinds of operand."""
    counts: Counter[int] = Counter()
    for word, count in samples.items():
        counts[control.REUSE.put(word, 0) & ~GUARD_MASK | 0x1000] += count
    words = [word for word, _ in counts.most_common()]
    answers = {w: a for w, a in zip(words, oracle.disassemble(words, sm), strict=True) if a and a.is_valid}
    models = {_variety(word, answer): word for word, answer in reversed(answers.items())}
    made_up = {
        word & ~_KINDS_OF_OPERAND & ~_SOURCES_B_AND_C | kinds: mnemonic
        for (opcode, mnemonic, *_), word in models.items()
        for kinds in values_under(_KINDS_OF_OPERAND)
        if opcode < _END_OF_ARITHMETIC and not mnemonic.endswith("MMA")
    }
    for (word, mnemonic), answer in zip(made_up.items(), oracle.disassemble(list(made_up), sm), strict=True):
        if answer and answer.is_valid and layout.read(answer).mnemonic == mnemonic:
            answers.setdefault(word, answer)
    known: dict[int, Known] = {}
    for word, answer in answers.items():
        known.setdefault(word & isa.OPCODE_MASK, {})[word] = (answer, counts[word])
    return known


def _variety(word: int, answer: oracle.Answer) -> tuple[int, str, int, frozenset[str]]:
    said = layout.read(answer)
    return word & 0x1FF, said.mnemonic, len(said.operands), frozenset(said.modifiers) & _CHANGE_THE_OPERANDS


def _unread(drafts: list[Draft], known: Known) -> list[int]:
    """A word from an unrelated chip does not count if a form says the same, as its silent bits may be wrong here."""
    forms = [draft.form() for draft in drafts]

    def is_said(answer: oracle.Answer) -> bool:
        words = (
            (form, form.encode(layout.read(answer), 0))
            for form in forms
            if form.mnemonic == layout.read(answer).mnemonic
        )
        return any(word is not None and not form.excludes(word) for form, word in words)

    left = [word for word in known if not any(form.decode(word, 0) for form in forms)]
    return [word for word in left if known[word][1] or not is_said(known[word][0])]


def _seeds(drafts: list[Draft], known: Known, tried: set[int]) -> Iterator[int]:
    """Of the words that no form reads, the commonest of each shape. Later, when that was too few, several."""
    taken: Counter[object] = Counter()
    for word in _unread(drafts, known):
        if word not in tried:
            taken[shape := layout.shape(layout.read(known[word][0]))] += 1
            if taken[shape] == 1 or (len(drafts) > 1 and taken[shape].bit_count() == 1):
                yield word


def pack(drafts: Drafts) -> bytes:
    opcodes = sorted((opcode for opcode in drafts if drafts[opcode]), key=lambda opcode: (opcode & 0x1FF, opcode))
    index = [[opcode, sorted({draft.mnemonic for draft in drafts[opcode]})] for opcode in opcodes]
    rows = [[draft.row() for draft in drafts[opcode]] for opcode in opcodes]
    return zstandard.compress(
        "\n".join(json.dumps(line, separators=(",", ":")) for line in (index, *rows)).encode(), 19
    )
