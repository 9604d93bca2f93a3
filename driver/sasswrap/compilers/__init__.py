"""One adapter per tool. An adapter reads a command line and makes a plan; it knows no cache and no pass."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.compilers.invocation import Invocation

_ADAPTERS = {
    "nvcc": ("sasswrap.compilers.nvcc.command", "NvccInvocation"),
    "ptxas": ("sasswrap.compilers.ptxas", "PtxasInvocation"),
}


def name_of(program: str) -> str | None:
    """The tool that a program is, going by its name: `nvcc`, `/opt/bin/nvcc-12.9`, `ptxas-blackwell`."""
    words = os.path.basename(program).replace(".", "-").replace("_", "-").split("-")
    return next((name for name in _ADAPTERS if name in words), None)


def parse(name: str, args: list[str]) -> Invocation:
    module, attribute = _ADAPTERS[name]
    invocation: Invocation = getattr(__import__(module, fromlist=[attribute]), attribute)(args)
    return invocation
