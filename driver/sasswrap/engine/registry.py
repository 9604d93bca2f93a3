"""Where passes come from: built in, installed as entry points, or plugins that a config names."""

from __future__ import annotations

import dataclasses
import importlib
import os
import signal
import sys
import traceback
import types
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from sasswrap import files
from sasswrap.config.schema import BLOCK_KEYS
from sasswrap.engine.modules import BUILT_IN_PACKAGE
from sasswrap.engine.options import options_of
from sasswrap.engine.passes import FunctionPass, ImagePass, ModulePass, Pass, kinds_of
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS

ENTRY_POINT_GROUP = "sasswrap.passes"


class Registry:
    """A plugin can take the name of a built-in pass, so that a new built-in one breaks no config."""

    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._built_in: dict[str, str] = importlib.import_module(BUILT_IN_PACKAGE).PASSES
        self._loaded: dict[str, type[Pass]] = {}
        self.plugin_files: list[str] = []
        self.sources: dict[str, str] = {}
        """The file that each loaded pass is from."""

    @cached_property
    def _installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points  # Slow, so only for a name that is not found otherwise.

        return {point.name: point.value for point in entry_points(group=ENTRY_POINT_GROUP)}

    def names(self) -> list[str]:
        return sorted({*self._built_in, *self._loaded, *self._installed})

    def get(self, name: str) -> type[Pass] | None:
        if name in self._loaded:
            return self._loaded[name]
        if not (target := self._built_in.get(name) or self._installed.get(name)):
            return None
        module, _, attribute = target.partition(":")
        with _blame(target, None if name in self._built_in else self._timeout):
            return _prepared(getattr(importlib.import_module(module), attribute))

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
        if path.endswith(".py"):
            with _blame(path, self._timeout):
                return _passes_in(path)
        from sasswrap.engine.native import plugin

        cls, libraries = plugin.load(path, self._timeout)
        self.plugin_files += libraries
        return [cls]


def describe_exception(error: BaseException) -> str:
    """One line for an exception from code that is not ours, with the place that raised it."""
    frames = traceback.extract_tb(error.__traceback__)
    place = f" (at {frames[-1].filename}:{frames[-1].lineno})" if frames[1:] else ""
    return " ".join(f"{type(error).__name__}: {error}{'' if isinstance(error, SyntaxError) else place}".split())


class _Hang(BaseException):
    pass


@contextmanager
def _blame(plugin: str, seconds: float | None) -> Iterator[None]:
    def give_up(*_: object) -> None:
        raise _Hang

    if seconds:
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    except _Hang:
        raise Error(f"cannot load the plugin {plugin}: it hangs. If it is only slow, raise plugin_timeout.") from None
    except (Exception, SystemExit) as error:
        raise Error(f"cannot load the plugin {plugin}: {describe_exception(error)}.") from error
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _passes_in(path: str) -> list[type[Pass]]:
    """Runs the source itself, because a .pyc is trusted by its time stamp alone and would litter the project."""
    module = types.ModuleType(f"sasswrap_plugin_{files.digest(os.fsencode(path))}")
    module.__file__ = path
    sys.modules[module.__name__] = module
    if os.path.dirname(path) not in sys.path:
        sys.path.append(os.path.dirname(path))
    sys.dont_write_bytecode = True
    exec(compile(files.read(path), path, "exec", dont_inherit=True), vars(module))
    classes = dict.fromkeys(item for item in vars(module).values() if isinstance(item, type))
    own = [cls for cls in classes if issubclass(cls, Pass) and cls.__module__ == module.__name__]
    return [_prepared(cls) for cls in own if "name" in vars(cls)]


def _prepared(cls: type) -> type[Pass]:
    if not issubclass(cls, (FunctionPass, ImagePass, ModulePass)):
        raise TypeError(f"{cls.__name__} is no FunctionPass, ModulePass or ImagePass")
    if not set(kinds_of(cls)) <= set(KINDS):
        raise TypeError(f"{cls.__name__} is for {cls.kind!r} images, and the kinds are {', '.join(KINDS)}")
    if "__dataclass_fields__" not in vars(cls):
        dataclasses.dataclass(frozen=True)(cls)
    if reserved := sorted(set(options_of(cls)) & set(BLOCK_KEYS)):
        raise TypeError(f"{cls.__name__} cannot have an option named {reserved[0]!r}: every block has that key")
    return cls
