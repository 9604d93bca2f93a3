"""The variables that a user may set, for telling of one that is misspelt."""

from __future__ import annotations

from sasswrap.compilers.registry import TOOLS
from sasswrap.config.settings import KEYS
from sasswrap.errors import near

_PREFIX = "SASSWRAP_"
NAMES = [
    *("CONFIG", "CONFIG_OVERRIDE", "REQUIRE_CONFIG", "TRUST", "OPT", "CMAKE_CONFIG", "CMAKE_BINARY_DIR", "JOBS"),
    *("NO_CACHE", "DISABLE", "SKIP", "VERBOSE", "LOG", "REPORT_DIR"),
    *(tool.upper() for tool in TOOLS),
    *(f"CACHE_{key.upper()}" for key in KEYS),
]


def meant_by(variable: str) -> str | None:
    """The known variable that an unknown one is near to. A cache setting may also lack its `CACHE_`."""
    name = variable.removeprefix(_PREFIX)
    if name in NAMES:
        return None
    meant = near(name, NAMES) or near(name, map(str.upper, KEYS))
    return meant and _PREFIX + "CACHE_" * (meant not in NAMES) + meant
