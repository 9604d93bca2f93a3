"""Kernels as the interpreter reads them: nvdisasm's spelling of each instruction, parsed here."""

import io
import re
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from elftools.elf.elffile import ELFFile

from sasswrap.containers.cubin import read_image
from sasswrap.ir.sass.module import SassModule

_PARAMETER_BANK = b"\x04\x0a\x08\x00"  # The attribute that has a symbol, the parameters' offset, and their size.


class Unsupported(Exception):
    """An instruction, modifier or operand whose meaning the interpreter does not know."""


class Fault(Exception):
    """The kernel did what would be an error on a GPU."""


class Line(NamedTuple):
    guard: str | None
    mnemonic: str
    modifiers: tuple
    operands: tuple


@dataclass
class Kernel:
    name: str
    sm: int
    texts: dict
    """By offset, with the functions that it calls. None for a word that is not identified."""
    words: dict
    parameters: int
    """Where they start in constant bank 0."""
    banks: dict


@cache
def parse(text):
    if text is None:
        raise Unsupported("the word is not identified")
    guard, name, rest = re.fullmatch(r"(?:@(\S+) )?(\S+) ?(.*)", text.replace(".reuse", "")).groups()
    mnemonic, *modifiers = name.split(".")
    return Line(guard, mnemonic, tuple(modifiers), tuple(re.findall(r"[^, ]+", rest)))


def check_modifiers(line, known):
    if unknown := set(line.modifiers) - set(known.split()):
        raise Unsupported(f"the modifier {min(unknown)}")


def lift(cubin):
    return SassModule.lift(read_image(cubin))


def kernels(cubin):
    """By name. `cubin` is bytes."""
    sections = {section.name: section for section in ELFFile(io.BytesIO(cubin)).iter_sections()}
    found = {}
    for function in lift(cubin).functions:
        if function.is_kernel:
            attributes = sections[f".nv.info.{function.name}"].data()
            place = attributes.index(_PARAMETER_BANK) + 8
            start = int.from_bytes(attributes[place : place + 2], "little")
            names = {2: f".nv.constant2.{function.name}", 3: ".nv.constant3"}
            banks = {bank: sections[name].data() for bank, name in names.items() if name in sections}
            found[function.name] = Kernel(function.name, int(function.arch[3:].rstrip("af")), {}, {}, start, banks)
        kernel = found[function.caller or function.name]
        for instruction in function:
            kernel.texts[instruction.offset], kernel.words[instruction.offset] = instruction.text, instruction.word
    return found
