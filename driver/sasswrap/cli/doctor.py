"""`sasswrap doctor`: the tools and the config in force, and the proof that a compile is intercepted."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator

from sasswrap import __version__
from sasswrap.cli import progress
from sasswrap.cli.output import count, show
from sasswrap.compilers.registry import TOOLS
from sasswrap.errors import CheckFailed, Error, suggest
from sasswrap.integration import checkup
from sasswrap.integration.checkup import Checkup


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "tools",
        nargs="*",
        metavar="TOOL",
        help=f"try these, in place of those that the project needs: {', '.join(TOOLS)}",
    )
    parser.epilog = "Example: sasswrap doctor nvcc glslc"


def run(options: argparse.Namespace) -> int:
    for name in options.tools:
        if name not in TOOLS:
            raise Error(f"sasswrap wraps no tool {name!r}. {suggest(name, list(TOOLS))}")
    found = checkup.run(
        options.config, options.tools, progress.tracker("reading records"), progress.tracker("compiling")
    )
    show(options.json, {"ok": not found.problems, "version": __version__, **vars(found)}, _lines(found))
    return CheckFailed.status if found.problems else 0


def _lines(found: Checkup) -> Iterator[str]:
    yield f"sasswrap {__version__}, on Python {sys.version.split()[0]}"
    yield f"config: {found.config or 'none'}"
    for block in found.blocks:
        matched = "not built with yet" if block.matched is None else f"matched {block.matched or 'nothing'}"
        yield f"  {block.block} {block.id} [{block.mode}{', required' * block.required}]: {matched}"
    yield f"cache: {found.cache or 'unknown'}" + (f", and {found.remote}" if found.remote else "")
    yield from [f"workers: {found.workers}"] * bool(found.workers)
    yield from ["environment:"] * bool(found.variables)
    yield from (f"  {name}={value}" for name, value in found.variables.items())
    yield "tools:"
    for tool in found.tools:
        if tool.path:
            notes = ", ".join(filter(None, (tool.version, tool.named_by and f"from {tool.named_by}")))
            yield f"  {tool.name:<8} {tool.path}" + (f" ({notes})" if notes else "")
            yield from [f"  {'':<8} intercepted: {tool.proof}"] * bool(tool.intercepted)
        else:
            tried = f"{tool.tried[0]}, from {tool.named_by}" if tool.named_by else tool.tried_in_brief()
            yield f"  {tool.name:<8} not found; tried {tried}"
    yield from (f"warning: {text}" for text in found.warnings)
    yield from (f"problem: {text}" for text in found.problems)
    yield "to see that a build goes through the wrappers, run it, and then: sasswrap report --build DIR --check"
    yield f"found {count(len(found.problems), 'problem') if found.problems else 'no problems'}"
