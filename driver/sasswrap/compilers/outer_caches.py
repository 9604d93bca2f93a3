"""Keeps ccache and sccache from serving an unpatched object when they run in front of the wrapper."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from sasswrap import files, process
from sasswrap.compilers import locate
from sasswrap.compilers.invocation import Invocation
from sasswrap.errors import Error


def answer(invocation: Invocation, tool: str, passes: Callable[[], str | None], asks_for_steps: bool) -> int | None:
    callers = set(process.callers())
    if asks_for_steps and "sccache" in callers and passes():
        raise Error(
            "sccache runs the compiler's steps by itself, so the passes would not run. "
            "Take sccache off this compiler: sasswrap has its own cache."
        )
    if not (invocation.has("-E") and callers & locate.OUTER_CACHES):
        return None
    status = subprocess.call(invocation.command(tool), env=locate.environment_for(tool))
    if status == 0:
        # They hash this text. Their direct modes would skip that, and with it a new or edited config. The line
        # marker turns those off, because it names this file, and this file mentions __TIME__ here.
        digest = passes()
        marker = os.fsencode(f'\n# 1 "{__file__}"\n' + (f"#pragma sasswrap passes {digest}\n" if digest else ""))
        if (output := invocation.last("-o")) and output != "-":
            with open(output, "ab") as file:
                file.write(marker)
        else:
            files.emit(1, marker)
    return status
