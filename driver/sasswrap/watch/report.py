"""The memory that watched processes write their events to. `native/report.h` has the kinds of event."""

from __future__ import annotations

import mmap
import os
import re
import struct
from collections.abc import Mapping
from functools import cache

from sasswrap import files

LIBRARY = os.path.join(os.path.dirname(os.path.dirname(os.path.abspath(__file__))), "native", "libsasswrap-watch.so")
_HEADER = struct.Struct("=QII4096s")  # The bytes used, the processes, whether a write failed, and the folder.
_SIZE = 256 << 20  # Only the pages that are written take memory.
_WRITTEN = re.compile(rb"\0(?:W\d+\0([^\0]+)|N\d+\0[^\0]+\0([^\0]+))")


def is_available() -> bool:
    return os.path.isfile(LIBRARY)


@cache
def _own_descriptors() -> str:
    """/proc may be that of another pid namespace than the one in which `getpid` counts."""
    return f"/proc/{os.readlink('/proc/self')}/fd"


@cache
def _preload() -> str:
    """The loader splits LD_PRELOAD at spaces and colons, and expands dollar signs."""
    if not set(LIBRARY) & set(" :$"):
        return LIBRARY
    return f"{_own_descriptors()}/{os.open(LIBRARY, os.O_RDONLY)}"


def watched(env: Mapping[str, str], library: str, report: str) -> dict[str, str]:
    """`env` with the watcher in front of the user's own preloaded libraries."""

    def extended(name: str, ours: str) -> str:
        return ":".join(filter(None, (ours, env.get(name))))

    return {
        **env,
        "_SASSWRAP_WATCH": report,
        "LD_PRELOAD": extended("LD_PRELOAD", library),
        "ASAN_OPTIONS": extended("ASAN_OPTIONS", "verify_asan_link_order=0"),
        # A ccache that stands in for the host compiler would hide the compile, and rewrite its own counters.
        "CCACHE_DISABLE": "1",
    }


def parse(data: bytes) -> list[tuple[str, str, str]]:
    """Each event is its kind with the number of its process, a subject and a detail."""
    fields = os.fsdecode(data).split("\0")[:-1]
    if len(fields) % 3 or "" in fields[::3]:
        return [("E0", "", "an unfinished event")]
    return list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))


class Report:
    """The constructor raises OSError if nothing can be watched here."""

    def __init__(self) -> None:
        os.stat(LIBRARY)
        self._escape = ""
        self._file = files.in_memory("sasswrap-report")
        self._path = f"{_own_descriptors()}/{self._file}"
        os.ftruncate(self._file, _SIZE)
        self._memory = mmap.mmap(self._file, 0)
        _HEADER.pack_into(self._memory, 0, 0, 0, 0, os.getcwdb())

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        return watched(env, _preload(), self._path)

    def expect(self, program: str) -> None:
        """Announce the first program, as the watcher announces the others."""
        event = b"X0\0%b\0x%b\0" % (os.fsencode(program), files.signature_of(program).encode())
        self._memory[_HEADER.size : _HEADER.size + len(event)] = event
        struct.pack_into("=Q", self._memory, 0, len(event))

    def note_escape(self, cause: str) -> None:
        self._escape = cause

    def files_written(self) -> list[str]:
        """This is much quicker than reading all the events."""
        found = _WRITTEN.findall(self._memory, _HEADER.size, _HEADER.size + self.size)
        return [os.fsdecode(created or renamed) for created, renamed in found]

    @property
    def size(self) -> int:
        return int(_HEADER.unpack_from(self._memory)[0])

    @property
    def has_cut_file(self) -> bool:
        return bool(_HEADER.unpack_from(self._memory)[2])

    def events(self, start: int = 0) -> list[tuple[str, str, str]]:
        """Those from byte `start` on."""
        if (end := _HEADER.size + self.size) > _SIZE:
            return [("E0", "", "too many events")]
        return parse(self._memory[_HEADER.size + start : end]) + [("E0", "", self._escape)] * bool(self._escape)

    def close(self) -> None:
        self._memory.close()
        os.close(self._file)
