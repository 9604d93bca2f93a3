"""What is known of a call before any compiler runs."""

from __future__ import annotations

import os
import time

from sasswrap import counters, files
from sasswrap.cache import key
from sasswrap.cache.store import Store
from sasswrap.compilers import locate
from sasswrap.config import find, settings
from sasswrap.environment import switch
from sasswrap.errors import Error

TYPE_CHECKING = False
if TYPE_CHECKING:
    from sasswrap.compilers.invocation import Invocation
    from sasswrap.config.document import Document

_CLOCK_REALTIME_COARSE = 5  # The clock that stamps files.


def file_clock() -> int:
    return time.clock_gettime_ns(_CLOCK_REALTIME_COARSE)


def find_leniently(named_config: str | None, invocation: Invocation) -> tuple[Document | None, dict[str, str], bool]:
    """The config, its tools, and whether it is broken. For a call that runs no pass, and need not fail for that."""
    try:
        document = find.find(named_config, next(iter(invocation.sources), None))
        return document, settings.tools(document), False
    except Error:
        return None, {}, True


class Call:
    def __init__(
        self, name: str, invocation: Invocation, launched: str | None, named_config: str | None, started_ns: int
    ) -> None:
        self.name, self.named_config = name, named_config
        self.invocation = invocation
        self.launched = launched is not None
        """Called as `sasswrap nvcc ...`, which build systems do for compiles and not for links."""
        self.started_ns = started_ns
        self.disabled = switch("SASSWRAP_DISABLE")
        self.configs: dict[str | None, Document | None] = {}
        """The config of each source, and under None that of the device link."""
        subjects: list[str | None] = [*dict.fromkeys(invocation.device_sources + invocation.sources)]
        for source in subjects + [None] * (invocation.links or not subjects):
            if source is None and subjects and self.configs[subjects[0]]:
                self.configs[None] = self.configs[subjects[0]]
            else:
                self.configs[source] = None if self.disabled else find.find(named_config, source)
        for source in () if self.disabled else invocation.sources:
            find.require(self.configs[source], source)
        self.config = next(filter(None, self.configs.values()), None)
        """The one that names the tools and the cache."""
        tools = find_leniently(named_config, invocation)[1] if self.disabled else settings.tools(self.config)
        self.tool = locate.find(name, launched, tools.get(name))
        self.store = Store(settings.CacheSettings(self.config))

    def why_uncacheable(self) -> str | None:
        """Why the call cannot be kept as a whole."""
        invocation = self.invocation
        if self.disabled or switch("SASSWRAP_NO_CACHE"):
            return "disabled"
        if invocation.uncacheable and invocation.uncacheable not in counters.OF_SOME_STEPS:
            return invocation.uncacheable
        if "-" in invocation.inputs and not invocation.piped:
            return "special_file"
        if any(os.path.exists(path) and not os.path.isfile(path) for path in invocation.sources):
            return "special_file"
        if invocation.uncacheable != "link" and any(map(files.is_special, invocation.outputs)):
            return "special_file"
        return invocation.uncacheable

    def words(self) -> list[str]:
        """The options and inputs, with those from variables and option files."""
        return [word for option in self.invocation.options for word in option.words]

    def key(self) -> str:
        configs = [f"{document.path} {document.digest}" if document else "" for document in self.configs.values()]
        facts = [self.name, self.tool, str(self.launched), self.invocation.piped, *configs]
        facts += [*self.invocation.args, "", *self.words()]
        return key.of_call(facts, self.invocation.variables)

    def subjects(self) -> list[str]:
        """The files under whose names its history is kept."""
        return self.invocation.sources or list(self.invocation.products)
