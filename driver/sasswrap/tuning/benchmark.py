"""One run of the user's benchmark: what it cost, and whether its results were right."""

from __future__ import annotations

import glob
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sasswrap import files
from sasswrap.errors import Error
from sasswrap.tuning import shell
from sasswrap.tuning.outputs import NUMBER, SECONDS, Comparer
from sasswrap.tuning.tree import digest_of

_UNIT = re.compile(rf" ?({'|'.join(SECONDS)})\b(?!\s*[=:])")


class Rejected(Exception):
    """The variant is not fit to be used, for the reason given."""


@dataclass(frozen=True)
class Settings:
    command: str
    metric: str | None
    higher_is_better: bool
    compared: Sequence[str]
    ignored: Sequence[str]


class Benchmark:
    def __init__(self, settings: Settings, timeout: float | None) -> None:
        self.settings, self._timeout = settings, timeout
        self._metric = _pattern("--metric", settings.metric) if settings.metric else None
        certain = self._metric
        if self._metric and not self._metric.groups:
            # With words between the label and a number, that number may as well be a result.
            certain = _pattern("--metric", _with_figure(self._metric.pattern, r"[^\w\n]*?"))
            self._metric = _pattern("--metric", _with_figure(self._metric.pattern, r"[^\d\n]*?"))
        self.comparer = Comparer([_pattern("--ignore", text) for text in settings.ignored], certain)
        self._files: dict[str, str] | None = None
        self.unit = ""
        self.has_stderr = False

    def run(self, env: Mapping[str, str], is_own: bool) -> float:
        """Its time or figure. Runs of the user's own build tell what is right. Raises `Rejected`."""
        before = {path: files.signature_of(path) for path in self._paths()}
        done = shell.run(self.settings.command, env, self._timeout)
        if done.failure:
            raise Rejected(f"the benchmark {done.failure}")
        written = {path: digest_of(path) for path in self._paths() if files.signature_of(path) != before.get(path)}
        figure = self._figure(done)
        self.has_stderr |= bool(done.stderr.strip())
        if self._files is None:
            self._files, self._timeout = written, self._timeout or shell.patience(done.seconds)
            for pattern in self.settings.compared:
                if written.keys().isdisjoint(_matches(pattern)):
                    raise Error(f"the benchmark did not write {pattern}. Give --compare a file that each run writes.")
        difference = (self.comparer.learn if is_own else self.comparer.difference)(done.stdout)
        if changed := sorted(written.items() ^ self._files.items()):
            difference = f"{changed[0][0]} is not the same"
        if difference and is_own:
            raise Error(
                f"two runs of your own build differ, so a wrong result could not be told: {difference}. "
                "Make the benchmark repeatable, or leave such lines out with --ignore REGEX."
            )
        if difference:
            raise Rejected(f"the output differs: {difference}")
        return figure

    def _paths(self) -> set[str]:
        return {path for pattern in self.settings.compared for path in _matches(pattern)}

    def _figure(self, done: shell.Run) -> float:
        if not self._metric:
            self.unit = "s"
            return done.seconds
        total = 0.0
        for match in list(self._metric.finditer(done.stdout)) or self._metric.finditer(done.stderr):
            if number := re.search(NUMBER, match[1] or ""):
                unit = _UNIT.match(match.string, match.start(1) + number.end())
                self.unit = "s" if unit else ""
                total += float(number[0].replace(",", "")) * (SECONDS[unit[1]] if unit else 1)
        if not 0 < total < math.inf:
            raise Rejected(f"the benchmark printed no number above 0 that --metric {self.settings.metric!r} finds")
        return total


def _pattern(option: str, text: str) -> re.Pattern[str]:
    try:
        return re.compile(text, re.MULTILINE)
    except re.error as error:
        raise Error(f"{option} is no regular expression: {error}. Escape its special characters.") from None


def _with_figure(pattern: str, gap: str) -> str:
    """A pattern with no group is the figure, if it speaks of digits, and else its label."""
    flags, body = re.split(r"^(\(\?[a-z]+\)|)", pattern, maxsplit=1)[1:]
    return f"{flags}({body})" if re.search(r"\\d|0-9", body) else f"{flags}(?:{body}){gap}({NUMBER})"


def _matches(pattern: str) -> list[str]:
    """A file, a folder or a glob."""
    if os.path.isfile(pattern):
        return [pattern]
    wanted = os.path.join(glob.escape(pattern), "**") if os.path.isdir(pattern) else pattern
    return list(filter(os.path.isfile, glob.glob(wanted, recursive=True)))
