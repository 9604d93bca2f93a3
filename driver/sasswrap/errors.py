"""Failures that the user sees as one paragraph, never as a traceback."""

from __future__ import annotations


class Error(Exception):
    """Bad usage or input. The message names the file, the cause and the next step."""

    status = 2


class CheckFailed(Error):
    """The input was understood, and does not meet what the config asks of it."""

    status = 1


class Damaged(Error):
    """A binary is truncated or malformed. Whoever knows the file's name adds it."""


def suggest(word: str, valid: list[str]) -> str:
    """A sentence that offers the valid name nearest to `word`."""
    import difflib

    if not valid:
        return "There are none."
    nearest = difflib.get_close_matches(word.lower(), valid, n=1, cutoff=0)[0]
    return f"Did you mean '{nearest}'?"
