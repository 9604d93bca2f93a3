"""The files that a list of inputs stands for: each file itself, and what a folder or a wheel holds."""

from __future__ import annotations

import os
import re
import shutil
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import IO, TYPE_CHECKING, NamedTuple

from sasswrap import files
from sasswrap.containers import archive, llvm, walk
from sasswrap.containers.image import MAX_UNPACKED_BYTES, Place
from sasswrap.errors import Error

if TYPE_CHECKING:
    from zipfile import ZipFile

_HEAD_SIZE = 1 << 16
_ZIP = b"PK\3\4"
_STORED, _DEFLATED = 0, 8
_ALWAYS_CODE = (".cubin", ".fatbin", ".hsaco", ".o", ".ptx", ".spv")
_CODE_UNLESS_TEXT = re.compile(r"\.(a|co|so(\.\d+)*)$")  # A library may be a linker script.
_MAY_SPELL_OUT_SPIRV = (".h", ".hh", ".hpp", ".inc", ".inl")
# CMake and Meson compile these to learn of the compiler. They are no part of a build, and differ between versions.
_SET_UP_PROBE = re.compile(r"(?<![^/])(CMakeFiles/(\d+\.\d[^/]*|CMakeScratch|CMakeTmp)|meson-private)/")


class Source(NamedTuple):
    path: str
    label: str
    """What messages call it."""
    name: str
    """What a baseline calls it. That does not depend on where the build lies, nor on a wheel's version."""
    size: int
    is_named: bool
    """Whether it is itself an input, and so must hold device code."""
    member: int | None = None
    """Its place in the wheel at `path`. A member's name is only ever a label."""


_PIPES: dict[str, str] = {}


def rereadable(path: str) -> str:
    """A path with the same contents that can be read again. A pipe, as from `<(git show ...)`, is copied."""
    if path not in _PIPES and stat.S_ISFIFO(os.stat(path).st_mode):
        with open(path, "rb") as pipe, open(files.in_memory("input"), "wb", closefd=False) as copy:
            shutil.copyfileobj(pipe, copy)
            _PIPES[path] = f"/proc/self/fd/{copy.fileno()}"
    return _PIPES.get(path, path)


def is_collection(path: str) -> bool:
    if not os.path.isfile(rereadable(path)):
        return os.path.isdir(path)
    with open(rereadable(path), "rb") as file:
        return file.read(4) == _ZIP or path.endswith(".whl")


def find(inputs: Sequence[str], problems: list[str]) -> list[Source]:
    """A file that is reached twice, as a library is through its links, counts once."""
    for path in inputs:
        os.stat(path)
    _wheel.cache_clear()
    tops = [os.path.abspath(path if os.path.isdir(path) else os.path.dirname(path)) for path in inputs]
    root, seen = os.path.commonpath(tops), set()
    found: list[Source] = []
    for top in inputs:
        for path in _files_below(top, problems) if os.path.isdir(top) else [top]:
            with noting(problems, path):
                status = os.stat(rereadable(path) if path == top else path)
                if (real := os.path.realpath(path)) in seen or (path != top and not stat.S_ISREG(status.st_mode)):
                    continue
                seen.add(real)
                if path.endswith(".whl") or (path == top and is_collection(path)):
                    found += _members(path)
                else:
                    found.append(
                        Source(_PIPES.get(path, path), path, os.path.relpath(path, root), status.st_size, path == top)
                    )
    return found


def _files_below(folder: str, problems: list[str]) -> list[str]:
    """Sorted, with the links last, so that a file goes by its own name."""
    tree = os.walk(folder, onerror=lambda error: problems.append(f"{error.filename}: {error.strerror}."))
    paths = [os.path.join(parent, name) for parent, _, names in tree for name in names]
    paths = [path for path in paths if not _SET_UP_PROBE.search(path, len(folder))]
    return sorted(filter(os.path.exists, paths), key=lambda path: (os.path.islink(path), path))


def _members(path: str) -> list[Source]:
    with _reading_a_wheel(path):
        infos = _wheel(rereadable(path)).infolist()
    found = [
        Source(rereadable(path), f"{path}({info.filename})", info.filename, info.file_size, False, number)
        for number, info in enumerate(infos)
        if not info.filename.endswith("/")
    ]
    return sorted(found, key=lambda source: source.name)


@lru_cache(maxsize=8)
def _wheel(path: str) -> ZipFile:
    import zipfile

    return zipfile.ZipFile(path)


@contextmanager
def _reading_a_wheel(label: str) -> Iterator[None]:
    import zipfile
    import zlib

    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError) as cause:
        raise Place(label).damaged(str(cause) or "it ends too soon") from None


@contextmanager
def opened(source: Source) -> Iterator[IO[bytes]]:
    if source.member is None:
        with open(source.path, "rb") as file:
            yield file
        return
    if source.size > MAX_UNPACKED_BYTES:
        raise Error(f"{source.label} unpacks to {source.size:,} bytes, over the limit of 1 GiB. Unpack the wheel.")
    with _reading_a_wheel(source.label):
        wheel = _wheel(source.path)
        info = wheel.infolist()[source.member]
        if info.compress_type not in (_STORED, _DEFLATED):  # zipfile cannot bound what the other methods unpack.
            raise Error(f"{source.label} is neither stored nor deflated, as a wheel's files are. Unpack the archive.")
        with (
            open(source.path, "rb") as wheel.fp,
            wheel.open(info) as member,
        ):  # Forked readers must not share an offset.
            yield member


def is_worth_reading(source: Source) -> bool:
    """Whether it may hold device code. Raises `Damaged` if only its name says so."""
    if source.is_named:
        return True
    with opened(source) as file:
        head = file.read(_HEAD_SIZE)
    is_text = bool(head) and b"\0" not in head
    if walk.may_hold_compiled_code(head) or (is_text and source.name.endswith((*_MAY_SPELL_OUT_SPIRV, ".spv"))):
        return True
    if head[:4] == llvm.BITCODE or head[:8] == archive.THIN_MAGIC:
        return False
    if source.name.endswith(_ALWAYS_CODE) or (not is_text and _CODE_UNLESS_TEXT.search(source.name)):
        raise Place(source.label).damaged("it does not start as such a file does" if head else "it is empty")
    return False


def must_hold_code(source: Source) -> bool:
    return source.is_named or not source.name.endswith(_MAY_SPELL_OUT_SPIRV)


@contextmanager
def noting(problems: list[str], label: str) -> Iterator[None]:
    """What is wrong with one file is put off until the others have been read."""
    try:
        yield
    except Error as error:
        problems.append(str(error))
    except BrokenPipeError:
        raise
    except OSError as error:
        problems.append(f"{label}: {error.strerror or error}.")
