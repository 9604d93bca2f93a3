"""Adds what the passes read to a compiler's depfile, so that an edit to it builds again."""

from __future__ import annotations

import os
from contextlib import suppress

from sasswrap import environment, files
from sasswrap.compilers import depfile


def extend(path: str, dependencies: list[str], every_rule: bool) -> None:
    if os.path.isfile(path) and (old := files.read(path)):
        new = depfile.extend(old, dependencies, every_rule, _stand_in)
        if new != old:
            files.write(path, new)


def _stand_in(path: str) -> str:
    """A link with a plain name. Make and Ninja both go by the time of the file that it leads to."""
    link = os.path.join(environment.data_folder(), "links", files.digest(os.fsencode(path)))
    os.makedirs(os.path.dirname(link), exist_ok=True)
    with suppress(FileExistsError):
        os.symlink(path, link)
    return link
