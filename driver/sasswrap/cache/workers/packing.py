"""Finds out, on this machine, what a command will need on a worker. A server is never asked what to send it."""

from __future__ import annotations

import os
import re
import struct
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from sasswrap import files, programs
from sasswrap.cache import key, unseen
from sasswrap.cache.store import Store
from sasswrap.cache.workers.mirror import Mirror
from sasswrap.counters import StaysLocal, Uncacheable
from sasswrap.graph.actions import REHEARSAL_OUTPUT, Command, Portable
from sasswrap.graph.child import Child, environment_of
from sasswrap.graph.model import Question
from sasswrap.watch import report
from sasswrap.watch.trace import Trace

SANDBOX = os.path.join(os.path.dirname(report.LIBRARY), "sasswrap-sandbox.so")
Events = list[tuple[str, str, str]]
_READ, _LOOKED_AT = "RYBX", "STAKZWx"
_ALWAYS_SENT = ("PATH", "PWD", "TMPDIR", "LD_LIBRARY_PATH", "LD_PRELOAD")
_LOADER_CACHE = "/etc/ld.so.cache"
_PT_INTERP = 3
# libc.so.6 => /lib/x86_64-linux-gnu/libc.so.6 (0x00007f3a1c400000)
# /lib64/ld-linux-x86-64.so.2 (0x00007f3a1c6e1000)
_LISTED_LIBRARY = re.compile(r"^\t(?:(.*?) => )?(.*/.*) \(0x\w+\)$", re.MULTILINE)


@dataclass(frozen=True)
class Parcel:
    """A command with all that travels with it."""

    command: Command
    program: str
    env: dict[str, str]
    mirror: Mirror
    runtime: dict[str, str]
    """The sandbox program, the watcher and their libraries, by their names on the worker."""


def pack(command: Command, portable: Portable, store: Store, scratch: str) -> Parcel:
    """Raises `StaysLocal`."""
    env, mirror = environment_of(command), Mirror()
    program = programs.find(command.argv[0], env.get("PATH", "")) or ""
    if not os.path.isfile(SANDBOX) or "LD_AUDIT" in env:
        raise StaysLocal("unwatched", "LD_AUDIT" if "LD_AUDIT" in env else SANDBOX)
    if command.argv[0] == "/bin/sh":
        raise StaysLocal("script", "the shell")
    libraries = _libraries(program, command.env)
    read, asked = Lessons(store, program).recall()
    names = {*_ALWAYS_SENT, *key.message_variables(), *dict(command.env), *asked, *_named_by_preloads(env, libraries)}
    for path in (program, _loader_of(program), _LOADER_CACHE, *libraries.values(), *command.inputs, *portable.files):
        mirror.add(path, with_contents=path not in command.outputs)
    for path in read:
        mirror.add(path, with_contents=True)
    for path in (scratch, env.get("PWD", ""), *map(os.path.dirname, command.outputs)):
        mirror.add(path)
    for argv in portable.rehearsals:
        names.update(_take(_rehearse(command, argv, scratch), mirror))
    for path in command.outputs:  # An older output is no input.
        mirror.files.pop(mirror.resolve(path), None)
    sent = {name: env[name] for name in sorted(names & env.keys()) if not name.startswith("SASSWRAP_")}
    return Parcel(command, program, sent, mirror, _runtime())


def _named_by_preloads(env: dict[str, str], libraries: dict[str, str]) -> list[str]:
    """The user's preloaded libraries travel too, and no rehearsal shows which variables they will ask for."""
    preloaded = filter(None, map(libraries.get, re.split("[: ]", env.get("LD_PRELOAD", ""))))
    return [name for data in map(files.read, preloaded) for name in env if b"%b\0" % os.fsencode(name) in data]


def _rehearse(command: Command, argv: tuple[str, ...], scratch: str) -> Events:
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        words = tuple(os.path.join(folder, "output") if word == REHEARSAL_OUTPUT else word for word in argv)
        (child := Child(Question(argv=words, env=command.env))).finish()
    events = child.report.events() if child.report else []
    if not (trace := child.trace(scratch)):
        raise StaysLocal("unwatched", command.name)
    if child.status:
        raise StaysLocal("failed", command.name)
    refuse_what_cannot_travel(trace)
    return events


def refuse_what_cannot_travel(trace: Trace) -> None:
    """Raises `StaysLocal` if the programs depended on more than files and variables."""
    if scripts := [process.program for process in trace.processes if process.program and process.is_interpreter]:
        raise StaysLocal("script", scripts[0])
    try:
        unseen.refuse_native_targets(trace)
        if trace.refusal:
            raise trace.refusal
    except Uncacheable as refusal:
        is_of_here = refusal.reason in ("this_machine", "time_macro")
        raise StaysLocal("this_machine" if is_of_here else "unwatched", refusal.cause) from None
    if trace.asked_for_host:
        raise StaysLocal("this_machine", "its name")
    if trace.dated:
        raise StaysLocal("file_time", min(trace.dated))


def _take(events: Events, mirror: Mirror) -> set[str]:
    """Put all that a rehearsal touched in the mirror, and return the variables that it asked for."""
    for kind, subject in dict.fromkeys((head[0], subject) for head, subject, _ in events):
        if kind == "L":
            mirror.add_listing(subject)
        elif kind in _READ + _LOOKED_AT:
            mirror.add(subject, with_contents=kind in _READ + "S")
    return {subject for head, subject, _ in events if head[0] == "V"}


def _loader_of(program: str) -> str:
    """Raises `StaysLocal` for what is no dynamically linked program."""
    with suppress(OSError, struct.error), open(program, "rb") as file:
        head = file.read(1 << 16)
        start, size, count = struct.unpack_from("=32xQ14xHH", head) if head[:5] == b"\x7fELF\2" else (0, 1, 0)
        for position in range(start, start + size * count, size):
            kind, offset, length = struct.unpack_from("=I4xQ16xQ", head, position)
            if kind == _PT_INTERP:
                return os.fsdecode(os.pread(file.fileno(), length - 1, offset))
    raise StaysLocal("script", program)


@cache
def _libraries(program: str, env: tuple[tuple[str, str], ...]) -> dict[str, str]:
    """From the name by which the loader is asked for each to its path. Those of the watcher are among them."""
    (child := Child(Question(argv=(_loader_of(program), "--list", os.path.realpath(program)), env=env))).finish()
    child.trace("\0")
    return {name or path: path for name, path in _LISTED_LIBRARY.findall(os.fsdecode(child.said(1)))}


def _runtime() -> dict[str, str]:
    libraries = _libraries(SANDBOX, (("LD_PRELOAD", ""),))
    own = {"loader": _loader_of(SANDBOX), "sandbox": SANDBOX, os.path.basename(report.LIBRARY): report.LIBRARY}
    return own | {name: path for name, path in libraries.items() if "/" not in name}


class Lessons:
    """What a program needed beyond its inputs, when it last ran here because a worker had lacked something."""

    def __init__(self, store: Store, program: str) -> None:
        # The files may be one project's, and must not go to another project's cluster.
        cluster = store.settings.remote_shown
        self._store, self._key = store, key.of("needs", program, files.signature_of(program), cluster)

    def recall(self) -> tuple[list[str], list[str]]:
        """The files and the variables."""
        read, asked = (os.fsdecode(part).split("\0") for part in self._store.get(self._key) or (b"", b""))
        return read, asked

    def learn(self, read: Iterable[str], asked: Iterable[str]) -> None:
        with suppress(OSError):
            self._store.put(self._key, [os.fsencode("\0".join(sorted(names))) for names in (read, asked)])
