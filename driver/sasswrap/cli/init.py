"""`sasswrap init`: a first config, in report mode, for what a project holds."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator

from sasswrap.cli.output import count, show
from sasswrap.config import find
from sasswrap.config.document import Document
from sasswrap.errors import Error
from sasswrap.integration import first_config, next_steps, survey
from sasswrap.integration.next_steps import NextSteps
from sasswrap.integration.survey import Survey


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", nargs="?", default=".", metavar="DIR", help="the project (default: this folder)")
    parser.add_argument("--print", action="store_true", help="print the config, and write nothing")
    parser.epilog = "Example: sasswrap init ~/src/my-project"


def run(options: argparse.Namespace) -> int:
    if not os.path.isdir(options.folder):
        raise Error(f"{options.folder} is no folder. Name the top of the project.")
    path = options.config or os.path.normpath(os.path.join(options.folder, "sasswrap.toml"))
    if not options.print:
        first_config.refuse_to_replace(path)
    found = survey.of(options.folder)
    steps = next_steps.of(found, options.folder)
    text = first_config.text_for(found, steps.builds)
    document = {"config": None, "sources": found.sources, "systems": found.systems, "text": text}
    document |= {"build": steps.builds, "obstacles": steps.obstacles, "report": steps.report}
    if options.print:
        show(options.json, document, text.splitlines())
        return 0
    first_config.create(path, text)
    show(options.json, document | {"config": os.path.abspath(path)}, _lines(path, found, steps))
    return 0


def _lines(path: str, found: Survey, steps: NextSteps) -> Iterator[str]:
    things = [*(count(total, f"{language} file") for language, total in found.sources.items()), *found.systems]
    yield f"found {', '.join(things)}" if things else "found no device code and no build system, so this is for CUDA"
    yield f"wrote {path}, in report mode"
    try:
        find.check_trust(Document(path), None)
    except Error as refusal:
        yield f"warning: {refusal}"
    yield from (f"warning: no command builds with make through sasswrap: {text}" for text in steps.obstacles)
    yield "next:"
    by_hand = "build with sasswrap-nvcc in the place of nvcc, and so for each compiler"
    yield from (f"  {'or ' * bool(number)}{build}" for number, build in enumerate(steps.builds or [by_hand]))
    yield f"  {steps.report}"
