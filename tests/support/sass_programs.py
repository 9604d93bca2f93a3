"""Small SASS functions from text, with control codes of the test's choosing, and with no compiler."""

from sasswrap.containers.cubin import Code, Resources
from sasswrap.ir.sass import control, isa
from sasswrap.ir.sass.function import Function
from sasswrap.ir.sass.statement import Statement

CARRIER = "carrier"
QUIET = 0x000FE2 << 104  # Stall 1, keep issuing, no barriers.
_DEFAULTS = {"stall": 15, "keep_issuing": 0, "write_barrier": 7, "read_barrier": 7, "wait_mask": 0, "reuse": 0}
_NAMES = {"s": "stall", "w": "write_barrier", "r": "read_barrier", "wait": "wait_mask", "reuse": "reuse"}


class _NoCubin:
    final = True

    def __init__(self, arch):
        self.arch, self._by_name = arch, {}

    def section(self, name):
        return None

    def recorded_offsets(self, function):
        return set()


def program(text, sm=86, registers=64):
    """A line is an instruction, and then perhaps `; s=1 w=0 r=1 wait=0b11 reuse=1`. A stall is 15 unless given."""
    data = bytearray()
    for line in filter(None, map(str.strip, text.splitlines())):
        source, _, settings = line.partition(";")
        fields = _DEFAULTS | {_NAMES[k]: int(v, 0) for k, v in (pair.split("=") for pair in settings.split())}
        fields["keep_issuing"] = int(bool(fields["reuse"]))
        word = 0x7FFF if source.strip() == CARRIER else isa.load(sm).encode(Statement.parse(source), len(data))[1]
        for name, value in fields.items():
            word = control.FIELDS[name].put(word, value)
        data += word.to_bytes(16, "little")
    section = Code("k", 0, len(data), True, Resources(registers, 0, 0))
    return Function(data, _NoCubin(f"sm_{sm}"), section, "k", range(0, len(data), 16))


def random_word(form, chance):
    word = form.bits | chance.choice(list(form.modifiers.table)) | chance.getrandbits(4) << 12
    for operand in form.operands:
        word |= chance.choice(list(operand.templates.table))
        for field in operand.fields:
            word |= field.mask & chance.choice([0, -1, 1 << chance.randrange(128), *[chance.getrandbits(128)] * 3])
    marking = [bit for bit in range(3) if form.reuse[bit] is not None and form.reuse[bit] >= 0]
    marking = {form.reuse[bit]: bit for bit in marking}.values()  # On Volta two flags can mark one operand.
    flags = sum(1 << bit for bit in marking if chance.random() < 0.3)
    return control.REUSE.put(word | QUIET, flags)
