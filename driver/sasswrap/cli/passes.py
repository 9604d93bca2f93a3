"""`sasswrap passes`: what can be named in a config."""

from __future__ import annotations

import argparse
import inspect
import json

from sasswrap.cli.output import show
from sasswrap.config import find, schema
from sasswrap.engine.options import options_of
from sasswrap.engine.passes import kinds_of
from sasswrap.engine.pipeline import load_registry


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--passes", action="append", default=[], metavar="DIR", help="also load the plugins in this folder"
    )
    parser.epilog = "Example: sasswrap passes --passes build/passes"


def run(options: argparse.Namespace) -> int:
    document = find.find(options.config, None)
    registry = load_registry(schema.read(document) if document else None, options.passes)
    entries, lines = [], []
    for cls in dict.fromkeys(filter(None, map(registry.get, registry.names()))):
        summary = inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
        lines.append(f"{cls.name} ({', '.join(kinds_of(cls))}): {summary}")
        described = []
        for option in options_of(cls).values():
            described.append(
                {"name": option.name, "type": option.expected, "required": option.required, "default": option.default}
            )
            default = (
                "required"
                if option.required
                else "optional"
                if option.default is None
                else f"default {_as_in_a_config(option.default)}"
            )
            lines.append(f"    {option.name}: {option.expected}; {default}")
        entries.append(
            {
                "name": cls.name,
                "kinds": kinds_of(cls),
                "summary": summary,
                "idempotent": cls.idempotent,
                "options": described,
            }
        )
    show(options.json, {"passes": entries}, lines)
    return 0


def _as_in_a_config(value: object) -> str:
    """TOML spells switches, numbers, strings and lists as JSON does."""
    return json.dumps(value, ensure_ascii=False, default=str)
