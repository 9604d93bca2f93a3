"""What a watched program and its descendants depended on, less what is harmless."""

from __future__ import annotations

import os
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import filterfalse

from sasswrap.counters import Uncacheable
from sasswrap.watch import harmless, scripts
from sasswrap.watch.changes import Changes

_HALF_A_YEAR = (365 * 24 + 6) * 1800  # Python looks at two such times when it starts, to learn the time zone.
_OUT_OF_SIGHT = ("open", "glob", "ftw", "nftw")


@dataclass
class Process:
    """One program, and the copies that it forked of itself."""

    program: str = ""
    args: list[str] = field(default_factory=list)
    started: int = 0
    """This and `last_seen` are places among the events."""
    last_seen: int = 0
    events: dict[str, dict[str, str]] = field(default_factory=lambda: defaultdict(dict))
    """For each kind, the subjects with their details."""

    @property
    def name(self) -> str:
        return os.path.basename(self.program)

    @property
    def folder(self) -> str:
        """Where it started. That is "." for the action's own folder."""
        return next(iter(self.events["G"]), ".")

    @property
    def env(self) -> dict[str, str]:
        entries = next(iter(self.events["G"].values()), "").split("\1")[:-1]
        return {name: value for name, _, value in (entry.partition("=") for entry in entries)}

    @property
    def limits(self) -> dict[str, str]:
        """Its umask, with its limits on resources."""
        return self.events["O"]

    @property
    def is_interpreter(self) -> bool:
        """It has the name of one, or another file was asked for than the one that runs."""
        asked_for = next(iter(self.events["Y"].values()), "")
        is_script = asked_for != self.events["R"].get(self.program, asked_for)
        return is_script or bool(re.fullmatch(harmless.INTERPRETERS, self.name))


class Trace:
    """Paths are as the programs spelled them. `outputs` are those of the whole call, which no result depends on."""

    def __init__(
        self, events: list[tuple[str, str, str]], scratch: str, env: Mapping[str, str], outputs: Collection[str] = ()
    ) -> None:
        self._scratch, self._env, self._outputs = scratch, env, outputs
        self.changes = Changes(scratch)
        self.contents: dict[str, str] = {}
        """The files whose contents count, each with the signature that it had."""
        self.scratch_reads: set[str] = set()
        """The temporary files that were read. Nothing else under `scratch` counts."""
        self.dated: set[str] = set()
        """The files whose time counts too, because a program took their status and did not read them."""
        self.types: dict[str, str] = {}
        self.absent: set[str] = set()
        self.guessed: set[str] = set()
        """A loader or an importer may have looked for these, out of sight."""
        self.listings: dict[str, str] = {}
        self.links: dict[str, str] = {}
        self.real_paths: dict[str, str] = {}
        self.variables: set[str] = set()
        """A name that ends in a star stands for the list of the names that start so."""
        self.asked_for_host = False
        self.refusal: Uncacheable | None = None
        """Why what was seen may not be all that the result depends on."""
        self.processes = self._sort(events)
        for process in self.processes:
            self._take_files(process)
            self._take_surroundings(process)
        if len({umask for process in self.processes for umask in process.limits}) > 1:
            self._refuse("side_outputs", "umask")  # A restored file gets the caller's.

    def is_from_the_start(self) -> bool:
        """Whether the program that sasswrap started is the first that reported."""
        announced = {detail[1:] for process in self.processes[:1] for detail in process.events["X"].values()}
        return any(
            detail[1:] in announced for process in self.processes[1:2] for detail in process.events["Y"].values()
        )

    def forget(self, path: str) -> None:
        for seen in (self.contents, self.types, self.links, self.real_paths):
            seen.pop(path, None)
        self.absent.discard(path)
        self.dated.discard(path)

    def _refuse(self, reason: str, cause: str) -> None:
        self.refusal = self.refusal or Uncacheable(reason, cause)

    def _sort(self, events: list[tuple[str, str, str]]) -> list[Process]:
        processes: dict[str, Process] = defaultdict(Process)
        unanswered: Counter[str] = Counter()
        programs, changes = dict[str, str](), self.changes
        for place, (head, subject, detail) in enumerate(events):
            kind, process = head[0], processes[head[1:]]
            process.last_seen = process.last_seen if kind == "B" else place
            if kind == "P":
                process.program, process.args, process.started = subject, detail.split("\1")[:-1], place
            elif kind == "E" and (not subject or detail in _OUT_OF_SIGHT):
                if not subject.startswith(self._scratch):
                    self._refuse("unwatched", f"{process.name} ({detail} {subject}".rstrip() + ")")
            elif kind in "RWM" and harmless.is_descriptor(subject):
                self._refuse("special_file", subject)
            elif kind in "WMFNUCEw":
                changes.note(kind, subject, detail)
            elif kind in "GO" or not changes.is_own(subject):
                if process.events[kind].setdefault(subject, detail) != detail and kind == "R" and detail[0] in "fx":
                    self._refuse("input_changed", subject)
                if kind == "R":
                    changes.note_read(subject)
            if kind in "XxY":
                unanswered[detail[1:]] += 1 if kind == "X" else -1
                programs[detail[1:]] = subject
        for signature in filter(unanswered.get, unanswered):
            self._refuse("unwatched", programs[signature])
        return list(processes.values())

    def _lasting(self, process: Process, kinds: str) -> dict[str, str]:
        """A compiler looks at its output before it writes it, to no effect. A script may decide by what it finds."""
        is_harmless, is_own = harmless.test_for("path", process.name), self.changes.is_own
        keeps_own = kinds == "RY" or process.is_interpreter
        return {
            path: detail
            for kind in kinds
            for path, detail in process.events[kind].items()
            if not (path.startswith(self._scratch) or is_harmless(path))
            and (keeps_own or not (is_own(path) or path in self._outputs))
        }

    def _take_files(self, process: Process) -> None:
        self.scratch_reads.update(path for path in process.events["R"] if path.startswith(self._scratch))
        is_harmless = harmless.test_for("library", "")
        libraries = {name: detail for name, detail in process.events["B"].items() if not is_harmless(name)}
        read, statuses = self._lasting(process, "RY"), self._lasting(process, "S")
        for path, detail in (*read.items(), *statuses.items(), *filter(all, libraries.items())):
            if detail[0] in "fx" and not harmless.is_no_file(path):
                if self.contents.setdefault(path, detail[1:]) != detail[1:]:
                    self._refuse("input_changed", path)
            elif path in read:
                self._refuse("this_machine" if path == "/proc/cpuinfo" else "special_file", path)
        only_statted = {path: detail[0] for path, detail in statuses.items() if path not in read}
        self.types |= only_statted | {path: detail[0] for path, detail in self._lasting(process, "TY").items()}
        if not harmless.test_for("file time", process.name)(""):
            self.dated.update(path for path, kind in only_statted.items() if kind == "f" and path in self.contents)
        self.absent.update(self._lasting(process, "A"))
        self.links |= self._lasting(process, "K")
        self.real_paths |= self._lasting(process, "Z")
        for path, detail in self._lasting(process, "Y").items():  # A program finds its toolkit by its own real path.
            if detail == process.events["R"].get(process.program):
                self.real_paths[path] = process.program
        self._take_listings(process, list(read))
        self._guess_library_searches(process, libraries)

    def _take_listings(self, process: Process, read: list[str]) -> None:
        listed = self._lasting(process, "L")
        if listed and process.name.startswith("python") and (names := scripts.imported_names(read)) is not None:
            self.guessed.update(f"{folder}/{name}" for folder in listed for name in names)
        else:
            self.listings |= {path: detail[1:] for path, detail in listed.items() if detail[0] == "d"}

    def _guess_library_searches(self, process: Process, libraries: dict[str, str]) -> None:
        named, home = self._env.get("LD_LIBRARY_PATH", ""), os.path.dirname(process.program)
        folders = [folder or "." for folder in named.split(":") if named]
        for name, detail in libraries.items():
            if "/" in name and not detail:
                self.guessed.update([name] * (not name.startswith(self._scratch)))
            else:
                beside = [] if detail else [home, f"{home}/../lib"]
                self.guessed.update(f"{folder}/{os.path.basename(name)}" for folder in folders + beside)

    def _take_surroundings(self, process: Process) -> None:
        seen, name = process.events, process.name
        self.variables.update(filterfalse(harmless.test_for("variable", name), seen["V"]))
        self.asked_for_host |= bool(seen["H"]) and not harmless.test_for("host name", name)("")
        if process.is_interpreter:
            read = [path for path, detail in seen["R"].items() if detail[0] in "fx"]
            starts = tuple(scripts.prefixes(read))
            named = scripts.variables(read, process.args) | {f"{start}*" for start in starts}
            named.update(variable for variable in self._env if variable.startswith(starts))
            self.variables.update(filterfalse(harmless.test_for("script variable", name), named))
            self.variables.update(f"BASH_FUNC_{word}%%" for word in named if name == "bash")  # As from `export -f`.
            self.asked_for_host |= "HOSTNAME" in named and name == "bash"
            if name in ("bash", "zsh") and named & scripts.CHANGING:
                self._refuse("time_macro", " ".join(process.args[:2]))
        if not harmless.test_for("date", name)(""):
            self._take_dates(process)
        with suppress(OSError), open(process.program, "rb") as program:
            if b"\4\0\0\0Go\0\0" in program.read(8192):  # Go makes its own system calls.
                self._refuse("unwatched", process.program)

    def _take_dates(self, process: Process) -> None:
        for time in process.events["D"]:
            if time == self._env.get("SOURCE_DATE_EPOCH"):  # It may also be a file's time, for __TIMESTAMP__.
                times = {path: int(signature.split(":")[2]) // 10**9 for path, signature in self.contents.items()}
                self.dated.update(path for path in process.events["R"] if str(times.get(path)) == time)
            elif int(time or 1) % _HALF_A_YEAR or not process.is_interpreter:
                self._refuse("time_macro", process.name)
