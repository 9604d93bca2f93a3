"""What is known of a wrapped call before any compiler runs."""

from __future__ import annotations

import os
import time

from sasswrap import counters, files
from sasswrap.cache.store import Store
from sasswrap.compilers import locate
from sasswrap.compilers.invocation import Invocation
from sasswrap.config import find, settings
from sasswrap.config.document import Document
from sasswrap.environment import switch
from sasswrap.errors import Error
from sasswrap.watch import report


def find_leniently(named_config: str | None, invocation: Invocation) -> tuple[Document | None, dict[str, str], bool]:
    """The config, its tools, and whether it is broken. For a call that runs no pass, and need not fail for that."""
    try:
        document = find.find(named_config, next(iter(invocation.sources), None))
        return document, settings.tools(document), False
    except Error:
        return None, {}, True


class Call:
    """`tool` is for a compiler that has run already, and so need not be found."""

    def __init__(
        self, name: str, invocation: Invocation, launched: str | None, named_config: str | None, tool: str = ""
    ) -> None:
        self.name, self.invocation, self.named_config = name, invocation, named_config
        self.launched = launched is not None and "SASSWRAP_CMAKE_BINARY_DIR" not in os.environ
        """It was called as `sasswrap nvcc ...` by a build system that may do so for compiles and not for links."""
        self.started = time.time() - time.process_time()
        self.disabled = switch("SASSWRAP_DISABLE")
        self.configs: dict[str | None, Document | None] = {}
        """The config of each source, and under None that of the device link."""
        self.configs_tried: list[str] = []
        self.tools_tried: list[str] = []
        subjects: list[str | None] = [*dict.fromkeys(invocation.device_sources + invocation.sources)]
        for source in subjects + [None] * (invocation.links or not subjects):
            if source is None and subjects and self.configs[subjects[0]]:
                self.configs[None] = self.configs[subjects[0]]
            else:
                self.configs[source] = None if self.disabled else find.find(named_config, source, self.configs_tried)
        for source in () if self.disabled or self.is_host_compile else invocation.sources:
            find.require(self.configs[source], source)
        self.config = next(filter(None, self.configs.values()), None)
        """The one that names the tools and the cache."""
        tools = find_leniently(named_config, invocation)[1] if self.disabled else settings.tools(self.config)
        self.tool = tool or locate.find(name, launched, tools.get(name), self.tools_tried)
        self.store = Store(settings.CacheSettings(self.config))
        self.before = {path: files.signature_of(path) for path in invocation.outputs}

    @property
    def is_host_compile(self) -> bool:
        return self.invocation.is_host_compile and not self.invocation.device_sources

    def config_of(self, source: str | None) -> Document | None:
        """A script in the compiler's place can compile a file that the command line does not name as a source."""
        return self.configs.get(source, self.config if source else None)

    def documents(self) -> list[Document]:
        return list({document.path: document for document in self.configs.values() if document}.values())

    def why_uncacheable(self) -> str | None:
        """Why the call cannot be kept as a whole."""
        invocation = self.invocation
        if self.disabled or switch("SASSWRAP_NO_CACHE"):
            return "disabled"
        if not report.is_available():
            return "no_watcher"
        if invocation.uncacheable and invocation.uncacheable not in counters.OF_SOME_ACTIONS:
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

    def subjects(self) -> list[str]:
        """The files under whose names its history is kept."""
        return self.invocation.sources or list(self.invocation.products)

    def has_written(self, path: str) -> bool:
        return os.path.isfile(path) and files.signature_of(path) != self.before.get(path)
