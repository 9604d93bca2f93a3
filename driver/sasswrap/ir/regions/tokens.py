"""The words of the text form, each with its line. Line breaks mean nothing else."""

from __future__ import annotations

import re

from sasswrap.ir.regions.nodes import Invalid

_TOKEN = re.compile(
    r"""(?:[\s\ufeff]+|(?://|;|\#)[^\n]*)*
    ( \[[\w<>]+;\ *\d+\] | array<[\w<>]+,\ *\d+> | "[^"\n]*" | iridia-ir | -> | =>
    | [-+]?[%'@]?[\w.$]+ (?:(?<=\d[eE])[-+]\d+)? (?:<[\w,\ ]+>)?
    | . | \Z )""",
    re.VERBOSE,
)


class Tokens:
    """After the last word comes the empty one, for ever."""

    def __init__(self, text: str) -> None:
        self.text, self._at = text, 0
        self._words: list[str] = []
        self._starts: list[int] = []
        self._lines: list[int] = []
        line, counted = 1, 0
        for found in _TOKEN.finditer(text):
            start = found.start(1)
            line += text.count("\n", counted, start) if found[1] else 0
            counted = start
            self._words.append(found[1])
            self._starts.append(start)
            self._lines.append(line)

    def peek(self, ahead: int = 0) -> str:
        at = self._at + ahead
        return self._words[at] if at < len(self._words) else ""

    @property
    def line(self) -> int:
        return self._lines[self._at]

    @property
    def start(self) -> int:
        """Where in the text the next word starts."""
        return self._starts[self._at]

    @property
    def end(self) -> int:
        """Where the last word that was taken ends."""
        return self._starts[self._at - 1] + len(self._words[self._at - 1])

    def take(self) -> str:
        word = self.peek()
        if not word:
            raise Invalid(self.line, "the text ends inside a function")
        self._at += 1
        return word

    def skip(self, *words: str) -> bool:
        """Take the next word if it is one of these."""
        found = self._words[self._at] in words
        self._at += found
        return found

    def expect(self, word: str) -> None:
        if not self.skip(word):
            raise self.unexpected(f"'{word}'")

    def match(self, pattern: re.Pattern[str], what: str) -> re.Match[str]:
        if not (found := pattern.fullmatch(self.peek())):
            raise self.unexpected(what)
        self._at += 1
        return found

    def unexpected(self, what: str) -> Invalid:
        found = ascii(self.peek()[:40]) if self.peek() else "the end of the text"
        return Invalid(self.line, f"expected {what}, and found {found}")
