"""Keeps ccache and sccache from serving an unpatched object when they run in front of the wrapper."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Callable
from typing import TYPE_CHECKING

from sasswrap import files, process
from sasswrap.compilers import locate
from sasswrap.compilers.nvcc.command import NvccInvocation
from sasswrap.errors import Error

if TYPE_CHECKING:
    from sasswrap.compilers.invocation import Passes


def answer(invocation: NvccInvocation, tool: str, passes: Callable[[], Passes]) -> int | None:
    callers = set(process.callers())
    if invocation.has("-dryrun") and "sccache" in callers and passes():
        raise Error(
            "sccache runs nvcc's steps by itself, so the passes would not run. "
            "Take sccache off the CUDA compiler: sasswrap has its own cache."
        )
    if not (invocation.has("-E") and "ccache" in callers and (in_force := passes())):
        return None
    status = subprocess.call(invocation.command(tool), env=locate.environment_for(tool))
    if status == 0:
        # ccache hashes the text, and also watches each file that a line marker names.
        digest, paths = in_force
        named = "".join(f'# 1 "{path}"\n' for path in paths)
        marker = os.fsencode(f"\n{named}#pragma sasswrap passes {digest}\n")
        if output := invocation.last("-o"):
            with open(output, "ab") as file:
                file.write(marker)
        else:
            files.emit(1, marker)
    return status
