"""What goes into keys from outside the command line."""

from __future__ import annotations

import os
from collections.abc import Mapping

from sasswrap import __version__, files

LOADER = ("LD_LIBRARY_PATH", "LD_PRELOAD", "LD_AUDIT")
"""The dynamic loader reads these before the watcher starts."""
AUDITOR = "libsasswrap-audit.so"
LOCALE = ("LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LC_MESSAGES", "LC_NUMERIC", "LOCPATH")
TERMINAL = ("TERM", "COLORTERM", "COLUMNS", "NO_COLOR")
_LAYOUT = 2


def of(*facts: object) -> str:
    return files.digest(ascii([__version__, _LAYOUT, *facts]).encode())


def variables(env: Mapping[str, str], names: tuple[str, ...]) -> dict[str, str]:
    return {name: env[name] for name in names if name in env}


def loader_variables(env: Mapping[str, str]) -> dict[str, str]:
    """sasswrap's own auditor changes nothing in a compiler that is a program, so it is left out."""
    found = variables(env, LOADER)
    auditors = [path for path in found.pop("LD_AUDIT", "").split(":") if os.path.basename(path) not in ("", AUDITOR)]
    return found | ({"LD_AUDIT": ":".join(auditors)} if auditors else {})


def message_variables() -> tuple[str, ...]:
    return LOCALE + (TERMINAL if os.isatty(1) or os.isatty(2) else ())


def message_style() -> str:
    """What decides the language and the colours of messages."""
    return ascii([variables(os.environ, message_variables()), os.isatty(1), os.isatty(2)])


def working_folders() -> list[str]:
    """The working directory, and the shell's spelling of it if that differs, as compilers record that."""
    folder, logical = os.getcwd(), os.environ.get("PWD", "")
    is_alias = logical != folder and os.path.isabs(logical) and files.signature_of(logical) == files.signature_of(".")
    return [folder, logical] if is_alias else [folder]
