"""Keeps ccache and sccache from serving an unpatched object when they run in front of the wrapper."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable

from sasswrap import files, process
from sasswrap.compilers import locate
from sasswrap.compilers.nvcc.command import NvccInvocation
from sasswrap.errors import Error


def answer(invocation: NvccInvocation, tool: str, passes: Callable[[], str | None]) -> int | None:
    callers = set(process.callers())
    if invocation.has("-dryrun") and "sccache" in callers and passes():
        raise Error(
            "sccache runs nvcc's steps by itself, so the passes would not run. "
            "Take sccache off the CUDA compiler: sasswrap has its own cache."
        )
    if not (invocation.has("-E") and "ccache" in callers):
        return None
    status = subprocess.call(invocation.command(tool), env=locate.environment_for(tool))
    if status == 0:
        # ccache hashes this text. Its direct mode would skip that, and with it a new or edited config. The line
        # marker turns that mode off, because it names this file, and this file mentions __TIME__ here.
        digest = passes()
        marker = os.fsencode(f'\n# 1 "{__file__}"\n' + (f"#pragma sasswrap passes {digest}\n" if digest else ""))
        if output := invocation.last("-o"):
            with open(output, "ab") as file:
                file.write(marker)
        else:
            files.emit(1, marker)
    return status
