"""Turns a layout into a form. Each entry of each table is there because nvdisasm printed what it predicts."""

from __future__ import annotations

import copy
import random
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import combinations, islice

from sass_tables import layout
from sass_tables.draft import Draft, Table, bits_of, values_under
from sass_tables.oracle import Answer, Inquiry
from sasswrap.ir.sass import control, floats
from sasswrap.ir.sass.form import Field, Form
from sasswrap.ir.sass.operand import LAST, slots
from sasswrap.ir.sass.statement import Statement

Known = dict[int, tuple[Answer, int]]
"""The words of one opcode, each with its text and how often it occurs. That is 0 for one from an unrelated chip."""

_TRY_ALL_UP_TO_BITS = 8
_MOST_GUESSES = 500
_TRIALS_PER_ENTRY = 2
_TRIALS_PER_FORM = 60
_MOST_NARROWINGS = 5
_MOST_TRIED_FOR_REUSE = 256  # Only loads, stores and the like have more, and they have no reuse flags.


def predicts(form: Form, word: int, answer: Answer | None) -> bool:
    statement = answer and form.decode(word, answer.address)
    return bool(answer and statement and answer.says(statement.text()))


def learn(word: int, zero: int, known: Known) -> Inquiry[Answer | None, Draft | None]:
    for draft in (yield from layout.find(word, zero)):
        chance = random.Random(draft.seed)
        yield from _exclude_special_values(draft)
        if draft.is_excluded(word):
            continue
        yield from _fill_templates(draft, known)
        _carry_what_varies(draft, known)
        if not (yield from _holds(draft, {}, chance)) or draft.is_excluded(word):
            continue
        yield from _fill_modifiers(draft, known, chance)
        yield from _try_control_codes(draft)
        if (yield from _holds(draft, known, chance)) and draft.form().decode(word, 0):
            return draft
    return None


def inherit(theirs: Draft, known: Known) -> Inquiry[Answer | None, Draft | None]:
    """A related chip's form, if every entry of it holds on this one."""
    draft, chance = copy.deepcopy(theirs), random.Random(theirs.seed)
    tables, randoms = (draft.modifiers, *draft.templates), draft.random_words(chance)
    words = [next(randoms) & ~table.mask | value for table in tables for value in table.entries]
    answers = yield words
    form = draft.form()
    if not all(map(partial(predicts, form), words, answers)):
        return None
    yield from _try_control_codes(draft)
    return draft if (yield from _holds(draft, known, chance)) else None


def _special_values(field: Field, zero: int) -> list[int]:
    """The first is the one that is most often left out of the text."""
    if field.kind in floats.FORMATS:
        return [0]
    usual = field.put(LAST.get(field.kind, 0), zero)
    rest = values_under(field.mask) if field.mask.bit_count() <= 4 else (0, field.mask, field.mask & -field.mask)
    masks = [field.put((1 << width) - 1, zero) for width in range(2, 33)] if field.kind == "I" else []
    return [value for value in dict.fromkeys([usual, *rest, *masks]) if value is not None]


def _exclude_special_values(draft: Draft) -> Inquiry[Answer | None, None]:
    """nvdisasm leaves out a PT, or an RZ in an address. Such a value is another form's."""
    specials = [(field.mask, _special_values(field, draft.zero)) for field in draft.all_fields]
    cases = [(mask, value) for mask, values in specials for value in values]
    cases += [(m | n, a[0] | b[0]) for (m, a), (n, b) in combinations(specials, 2) if not m & n]
    answers = yield [draft.with_(*case) for case in cases]
    form = draft.form()
    for case, answer in zip(cases, answers, strict=True):
        word = draft.with_(*case)
        if word != draft.seed and not draft.is_excluded(word) and not predicts(form, word, answer):
            draft.excluded.append(case)


def _candidates(draft: Draft, table: Table, known: Known) -> tuple[list[int], set[int]]:
    """The values to try, the commonest first, and those of them that occur in real code."""
    row = draft.row()
    fixed = row["mask"] & ~draft.silent
    counts: Counter[int] = Counter({draft.seed & table.mask: 0})
    for word, (_, count) in known.items():
        if (word ^ draft.seed) & fixed == 0:
            counts[word & table.mask] += count
    real, bits = [value for value, _ in counts.most_common()], bits_of(table.mask)
    if len(bits) <= _TRY_ALL_UP_TO_BITS:
        guesses = list(values_under(table.mask))
    else:
        guesses = [value ^ bit for value in real for bit in bits]
        guesses += [value ^ a ^ b for value in real[:8] for a, b in combinations(bits, 2)]
        guesses += [real[0] ^ a ^ b ^ c for a, b, c in combinations(bits, 3)]
    return list(dict.fromkeys([*real, *guesses]))[: len(real) + _MOST_GUESSES], set(+counts)


def _fill(
    draft: Draft, table: Table, known: Known, words: Callable[[], list[int]], entry: Callable[[Statement], str]
) -> Inquiry[Answer | None, None]:
    values, real = _candidates(draft, table, known)
    trials = [[word & ~table.mask | value for word in words()] for value in values]
    answers = iter((yield [word for some in trials for word in some]))
    results = [[(word, next(answers)) for word in some] for some in trials]
    own, table.entries = dict(table.entries), {}
    for value, ((_, first), *_) in zip(values, results, strict=True):
        if first and first.is_valid and len((said := layout.read(first)).operands) == len(draft.templates):
            table.entries[value] = entry(said)
    if table is not draft.modifiers:
        kinds = {slots(text) for text in own.values()}
        table.entries = {value: text for value, text in table.entries.items() if slots(text) in kinds}
    form, proposed, table.entries = draft.form(), table.entries, {}
    first_meaning: dict[str, int] = {}
    for value, some in zip(values, results, strict=True):
        if value in own or (value in proposed and all(predicts(form, *result) for result in some)):
            text = own.get(value) or proposed.get(value, "")
            # Values that print alike may not act alike. One is kept, unless compilers use both.
            if first_meaning.setdefault(text, value) == value or value in real:
                table.entries[value] = text
                draft.carried |= value ^ first_meaning[text]


def _fill_templates(draft: Draft, known: Known) -> Inquiry[Answer | None, None]:
    fills = [
        _fill(draft, table, known, lambda: [draft.seed], lambda said, i=index: said.operands[i]._template)  # type: ignore[misc]
        for index, table in enumerate(draft.templates)
        if table.mask
    ]
    questions = [next(fill) for fill in fills]
    answers = iter((yield [word for words in questions for word in words]))
    for fill, words in zip(fills, questions, strict=True):
        try:
            fill.send([next(answers) for _ in words])
        except StopIteration:
            continue


def _fill_modifiers(draft: Draft, known: Known, chance: random.Random) -> Inquiry[Answer | None, None]:
    """Each is tried with random operands, so one that changes how they print is left to another form."""
    words = draft.random_words(chance)
    yield from _fill(
        draft,
        draft.modifiers,
        known,
        lambda: list(islice(words, _TRIALS_PER_ENTRY)),
        lambda said: ".".join(said.modifiers),
    )


def _carry_what_varies(draft: Draft, known: Known) -> None:
    """A silent bit is fixed unless real code differs in it. Then it is carried, with the silent bits beside it."""
    form, varies = draft.form(), 0
    for word, (answer, count) in known.items():
        if count and (differs := (word ^ draft.seed) & form.mask) and not differs & ~draft.silent:
            statement = form.decode(
                word & ~form.modifiers.mask ^ differs | draft.seed & form.modifiers.mask, answer.address
            )
            if statement and statement.operands == layout.read(answer).operands:
                same_modifiers = (word ^ draft.seed) & form.modifiers.mask == 0
                varies |= (
                    differs
                    if not same_modifiers or statement.without_alias().modifiers == layout.read(answer).modifiers
                    else 0
                )
    while (wider := (varies | varies << 1 | varies >> 1) & draft.silent) != varies:
        varies = wider
    draft.carried |= varies


def _holds(draft: Draft, known: Known, chance: random.Random) -> Inquiry[Answer | None, bool]:
    """Narrow the form until it reads the real words rightly, and random ones in which all of its parts vary."""
    for attempt in range(_MOST_NARROWINGS):
        form, keys = draft.form(), list(draft.modifiers.entries)
        # A form that has been wrong once is tried much harder.
        randoms = islice(draft.random_words(chance), _TRIALS_PER_FORM + bool(attempt) * 6 * len(keys))
        words = [word & ~draft.modifiers.mask | chance.choice(keys) for word in randoms]
        answers = yield words
        cases = [*((word, answer) for word, (answer, _) in known.items()), *zip(words, answers, strict=True)]
        if not (wrong := [w for w, answer in cases if form.decode(w, 0) and not predicts(form, w, answer)]):
            return True
        yield from _narrow(draft, wrong)
        if not draft.form().decode(draft.seed, 0):
            break
    return False


def _narrow(draft: Draft, wrong: list[int]) -> Inquiry[Answer | None, None]:
    """Rule out words that the form misreads. The parts to blame are those that cure a word when they are the seed's."""
    parts = [draft.modifiers.mask, draft.carried & draft.silent, *(t.mask for t in draft.templates)]
    parts = [mask for mask in (*parts, *(field.mask for field in draft.all_fields)) if mask]
    cases = [(word, mask) for word in wrong for mask in parts if (word ^ draft.seed) & mask]
    answers = yield [word & ~mask | draft.seed & mask for word, mask in cases]
    form = draft.form()
    blamed: dict[int, list[int]] = {word: [] for word in wrong}
    for (word, mask), answer in zip(cases, answers, strict=True):
        if predicts(form, word & ~mask | draft.seed & mask, answer):
            blamed[word].append(mask)
    for word, masks in blamed.items():
        if form.decode(word, 0):
            _rule_out(draft, word, masks or [mask for mask in parts if (word ^ draft.seed) & mask])
            form = draft.form()


def _rule_out(draft: Draft, word: int, masks: list[int]) -> None:
    for table in (draft.modifiers, *draft.templates):
        if table.mask in masks:
            del table.entries[word & table.mask]
            return
    if draft.carried & draft.silent in masks:
        draft.carried &= ~draft.silent
        return
    blame = 0
    for mask in masks:
        blame |= mask
    # A few small or special values can be listed. A wide field that fails at a random value is not understood.
    wide = [m for m in masks if m.bit_count() > 4 and word & m not in (0, m)]
    if blame and not wide:
        draft.excluded.append((blame, word & blame))
        return
    for fields in draft.fields:
        for index, field in enumerate(fields):
            if field.mask in wide[:1]:
                raw = field.base + sum((draft.seed >> start & ones) * weight for start, ones, weight in field.runs)
                fields[index] = Field(field.kind, raw, [])


def _try_control_codes(draft: Draft) -> Inquiry[Answer | None, None]:
    """Modifiers under which the reuse flags mark other operands than the seed's are left to another form."""
    issuing = control.STALL.put(control.KEEP_ISSUING.put(draft.seed, 1), 2)
    own, mask = draft.seed & draft.modifiers.mask, draft.modifiers.mask
    values = list(draft.modifiers.entries) if len(draft.modifiers.entries) <= _MOST_TRIED_FOR_REUSE else [own]
    cases = [(value, control.REUSE.put(issuing & ~mask | value, 1 << bit)) for value in values for bit in range(4)]
    barriers = [barrier.put(draft.seed, 1) for barrier in (control.WRITE_BARRIER, control.READ_BARRIER)]
    write, read, *answers = yield [*barriers, *(word for _, word in cases)]
    form = draft.form()
    draft.barriers = predicts(form, barriers[0], write) + 2 * predicts(form, barriers[1], read)
    marks = {index: frozenset({index} - {-1}) for index in range(-1, len(draft.templates))}
    marked: dict[int, list[int | None]] = {}
    for (value, word), answer in zip(cases, answers, strict=True):
        statement = answer and form.decode(word, answer.address)
        fits = (index for index, mark in marks.items() if answer and statement and answer.says(statement.text(mark)))
        marked.setdefault(value, []).append(next(fits, None))
    draft.reuse = marked[own]
    for value in values:
        if marked[value] != draft.reuse:
            del draft.modifiers.entries[value]
