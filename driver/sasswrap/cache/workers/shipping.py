"""Sends a parcel to the cluster as an action, and fetches what the worker made. It blocks.

The input root is the mirror. The action's program is `native/sandbox.c`, which follows the plan that is written here.
"""

from __future__ import annotations

import fcntl
import math
import os
import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from typing import Any

from sasswrap import files
from sasswrap.cache import key
from sasswrap.cache.disk import BIG
from sasswrap.cache.remote.channel import Blobs, Channel, Digest, Failed, digest_of
from sasswrap.cache.remote.messages import proto
from sasswrap.cache.remote.server import MAX_BYTES, RETRIES, Refused
from sasswrap.cache.store import Store
from sasswrap.cache.workers.audit import TOO_LONG, Returned
from sasswrap.cache.workers.packing import Parcel
from sasswrap.counters import StaysLocal
from sasswrap.watch import report

_OURS = ".sasswrap"
_COVERED = ("/tmp/", "/dev/", "/var/tmp/", "/run/")  # A worker's sandbox may mount its own over these.
_OWN_OUTPUTS = ("events", "stdout", "stderr")
_EXITS = {
    3: ("failed", ""),
    4: ("worker_failed", "its disk is full"),
    5: ("messages", "the worker has no terminal"),
    125: ("worker_failed", "it cannot make the input root its root"),
}
_PASSING = ("UNAVAILABLE", "FAILED_PRECONDITION", "NOT_FOUND", "ABORTED")
_OF_ONE_ACTION = (
    "INVALID_ARGUMENT",
    "FAILED_PRECONDITION",
    "NOT_FOUND",
    "ABORTED",
    "INTERNAL",
    "OUT_OF_RANGE",
    "DATA_LOSS",
)
_SETTLED_SECONDS = 2


class _InputRoot:
    def __init__(self, store: Store) -> None:
        self._store, self.blobs = store, Blobs()
        self.paths: dict[Digest, str] = {}
        self._files: dict[str, list[Any]] = defaultdict(list)
        self._folders: dict[str, set[str]] = defaultdict(set)

    def add(self, place: str, digest: Digest, is_executable: bool = False) -> None:
        folder, name = os.path.split(place)
        self._files[folder].append(proto.FileNode(name=name, digest=digest.message, is_executable=is_executable))
        while folder:
            folder, name = os.path.split(folder)
            self._folders[folder].add(name)

    def blob_of(self, path: str, status: os.stat_result) -> Digest:
        """The digest of a big file is kept in the local store."""
        is_kept = status.st_size > BIG and time.time() - status.st_ctime > _SETTLED_SECONDS
        name = key.of("sha256", path, files.signature(status))
        if is_kept and (known := self._store.get(name)):
            self._store.touch(name)
            digest = Digest(known[0].decode(), status.st_size)
        else:
            digest = digest_of(files.load(path))
            if files.signature_of(path) != files.signature(status):
                raise StaysLocal("differs", path)
            if is_kept:
                with suppress(OSError):
                    self._store.put(name, [digest.hash.encode()])
        self.blobs[digest], self.paths[digest] = partial(files.load, path), path
        return digest

    def directory(self, folder: str = "") -> Any:
        inside = sorted(self._folders[folder])
        nodes = [proto.DirectoryNode(name=name, digest=self.directory(os.path.join(folder, name))) for name in inside]
        own = sorted(self._files[folder], key=lambda node: node.name)
        return self.blobs.add_message(proto.Directory(files=own, directories=nodes))


def _lay_out(parcel: Parcel, store: Store) -> _InputRoot:
    root, mirror, command = _InputRoot(store), parcel.mirror, parcel.command
    plan = [("folder", path, "") for path in mirror.folders] + [("link", *link) for link in mirror.links.items()]
    for number, (path, status) in enumerate(mirror.files.items()):
        place = path[1:]
        if path.startswith(_COVERED) or not path.isprintable():  # The protocol has names in UTF-8 alone.
            plan.append(("file", path, "/" + (place := f"{_OURS}/in/{number}")))
        digest = root.blob_of(path, status) if path in mirror.with_contents else root.blobs.add(b"")
        root.add(place, digest, bool(status.st_mode & 0o111))
    for name, path in parcel.runtime.items():
        root.add(f"{_OURS}/{name}", root.blob_of(path, os.stat(path)), is_executable=True)
    env = report.watched(parcel.env, f"/{_OURS}/{os.path.basename(report.LIBRARY)}", f"/{_OURS}/report")
    # The loader takes this for $ORIGIN where there is no /proc.
    env["LD_ORIGIN_PATH"] = os.path.dirname(mirror.resolve(parcel.program))
    plan += [("variable", f"{name}={value}", "") for name, value in env.items()]
    plan += [("argument", word, "") for word in command.argv]
    plan += [("terminal", "", "")] * os.isatty(2) + [("run", parcel.program, mirror.cwd)]
    plan += [("output", path, f"/{_OURS}/out/{number}") for number, path in enumerate(command.outputs)]
    root.add(f"{_OURS}/plan", root.blobs.add(b"".join(os.fsencode(field) + b"\0" for step in plan for field in step)))
    return root


def ship(parcel: Parcel, channel: Channel, store: Store) -> Returned:
    """Raises `StaysLocal` for a fault of this action, and anything else for one of the cluster."""
    if not channel.capabilities.execution_capabilities.exec_enabled:
        raise Refused("it has no workers")
    try:
        return _ship(parcel, channel, store)
    except OSError as error:
        raise StaysLocal("differs", error.filename or "") from None
    except Failed as failure:
        if failure.status not in _OF_ONE_ACTION:
            raise
        raise StaysLocal("worker_failed", str(failure)) from None


def _ship(parcel: Parcel, channel: Channel, store: Store) -> Returned:
    root, settings = _lay_out(parcel, store), store.settings
    places = [f"{_OURS}/out/{name}" for name in (*_OWN_OUTPUTS, *range(len(parcel.command.outputs)))]
    properties = [proto.Property(name=name, value=value) for name, value in sorted(settings.remote_platform.items())]
    platform = proto.Platform(properties=properties)
    command = proto.Command(
        arguments=[f"{_OURS}/loader", "--library-path", _OURS, f"{_OURS}/sandbox", parcel.command.name],
        output_files=sorted(places),  # A server that knows `output_paths` goes by that.
        output_paths=sorted(places),
        platform=platform,
    )
    action = proto.Action(
        command_digest=root.blobs.add_message(command),
        input_root_digest=root.directory(),
        timeout=proto.Duration(seconds=math.ceil(settings.remote_execute_timeout)),
        do_not_cache=True,  # A result is kept once it has been checked, and then as any other.
        platform=platform,
    )
    result = _execute(channel, root, root.blobs.add_message(action))
    if result.exit_code:
        raise StaysLocal(*_EXITS.get(result.exit_code, ("worker_failed", f"exit status {result.exit_code}")))
    made = {output.path: output for output in result.output_files if output.path in places}
    if any(output.digest.size_bytes > MAX_BYTES for output in made.values()):
        raise StaysLocal("worker_failed", "an output is too large")
    contents = dict(zip(made, channel.download(list(made.values())), strict=True))
    events, stdout, stderr, *outputs = map(contents.get, places)
    if None in contents.values() or events is None or stdout is None or stderr is None:
        raise StaysLocal("worker_failed", "an output was lost or damaged")
    written = {path: data for path, data in zip(parcel.command.outputs, outputs, strict=True) if data is not None}
    return Returned(report.parse(events), stdout, stderr, written)


def _execute(channel: Channel, root: _InputRoot, action: Any, retries: int = RETRIES) -> Any:
    """An input may be evicted before a worker gets to it, and a server that has restarted has lost its actions."""
    try:
        _upload(channel, root)
        response = channel.execute(action)
    except Failed as failure:
        if not (retries and failure.status in _PASSING):
            raise
        return _execute(channel, root, action, retries - 1)
    if not response.status.code:
        return response.result
    if (refusal := Failed(response.status.code)).status == "DEADLINE_EXCEEDED":
        raise Refused(TOO_LONG)
    if refusal.status not in _PASSING or not retries:
        raise StaysLocal("worker_failed", str(refusal))
    return _execute(channel, root, action, retries - 1)


def _upload(channel: Channel, root: _InputRoot) -> None:
    """All the compiles of a build miss a tool at the same moment. A lock on its file has one of them send it."""
    missing = channel.missing(root.blobs)
    shared = [digest for digest in missing if digest.size_bytes > BIG and digest in root.paths]
    try:
        for digest in shared:
            with open(root.paths[digest], "rb") as file:
                with suppress(OSError):
                    fcntl.flock(file, fcntl.LOCK_EX)
                channel.upload(channel.missing([digest]), root.blobs)
        channel.upload([digest for digest in missing if digest not in shared], root.blobs)
    except Failed as failure:
        if failure.status == "INTERNAL":  # A full buildbox says this, and would say it to every step.
            raise Refused(f"it took no upload, with {failure}") from None
        raise
