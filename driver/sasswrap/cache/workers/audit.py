"""Decides whether a worker did what this machine would have. A tool that misses a file may still exit with 0."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from typing import NamedTuple

from sasswrap import files
from sasswrap.cache.workers.packing import Events, Parcel, refuse_what_cannot_travel
from sasswrap.containers import integrity
from sasswrap.counters import StaysLocal
from sasswrap.graph.child import environment_of
from sasswrap.watch import harmless, report
from sasswrap.watch.trace import Trace

TOO_LONG = "a step took over `remote_execute_timeout`"
_WITH_STATUS = "XxYBRSTL"
_SET_FOR_THE_WATCHER = report.watched({}, "", "").keys()


class Returned(NamedTuple):
    """None of it is to be trusted, but for the paths of the outputs."""

    events: Events
    stdout: bytes
    stderr: bytes
    outputs: dict[str, bytes]


def audit(parcel: Parcel, returned: Returned, scratch: str, call_outputs: Collection[str]) -> Trace:
    """The trace that the command would have left here. Raises `StaysLocal`."""
    events = list(_as_if_here(parcel, [("X0", parcel.program, "x"), *returned.events], scratch))
    trace = Trace(events, scratch, environment_of(parcel.command), call_outputs)
    refuse_what_cannot_travel(trace)
    for process in trace.processes:
        # A worker's copy of a file has another time. A program takes its own status only to learn where it lies.
        own = process.events["R"].get(process.program)
        statted = [path for path, detail in process.events["S"].items() if path in trace.contents and detail != own]
        if statted and not harmless.test_for("file time", process.name)(""):
            raise StaysLocal("file_time", statted[0])
    if cut := [*trace.changes.cut, *(path for path, data in returned.outputs.items() if integrity.is_cut_short(data))]:
        raise StaysLocal("worker_failed", f"{os.path.basename(cut[0])} is cut short")
    if side_effect := trace.changes.side_effect:
        raise StaysLocal("side_outputs", side_effect.cause)
    if others := set(trace.changes.written) ^ set(map(os.path.abspath, returned.outputs)):
        raise StaysLocal("side_outputs", min(others))
    if returned.stdout and (returned.stderr or os.isatty(1)):
        raise StaysLocal("messages", "it wrote to stdout")
    return trace


def _as_if_here(parcel: Parcel, events: Events, scratch: str) -> Iterator[tuple[str, str, str]]:
    """The events with the signatures that the files have here. Raises `StaysLocal` for the first that differs."""
    own, env = set(map(os.path.abspath, parcel.command.outputs)), environment_of(parcel.command)
    is_harmless_library, is_harmless_variable = harmless.test_for("library", ""), harmless.test_for("variable", "gcc")
    for head, subject, detail in events:
        kind = head[0]
        if (kind, subject) == ("L", scratch):  # ptxas looks there for its own temporary files, to remove them.
            continue
        if kind in "WFN":
            own.add(os.path.abspath(detail if kind == "N" else subject))
        elif kind == "w":  # It has the signature of the worker's copy of an output.
            continue
        elif kind == "V":
            is_same = parcel.env.get(subject) == env.get(subject)
            if not (is_same or subject in _SET_FOR_THE_WATCHER or is_harmless_variable(subject)):
                raise StaysLocal("differs", f"${subject}")
        elif kind == "B" and is_harmless_library(subject):
            continue
        elif kind in _WITH_STATUS + "AKZP" and not harmless.is_path(subject) and os.path.abspath(subject) not in own:
            if (here := _detail_here(parcel, kind, subject, detail)) is None:
                raise StaysLocal("differs", subject)
            detail = here
        yield head, subject, detail


def _detail_here(parcel: Parcel, kind: str, path: str, detail: str) -> str | None:
    """None if this machine would have answered otherwise."""
    mirror = parcel.mirror
    if kind == "A":
        return None if os.path.exists(path) else detail
    if kind == "K":
        target = os.readlink(path) if os.path.islink(path) else ""
        return detail if os.path.lexists(path) and detail == target else None
    if kind == "B" and not detail:  # It was given to dlopen, whose search cannot be seen.
        return detail if _finds_the_same_library(parcel, path) else None
    real = mirror.resolve(path)
    if kind in "ZP":
        return detail if real and real == (detail if kind == "Z" else path) else None
    if real in mirror.folders and detail[:1] == "d" and (kind != "L" or real in mirror.listed):
        return "d" + files.signature(mirror.folders[real])
    if real in mirror.files and (kind == "T" or real in mirror.with_contents):
        letter = "x" if mirror.files[real].st_mode & 0o111 else "f"
        return letter + files.signature(mirror.files[real]) if detail[:1] in ("f", "x") else None
    return None


def _finds_the_same_library(parcel: Parcel, name: str) -> bool:
    """A bare name may lead anywhere here, so it passes only if a library of that name has travelled."""
    mirror = parcel.mirror
    if "/" in name:
        return mirror.resolve(name) in mirror.with_contents or not os.path.exists(name)
    namesakes = (path for path in (*mirror.files, *mirror.links) if os.path.basename(path) == name)
    return any(mirror.resolve(path) in mirror.with_contents for path in namesakes)
