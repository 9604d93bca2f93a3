"""`sasswrap report`: what the last build did, and with `--check` the gate on all of its findings."""

from __future__ import annotations

import argparse
import os
from itertools import chain

from sasswrap import files
from sasswrap.cli import inputs, progress
from sasswrap.cli.output import show
from sasswrap.config import find
from sasswrap.errors import CheckFailed, Error
from sasswrap.reporting import builds, table
from sasswrap.reporting.summary import Summary

_PAGE = "sasswrap-report.html"


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        metavar="DIR",
        help="the folder that SASSWRAP_REPORT_DIR named in a build (default: that, or else this project's last build)",
    )
    parser.add_argument(
        "--build",
        action="append",
        default=[],
        metavar="DIR",
        help="also list the device code in this folder that did not go through sasswrap; --check fails on any that "
        "a block in apply mode would match",
    )
    parser.add_argument(
        "--check",
        action="store_true",
        help="exit 1 if anything was flagged or failed, a required block was not met, or nothing is on record",
    )
    parser.add_argument(
        "--html", nargs="?", const="", metavar="FILE", help=f"write one page (default: to a pipe, or else {_PAGE})"
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="another way to name the file for --html")
    parser.add_argument("--all", action="store_true", help="also outputs that have been deleted or overwritten since")
    inputs.add_filters(parser)
    parser.epilog = "Example: make NVCC=sasswrap-nvcc && sasswrap report --build . --check --html report.html"


def run(options: argparse.Namespace) -> int:
    if options.html and not options.folder and os.path.isdir(options.html):  # As in `report --html DIR`.
        options.folder, options.html = options.html, ""
    page = _destination(options)
    config = None if options.folder else find.find(options.config, None)
    build = builds.last(options.folder, config, options.all, progress.tracker("reading records"))
    if options.build:
        from sasswrap.reporting import unexplained

        build.unexplained = unexplained.find_in(options.build, build, options.config, progress.tracker("searching"))
    summary = Summary(build, inputs.chosen(options))
    if page or options.json or not options.check:
        summary.add_source_lines()
    if page:
        from sasswrap.reporting import page as html

        text = html.render(summary, progress.tracker("decoding"))
        if page == "-":
            progress.make_way()
            files.emit(1, text)
        else:
            files.write(page, text)
    if page != "-":
        lines = table.conclusion(summary) if options.check or page else table.lines(summary)
        remarks = [f"wrote {page}"] * bool(page)
        if options.folder and not build.records:
            remarks.append(f"if {options.folder} is where the build wrote its outputs, put --build before it")
        show(options.json, summary.document() if options.json else {}, chain(lines, remarks))
    return CheckFailed.status if options.check and summary.verdict.problems else 0


def _destination(options: argparse.Namespace) -> str | None:
    """Where the page goes, if one is wanted. `-` is stdout."""
    if options.html is None:
        if options.output:
            raise Error("-o names the file for --html. Give that too, or redirect the output.")
        return None
    page: str = options.output or options.html or (_PAGE if options.json or os.isatty(1) else "-")
    if page == "-" and options.json:
        raise Error("the page and the JSON cannot both go to stdout. Name a file after --html.")
    return page
