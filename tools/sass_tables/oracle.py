"""Asks nvdisasm about raw words, in batches, as it takes a second to start."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

T = TypeVar("T")
A = TypeVar("A")
TOOLKITS = Path(__file__).resolve().parents[2] / ".toolkits"
_ONLY_IN_CUDA_12 = (70, 72, 101)
_BATCH = 200_000
#         /*0160*/                   CS2R R12, SRZ ;
_LINE = re.compile(r"^\s+/\*([0-9a-f]{4,})\*/\s+(.*?) ?;$", re.MULTILINE)
# nvdisasm error   : Unrecognized operation for functional unit 'uC' at address 0x000004f0
_REFUSED = re.compile(r"at address (0x[0-9a-f]+)")


class Answer(NamedTuple):
    text: str
    address: int

    @property
    def is_valid(self) -> bool:
        return "INVALID" not in self.text and "???" not in self.text

    def says(self, text: str | None) -> bool:
        return text is not None and self.is_valid and text.replace(" ", "") == self.text.replace(" ", "")


def tool(name: str, sm: int) -> Path:
    return TOOLKITS / ("cuda12" if sm in _ONLY_IN_CUDA_12 else "cuda13") / "bin" / name


def suffix(sm: int) -> str:
    return "a" if sm >= 90 else ""


def disassemble(words: Sequence[int], sm: int, specific: bool = True) -> list[Answer | None]:
    """None for each word that nvdisasm refuses."""
    answers: list[Answer | None] = [None] * len(words)
    for start in range(0, len(words), _BATCH):
        left = list(range(start, min(start + _BATCH, len(words))))
        _fill(answers, words, left, [str(tool("nvdisasm", sm)), "-ndf", "-b", f"SM{sm}{suffix(sm) * specific}"])
    return answers


def _fill(answers: list[Answer | None], words: Sequence[int], left: list[int], command: list[str]) -> None:
    """One bad word stops all output, so those that it names are taken out, and it is asked again."""
    while left:
        with tempfile.NamedTemporaryFile() as file:
            file.write(b"".join(words[index].to_bytes(16, "little") for index in left))
            file.flush()
            done = subprocess.run([*command, file.name], capture_output=True, text=True, errors="replace")
        if not done.returncode:
            for place, text in _LINE.findall(done.stdout):
                answers[left[int(place, 16) // 16]] = Answer(text, int(place, 16))
            return
        if not (refused := {int(place, 16) // 16 for place in _REFUSED.findall(done.stderr)}):
            raise RuntimeError(f"nvdisasm failed without naming a word: {done.stderr[:400]}")
        left = [index for place, index in enumerate(left) if place not in refused]


Inquiry = Generator[list[int], list[A], T]
"""It yields words, is sent the answers, and returns what it has found out."""


def conduct(inquiries: Iterable[Inquiry[A, T]], ask: Callable[[list[int]], list[A]]) -> list[T]:
    """Run them side by side, so that each round of questions is one batch."""
    results: dict[int, T] = {}
    waiting: list[tuple[int, Inquiry[A, T], list[A] | None]] = [(n, one, None) for n, one in enumerate(inquiries)]
    while waiting:
        asked = []
        for number, inquiry, answers in waiting:
            try:
                asked.append((number, inquiry, next(inquiry) if answers is None else inquiry.send(answers)))
            except StopIteration as end:
                results[number] = end.value
        replies = iter(ask([word for _, _, words in asked for word in words]))
        waiting = [(number, inquiry, [next(replies) for _ in words]) for number, inquiry, words in asked]
    return [results[number] for number in sorted(results)]
