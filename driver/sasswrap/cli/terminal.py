"""Whether a stream is a terminal and takes colour, and the colours of the words that matter in results."""

from __future__ import annotations

import os
import re

MODES = ("auto", "always", "never")
mode = "auto"
"""From --color."""

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}
_HIGHLIGHTS = re.compile(
    r"""
      (?P<red> ^-\ .* | ^problem: | (?<=\ )(?:flagged|failed|[\d,]+\ problems?)(?![\w(-]) )
    | (?P<green> ^\+\ .* | (?<=\ )(?:rewrote|no\ problems|cache\ hit|intercepted)(?![\w(-]) )
    | (?P<yellow> ^warning: | (?<=\ )(?:declined|undecided|matched\ nothing|not\ found)(?![\w(-]) )
    | (?P<cyan> (?<=\ )(?:would[-\ ]rewrite|deferred)(?![\w(-]) )
    | (?P<dim> (?<=\ )unchanged(?![\w(-]) )
    | (?P<bold> ^[a-z]+(?:\ [a-z]+)?:(?!\S) )
    """,
    re.VERBOSE,
)


def is_live(descriptor: int) -> bool:
    """Whether a person is watching it, on a terminal that can redraw a line."""
    return os.isatty(descriptor) and os.environ.get("TERM") != "dumb"


def has_colour(descriptor: int) -> bool:
    if mode != "auto":
        return mode == "always"
    return not os.environ.get("NO_COLOR") and is_live(descriptor)


def highlight(line: str) -> str:
    return _HIGHLIGHTS.sub(lambda match: f"\x1b[{_CODES[match.lastgroup or '']}m{match[0]}\x1b[0m", line)
