"""`sasswrap bisect`: the block and the kernel whose edit breaks a test."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import Any

from sasswrap.cli import experiments
from sasswrap.cli.experiments import say
from sasswrap.cli.output import show
from sasswrap.config.names import demangle
from sasswrap.tuning import tables, tree
from sasswrap.tuning.bisection import Bisection, Culprit, Edit
from sasswrap.tuning.kernels import Kernel


def configure(parser: argparse.ArgumentParser) -> None:
    experiments.add_build(parser, "test")
    parser.add_argument("--test", required=True, metavar="CMD", help="a shell command that exits with 0 if all is well")
    parser.add_argument(
        "--repeat",
        type=experiments.number("a count", 1, 10_000),
        default=1,
        metavar="N",
        help="for a test that fails only now and then: it must pass N times",
    )
    parser.epilog = "Example: sasswrap bisect --build 'cmake --build build' --test 'ctest --test-dir build'"


def run(options: argparse.Namespace) -> int:
    experiments.require_commands(options, "build", "test")
    with tree.borrowed(options.build, options.config, say) as built:
        search = Bisection(built, options.test, int(options.repeat), options.timeout, say)
        finding = search.run()
        verdict, culprits = finding.verdict, [_record(culprit, built, search) for culprit in finding.culprits]
        if verdict == "fails-without-edits":
            lines = [f"No block is to blame: with no edit at all, the test {finding.failure}."]
        elif verdict == "passes":
            lines = ["Nothing to find: the test passes with every edit. If by luck, give --repeat."]
        else:
            lines = [line for culprit in culprits for line in _lines(culprit)]
            lines += ["With all the other edits, the test passes."] * finding.rest_passes
        config = built.document and built.document.path
        show(options.json, {"config": config, "verdict": verdict, "culprits": culprits, "builds": search.builds}, lines)
    return 0 if culprits else 1


def _record(culprit: Culprit, built: tree.Tree, search: Bisection) -> dict[str, Any]:
    def of(edit: Edit) -> dict[str, Any]:
        block, symbol = built.blocks[edit.block - 1], edit.kernel.symbol
        return {
            "block": edit.block,
            "name": block["name"],
            "id": block.get("id", block["name"]),
            "function": symbol or None,
            "demangled": demangle(symbol) or None,
            "file": edit.kernel.source or None,
            "selector": search.selector(edit),
        }

    return {"edits": list(map(of, culprit.edits)), "failure": culprit.failure, "unsplit": culprit.unsplit or None}


def _lines(culprit: dict[str, Any]) -> Iterator[str]:
    edits = culprit["edits"]
    if culprit["unsplit"]:
        yield f"The test fails with these edits. They cannot be told apart: {culprit['unsplit']}."
    else:
        yield f"The test fails with {'these edits together' if edits[1:] else 'this edit alone'}:"
    for edit in edits:
        name = edit["name"] + ("" if edit["id"] == edit["name"] else f" ({edit['id']})")
        yield f"  block {edit['block']}, {name}, on {Kernel(edit['function'] or '', edit['file'] or '')}"
    yield f"  The test {culprit['failure']}."
    if (last := edits[-1])["selector"] and not culprit["unsplit"]:
        yield f"  To leave it out, give block {last['block']}: unless = {tables.inline(last['selector'])}"
