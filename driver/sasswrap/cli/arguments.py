"""A parser whose complaints are sasswrap's usual errors: one paragraph, with a near spelling where there is one."""

from __future__ import annotations

import argparse
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any, NoReturn

from sasswrap.errors import Error, near, suggest


class Parser(argparse.ArgumentParser):
    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        if "choices" in settings:
            settings["type"] = partial(_one_of, settings["choices"])
        return super().add_argument(*names, **settings)

    def error(self, message: str) -> NoReturn:
        raise Error(f"{message}{'' if message.endswith(('.', '?')) else '.'} See `{self.prog} --help`.")

    def parse_all(self, args: Sequence[str]) -> argparse.Namespace:
        options, rest = self.parse_known_args(args)
        for flag in (word.partition("=")[0] for word in rest if word.startswith("-") and word.strip("-")):
            meant = near(flag, [name for name in self._option_string_actions if name.startswith("--")])
            self.error(f"unknown option {flag!r}." + f" Did you mean '{meant}'?" * bool(meant))
        if rest:  # An option may stand between two operands.
            options, rest = self.parse_known_intermixed_args(args)
        if rest:
            self.error(f"the argument {rest[0]!r} is one too many")
        return options


def _one_of(choices: Collection[str], word: str) -> str:
    if word not in choices:
        raise argparse.ArgumentTypeError(f"{word!r} is unknown. {suggest(word, choices)}")
    return word
