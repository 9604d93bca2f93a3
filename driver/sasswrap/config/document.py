"""A config file: its bytes, its TOML on demand, and errors that point at a line of it."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import tomli

from sasswrap import __version__, files
from sasswrap.config.lines import KeyPath, line_of
from sasswrap.errors import Error, suggest

PYPROJECT = "pyproject.toml"
_MAX_BYTES = 1 << 20


class Document:
    def __init__(self, path: str, explicit: bool = False) -> None:
        self.path = absolute(path)
        self.folder = os.path.dirname(self.path)
        self.explicit = explicit
        """Named by the user, as opposed to found by search."""
        try:
            with open(path, "rb") as file:
                self.data = file.read(_MAX_BYTES + 1)
        except OSError as error:
            raise Error(f"cannot read the config {path}: {error.strerror}. Check its path.") from None
        self.digest = files.digest(self.data)
        self._root: dict[str, Any] | None = None
        self._prefix: KeyPath = ()

    def section(self, name: str, valid: Iterable[str]) -> dict[str, Any]:
        """A top-level table."""
        return self.table((name,), self.root.get(name, {}), valid)

    def resolve(self, path: str) -> str:
        """A path in the config, which is relative to the config."""
        return absolute(os.path.join(self.folder, os.path.expanduser(path)))

    def is_config(self) -> bool:
        """False for a pyproject.toml without `[tool.sasswrap]`."""
        if os.path.basename(self.path) != PYPROJECT:
            return True
        try:
            self._parse()
        except Error:  # Another tool's broken file is no concern of ours.
            if b"tool.sasswrap" in self.data.translate(None, b" \t\"'\0"):
                raise
            return False
        return bool(self._prefix)

    @property
    def root(self) -> dict[str, Any]:
        return self._parse()

    @property
    def is_nested(self) -> bool:
        """Whether its keys are under `tool.sasswrap`."""
        self._parse()
        return bool(self._prefix)

    @cached_property
    def text(self) -> str:
        if len(self.data) > _MAX_BYTES:
            raise Error(f"{self.path} is over 1 MiB, the limit for a config. Use globs to shorten it.")
        try:
            return self.data.decode(json.detect_encoding(self.data))
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise Error(f"{self.path}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None

    def _parse(self) -> dict[str, Any]:
        if self._root is None:
            try:
                root = tomli.loads(self.text)
            except tomli.TOMLDecodeError as error:
                raise Error(f"{self.path}:{error.lineno}: invalid TOML: {error}.{_advice(error)}") from None
            except (RecursionError, ValueError) as error:
                raise Error(f"{self.path}: invalid TOML: {error}.") from None
            tool = root.get("tool")
            shared = os.path.basename(self.path) == PYPROJECT or list(root) == ["tool"]
            if shared and isinstance(tool, dict) and "sasswrap" in tool:
                root, self._prefix = tool["sasswrap"], ("tool", "sasswrap")
                if not isinstance(root, dict):
                    raise self._located((), "tool.sasswrap must be a table.")
            self._root = root
        return self._root

    def error(self, where: KeyPath, message: str) -> Error:
        """An error at a key. If the config is for a newer sasswrap, that is the error instead."""
        self.check_requires()
        return self._located(where, message)

    def _located(self, where: KeyPath, message: str) -> Error:
        return Error(f"{self.path}:{line_of(self.text, self._prefix + where)}: {message}")

    def check_requires(self) -> None:
        if "requires" not in self.root:
            return
        from sasswrap.config.versions import VersionRange

        try:
            wanted = VersionRange(self.root["requires"])
        except ValueError as error:
            raise self._located(("requires",), f"requires {error}") from None
        if __version__ not in wanted:
            message = f"this config requires sasswrap {wanted}, and this is {__version__}. Install that version."
            raise self._located(("requires",), message)

    def table(
        self, where: KeyPath, value: object, valid: Iterable[str], hints: Mapping[str, str] | None = None
    ) -> dict[str, Any]:
        """`value`, which must be a table with no keys but the valid ones. `hints` has advice for some others."""
        name = next((part for part in reversed(where) if isinstance(part, str)), None)
        if not isinstance(value, dict):
            raise self.error(where, f"{name} must be a table.")
        valid = list(valid)
        for key in value:
            if key not in valid:
                inside = f" in {name}" if name else ""
                advice = (hints or {}).get(key) or suggest(key, valid)
                raise self.error((*where, key), f"unknown key {key!r}{inside}. {advice}")
        return value

    def strings(self, where: KeyPath, value: object) -> list[str]:
        """`value`, which must be a list of strings or a lone string."""
        items: list[Any] = value if isinstance(value, list) else [value]
        if not all(isinstance(item, str) and item and "\0" not in item for item in items):
            raise self.error(where, f"{where[-1]} must be a string or a list of strings, none of them empty.")
        return items


def _advice(error: tomli.TOMLDecodeError) -> str:
    """It never quotes the value, which may be a secret."""
    rest = error.doc[error.pos :]
    if error.msg == "Invalid value" and re.match(r"(?i)(true|false|yes|no|on|off)\s*(#.*)?$", rest, re.MULTILINE):
        return " A switch is true or false, in lower case."
    if error.msg == "Invalid value" and re.match(r"[\w*./~-]", rest):
        return " Put text in quotes."
    if error.msg.endswith("twice"):
        return " Move its keys up under the first header of that name."
    return ""


def absolute(path: str) -> str:
    """`path` from the root, with links kept unless a `..` steps out of one."""
    tidy = os.path.abspath(path)
    if ".." in path and os.path.realpath(tidy) != os.path.realpath(path):
        return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))
    return tidy
