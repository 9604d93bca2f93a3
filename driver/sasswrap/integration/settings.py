"""The settings for one other program, and their form as a shell script."""

from __future__ import annotations

import shlex
from dataclasses import dataclass, field


@dataclass
class Settings:
    variables: dict[str, str] = field(default_factory=dict)
    """For the environment."""
    file: list[str] = field(default_factory=list)
    """The lines of a settings file, for a program that reads no variables."""
    notes: list[str] = field(default_factory=list)

    def lines(self) -> list[str]:
        """The notes come last, so that an `eval` without quotes, which joins the lines, still works."""
        exports = [f"export {name}={shlex.quote(value)}" for name, value in self.variables.items()]
        return [*exports, *self.file, *(f"# {note}" for note in self.notes)]
