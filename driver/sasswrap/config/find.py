"""Which config governs a file, and whether it can be trusted."""

from __future__ import annotations

import os
import stat

from sasswrap.config.document import PYPROJECT, Document, absolute
from sasswrap.environment import switch
from sasswrap.errors import Error

ARGUMENT = "--sasswrap-config"
_NAMES = ("sasswrap.toml", PYPROJECT)


def take_argument(args: list[str]) -> tuple[list[str], str | None]:
    """The arguments without sasswrap's own, and the config that it names."""
    rest, path = [], None
    words = iter(args)
    for word in words:
        name, equals, value = word.partition("=")
        if name != ARGUMENT:
            rest.append(word)
        elif not (path := value if equals else next(words, "")):
            raise Error(f"{ARGUMENT} names no file. Write {ARGUMENT}=FILE.")
    return rest, path


def find(argument: str | None, source: str | None, tried: list[str] | None = None) -> Document | None:
    """The named config, else the nearest above `source`, else the nearest above the working directory.

    In a CMake build, the project's config takes the working directory's place. `tried` gains each path looked at.
    """
    tried = [] if tried is None else tried
    if named := argument or os.environ.get("SASSWRAP_CONFIG"):
        document = Document(named, explicit=True)
        if not document.is_config():
            raise Error(f"{document.path} has no [tool.sasswrap] table. Add one, or name another config.")
        return document
    starts = [os.path.dirname(absolute(source)), os.path.dirname(os.path.realpath(source))] if source else []
    if of_project := os.environ.get("SASSWRAP_CMAKE_CONFIG"):
        is_own = source is None or _is_generated(source, of_project)
        return (None if is_own else _search(starts, source, tried)) or Document(of_project, explicit=True)
    return _search([*starts, os.getcwd()], source, tried)


def _is_generated(source: str, config: str) -> bool:
    """Whether a source lies in a CMake build folder, from where the search would not lead to the project's config."""
    build, path = os.environ.get("SASSWRAP_CMAKE_BINARY_DIR"), absolute(source)
    if not build or os.path.dirname(config).startswith(os.path.join(build, "")):
        return False
    return path.startswith(os.path.join(build, "")) and not path.startswith(os.path.join(os.path.dirname(config), ""))


def _search(starts: list[str], source: str | None, tried: list[str]) -> Document | None:
    seen = set()
    for folder in starts:
        while folder not in seen:
            seen.add(folder)
            for name in _NAMES:
                tried.append(path := os.path.join(folder, name))
                if os.path.lexists(path) and (document := Document(path)).is_config():
                    check_trust(document, source)
                    return document
            folder = os.path.dirname(folder)
    return None


def require(document: Document | None, subject: str) -> None:
    if document is None and switch("SASSWRAP_REQUIRE_CONFIG"):
        raise Error(
            f"no sasswrap.toml was found above {subject} or the working directory, and SASSWRAP_REQUIRE_CONFIG "
            f"is set. Add one, or name it with SASSWRAP_CONFIG or {ARGUMENT}=FILE."
        )


def is_trusted(document: Document) -> bool:
    here = os.path.join(os.path.realpath(document.folder), "")
    folders = filter(None, os.environ.get("SASSWRAP_TRUST", "").split(os.pathsep))
    return any(here.startswith(os.path.join(os.path.realpath(folder), "")) for folder in folders)


def check_trust(document: Document, source: str | None) -> None:
    """A config can run code. Refuse one that someone else could have planted."""
    if is_trusted(document):
        return
    owners = {os.geteuid()}
    if source and os.path.exists(source):
        owners.add(os.stat(source).st_uid)
    for path in (document.path, os.path.realpath(document.path)):
        if os.stat(os.path.dirname(path)).st_mode & stat.S_IWOTH:
            reason = "is in a world-writable directory"
        elif os.lstat(path).st_uid not in owners:
            reason = "belongs to neither you nor the owner of the source"
        else:
            continue
        raise Error(
            f"{path} {reason}, and a config can run code. If you trust it, set SASSWRAP_TRUST={document.folder}"
        )
