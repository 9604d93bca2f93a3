"""The key of a call: all that is known before a compiler runs. The manifest under it holds the rest."""

from __future__ import annotations

import os
import sys

from sasswrap import __version__, files

# Variables that can change the work, or the messages, of any tool or pass.
_GENERAL = ("LANG", "LC_", "LD_LIBRARY_PATH", "LD_PRELOAD", "PYTHONPATH", "PYTHONHOME", "SASSWRAP_SKIP")
_FOR_TERMINALS = ("TERM", "COLORTERM", "COLUMNS", "NO_COLOR")
_HARMLESS = ("CUDA_VISIBLE_DEVICES", "NVIDIA_VISIBLE_DEVICES")


def of_call(facts: list[str], variables: tuple[str, ...]) -> str:
    """`variables` are prefixes of the names that matter to the tool."""
    terminals = [os.isatty(1), os.isatty(2)]
    wanted = (*_GENERAL, *variables, *(_FOR_TERMINALS if any(terminals) else ()))
    environment = sorted(item for item in os.environ.items() if item[0].startswith(wanted) and item[0] not in _HARMLESS)
    folder, logical = os.getcwd(), os.environ.get("PWD", "")
    # Compilers record the shell's spelling of the working directory, if it is one.
    if logical != folder and files.signature_of(logical) != files.signature_of(folder):
        logical = folder
    everything = [
        __version__,
        sys.executable,
        __file__,
        folder,
        logical,
        os.environ.get("PATH"),
        terminals,
        environment,
        facts,
    ]
    return files.digest(ascii(everything).encode())
