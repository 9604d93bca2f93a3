"""What runs in the process that `plugin_host` starts. Each public method of `Server` is a request."""

from __future__ import annotations

import ctypes
import importlib
import os
import pickle
import resource
import signal
import sys
from collections.abc import Callable
from functools import partial
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import IO, Any

from sasswrap.containers.image import Image, Place
from sasswrap.engine import loading, own_code
from sasswrap.engine.edit import Edit, Verdicts
from sasswrap.engine.loading import Description
from sasswrap.engine.passes import OptionError, Pass, PluginRaised, describe_exception
from sasswrap.engine.plugin_host import build_path, installed_folders
from sasswrap.engine.stage import Stage
from sasswrap.errors import Error
from sasswrap.ir.kinds import KINDS

_PR_SET_PDEATHSIG = 1
_ANSWERED = 77
_ENTRY_POINT_GROUP = "sasswrap.passes"
_libc = ctypes.CDLL(None)


class _WatchedEnvironment(type(os.environ)):  # type: ignore[misc]
    """Python keeps a copy of the environment, so the watcher would not see what is asked of it."""

    def __getitem__(self, name: str) -> Any:
        _libc.getenv(os.fsencode(name))
        return super().__getitem__(name)

    def __iter__(self) -> Any:
        _libc.getenv(b"*")
        return super().__iter__()


def _compile_users_modules_from_source() -> None:
    """A .pyc is trusted by a time stamp in whole seconds, and writing one would litter the project."""
    cached = SourceFileLoader.get_code
    trusted = (*installed_folders(), os.path.dirname(os.__file__) + "/", *(f"{f}/" for f in own_code.folders()))

    def get_code(self: SourceFileLoader, fullname: str) -> CodeType | None:
        if self.path.startswith(trusted):
            return cached(self, fullname)
        return self.source_to_code(self.get_data(self.path), self.path)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


class Server:
    def __init__(self, replies: IO[bytes]) -> None:
        self._replies = replies
        self._classes: list[type[Pass]] = []
        self._passes: list[Pass] = []
        self._known_modules = set(sys.modules)
        self._packages: list[str] = []

    def send(self, kind: str, value: object) -> None:
        data = pickle.dumps((kind, value))
        self._replies.write(len(data).to_bytes(8, "little") + data)
        self._replies.flush()

    def answer(self, work: Callable[[], object]) -> None:
        try:
            self.send("result", work())
        except (OptionError, Error) as error:
            self.send("raised", error)
        except BaseException as error:
            self.send("raised", PluginRaised(describe_exception(error)))

    def _describe(self, classes: list[type[Pass]]) -> list[Description]:
        start, self._classes = len(self._classes), self._classes + classes
        return [loading.describe(cls, handle) for handle, cls in enumerate(classes, start)]

    def load(self, path: str) -> tuple[list[Description], list[str]]:
        """The passes in a file, and the other libraries of the user's that it links to."""
        if path.endswith(".py"):
            return self._describe(loading.passes_in(path)), []
        from sasswrap.engine.native import plugin

        cls, libraries = plugin.load(path)
        return self._describe([cls]), libraries

    def installed(self) -> dict[str, str]:
        from importlib.metadata import entry_points

        return {point.name: point.value for point in entry_points(group=_ENTRY_POINT_GROUP)}

    def load_installed(self, target: str) -> Description:
        name, _, attribute = target.partition(":")
        cls = loading.prepared(getattr(importlib.import_module(name), attribute))
        top = sys.modules[name.partition(".")[0]]
        self._packages += filter(None, [top.__file__])
        for folder, _, names in (entry for root in getattr(top, "__path__", ()) for entry in os.walk(root)):
            self._packages += [os.path.join(folder, name) for name in names if name.endswith(".py")]
        return self._describe([cls])[0]

    def modules(self) -> tuple[list[str], list[str], list[str]]:
        """The files that plugins have imported, those of the installed passes' packages, and where imports look."""
        paths = (getattr(sys.modules[name], "__file__", None) for name in sys.modules.keys() - self._known_modules)
        return [path for path in paths if isinstance(path, str) and os.path.isfile(path)], self._packages, sys.path

    def make(self, handle: int, arguments: dict[str, object]) -> int:
        self._passes.append(self._classes[handle](**arguments))
        return len(self._passes) - 1

    def invoke(self, handle: int, method: str, *args: object) -> tuple[list[str], dict[str, Any]]:
        """What one of a pass's methods gave, and the pass's members after it."""
        given = getattr(self._passes[handle], method)(*args)
        names = list(map(os.fspath, given)) if method in ("reads", "programs") else []
        return names, loading.members_of(self._passes[handle])

    def wanted(self, handle: int, image: Image, indexes: list[int]) -> list[int]:
        functions, wanted = KINDS[image.kind].lift(image).functions, []
        for index in indexes:
            self.send("progress", functions[index].name)
            wanted += [index] * bool(self._passes[handle].wants(functions[index]))
        return wanted

    def edit(self, stage: Stage, handle: int | None, image: Image, place: Place, *rest: Any) -> tuple[bytes, Verdicts]:
        """With no `handle`, the stage has a built-in pass."""
        if handle is None:
            os.environ.__class__ = os.environb.__class__ = _WatchedEnvironment.__bases__[0]
        else:
            stage = Stage(stage.block, self._passes[handle], stage.source)
        edit = Edit(stage, image, place, KINDS[image.kind].lift(image), *rest)
        return edit.make(lambda subject: self.send("progress", subject)).lower(), edit.verdicts


def _answer_in_a_copy(server: Server, work: Callable[[], object]) -> None:
    """What a pass does to its process on one image is gone by the next."""
    if not (pid := os.fork()):
        try:
            _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
            server.answer(work)
        finally:
            os._exit(_ANSWERED)
    if (status := os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])) != _ANSWERED:
        server.send("died", status)


def serve() -> None:
    _libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL, 0, 0, 0)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core file would land in the user's build folder.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    importlib.import_module("sasswrap.api")
    _compile_users_modules_from_source()
    sys.dont_write_bytecode = True
    sys.path += build_path()
    os.environ.__class__ = os.environb.__class__ = _WatchedEnvironment
    with open(int(sys.argv[1]), "rb") as requests, open(int(sys.argv[2]), "wb") as replies:
        os.set_inheritable(replies.fileno(), False)
        del sys.argv[1:]
        (server := Server(replies)).send("result", None)
        while requests.peek(1):
            name, args = pickle.load(requests)
            answer = partial(_answer_in_a_copy, server) if name in ("edit", "wanted") else server.answer
            answer(partial(getattr(server, name), *args))
    os._exit(0)
