"""Where passes come from: built in, installed as entry points, or plugins that a config names."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, ClassVar

from sasswrap.engine import loading
from sasswrap.engine.loading import Description
from sasswrap.engine.own_code import BUILT_IN_PACKAGE
from sasswrap.engine.passes import Pass, PluginRaised
from sasswrap.engine.plugin_host import Died, PluginHost
from sasswrap.errors import Error


class HostedPass(Pass):
    """Stands for a plugin's pass, whose code runs in the plugin host alone."""

    host: ClassVar[PluginHost]
    class_handle: ClassVar[int]
    is_choosy: bool
    """It has a `wants` of its own."""

    def __init__(self, /, **arguments: object) -> None:
        self.handle: int = self.host.call("make", self.class_handle, arguments)

    def _invoke(self, method: str, *args: object) -> Any:
        given, members = self.host.call("invoke", self.handle, method, *args)
        vars(self).update(members)
        return given

    def check(self, folder: str) -> None:
        self._invoke("check", folder)

    def check_apply(self) -> None:
        self._invoke("check_apply")

    def reads(self, folder: str) -> Sequence[str]:
        self._programs: list[str] = self._invoke("programs")
        return list(self._invoke("reads", folder))

    def programs(self) -> Sequence[str]:
        return self._programs


class Registry:
    """A plugin can take the name of a built-in pass, so that a new built-in one breaks no config."""

    def __init__(self, timeout: float) -> None:
        self.host = PluginHost(timeout)
        self._built_in: dict[str, str] = importlib.import_module(BUILT_IN_PACKAGE).PASSES
        self._loaded: dict[str, type[Pass]] = {}
        self.plugin_files: list[str] = []
        self.sources: dict[str, str] = {}
        """The file or the module that each pass is from, if it is not built in."""

    @cached_property
    def _installed(self) -> dict[str, str]:
        """Looking is slow, so it is done only for a name that is not found otherwise."""
        with _blame("folder of installed packages"):
            return dict(self.host.call("installed"))

    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._loaded, *self._installed})

    def get(self, name: str) -> type[Pass] | None:
        if name in self._loaded:
            return self._loaded[name]
        if target := self._built_in.get(name):
            module, _, attribute = target.partition(":")
            return loading.prepared(getattr(importlib.import_module(module), attribute))
        if target := self._installed.get(name):
            with _blame(target):
                self._loaded[name] = self._stand_in(self.host.call("load_installed", target))
            self.sources[name] = target.partition(":")[0]
        return self._loaded.get(name)

    def _stand_in(self, description: Description) -> type[Pass]:
        members = {"host": self.host, "class_handle": description.handle, "described_options": description.options}
        return type("HostedPass", (HostedPass, description.base), description.members | members)

    def load(self, path: str) -> None:
        """Take the passes from a Python file or a shared library, or from every one in a folder."""
        if os.path.isdir(path):
            for name in sorted(os.listdir(path)):
                if name.endswith((".py", ".so")) and not name.startswith("."):
                    self.load(os.path.join(path, name))
        elif not os.path.exists(path):
            raise Error(f"the plugin {path} does not exist. Build it first, or correct the path.")
        elif not path.endswith(".py") and ".so" not in os.path.basename(path):
            raise Error(f"the plugin {path} is neither a Python file (.py) nor a shared library (.so).")
        elif os.path.realpath(path) not in map(os.path.realpath, self.plugin_files):
            self.plugin_files.append(path)
            for cls in self._passes_of(path):
                if cls.name in self._loaded:
                    raise Error(
                        f"the pass name {cls.name!r} in {path} is taken by {self.sources[cls.name]}. Remove one."
                    )
                self._loaded[cls.name], self.sources[cls.name] = cls, path

    def _passes_of(self, path: str) -> Sequence[type[Pass]]:
        with _blame(path):
            descriptions, libraries = self.host.call("load", path)
        self.plugin_files += libraries
        return list(map(self._stand_in, descriptions))


@contextmanager
def _blame(plugin: str) -> Iterator[None]:
    try:
        yield
    except (Died, PluginRaised) as cause:
        raise Error(f"cannot load the plugin {plugin}: {cause}.") from None
