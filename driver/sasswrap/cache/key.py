"""What goes into keys from outside the command line."""

from __future__ import annotations

import os
import sys

from sasswrap import __version__, files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

# Each is a prefix of variables' names.
FOR_PROGRAMS = ("LD_LIBRARY_PATH", "LD_PRELOAD")
FOR_PASSES = ("PYTHONPATH", "PYTHONHOME", "SASSWRAP_OPT", "SASSWRAP_SKIP", "SASSWRAP_TRUST")
_FOR_MESSAGES = ("LANG", "LC_")
_FOR_TERMINALS = ("TERM", "COLORTERM", "COLUMNS", "NO_COLOR")
_HARMLESS = ("CUDA_VISIBLE_DEVICES", "CUDA_CACHE_", "NVIDIA_VISIBLE_DEVICES", "NVM_", "NVIM")


def of(*facts: object) -> str:
    return files.digest(ascii([__version__, *facts]).encode())


def variables(env: Mapping[str, str], prefixes: tuple[str, ...]) -> dict[str, str]:
    return {name: env[name] for name in sorted(env) if name.startswith(prefixes) and not name.startswith(_HARMLESS)}


def voice() -> dict[str, str]:
    """What decides the language and the colours of messages."""
    terminals = " ".join(name for name, number in (("stdout", 1), ("stderr", 2)) if os.isatty(number))
    return variables(os.environ, _FOR_MESSAGES + (_FOR_TERMINALS if terminals else ())) | {"": terminals}


def working_folders() -> list[str]:
    """The working directory, and the shell's spelling of it if that differs, as compilers record that."""
    folder, logical = os.getcwd(), os.environ.get("PWD", "")
    is_alias = logical != folder and os.path.isabs(logical) and files.signature_of(logical) == files.signature_of(".")
    return [folder, logical] if is_alias else [folder]


def environment(prefixes: tuple[str, ...]) -> dict[str, str]:
    """All that can matter to a whole call. `prefixes` are the tool's own."""
    return variables(os.environ, ("PATH", *FOR_PROGRAMS, *FOR_PASSES, *prefixes)) | voice()


def of_call(facts: list[str], prefixes: tuple[str, ...]) -> str:
    """The key of a whole call on this machine. The manifests under it hold the rest."""
    return of(sys.executable, __file__, working_folders(), environment(prefixes), facts)
