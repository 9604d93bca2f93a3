"""Failures that the user sees as one paragraph, never as a traceback."""

from __future__ import annotations

from collections.abc import Collection, Iterable


class Error(Exception):
    """Bad usage or input. The message names the file, the cause and the next step."""

    status = 2


class CheckFailed(Error):
    """The input was understood, and does not meet what the config asks of it."""

    status = 1


class Damaged(Error):
    """A binary is truncated or malformed. Whoever knows the file's name adds it."""


class ConfigError(Error):
    """No config was found, or it or one of its plugins is not valid."""


class InputError(Error):
    """The data is no device code nor a container of any, or it is damaged."""


class Unreachable(Error):
    """A block in apply mode selects code that its pass cannot edit on this route."""


class PassFailed(Error):
    """A pass raised an exception, crashed or hung, or its edit was refused."""


def near(word: str, valid: Iterable[str]) -> str | None:
    """The valid name that is one slip of the fingers from `word`, or two from a word of six letters or more."""
    from rapidfuzz.distance import OSA

    def distance(name: str) -> int:
        return OSA.distance(word, name, processor=lambda text: text.lower().replace("_", "-"))

    nearest = min(valid, key=distance, default=None)
    return nearest if nearest and distance(nearest) <= (2 if len(word) >= 6 else 1) else None


def suggest(word: str, valid: Collection[str]) -> str:
    """A sentence that offers a near spelling of `word`, or else lists the valid names."""
    if name := near(word, valid):
        return f"Did you mean '{name}'?"
    return f"The choices are {', '.join(sorted(set(valid)))}." if valid else "There are none."
