"""Reading, hashing and writing files so that nothing is ever half written."""

from __future__ import annotations

import errno
import mmap
import os
import select
import stat
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO, TypeAlias

from blake3 import blake3

Buffer: TypeAlias = bytes | bytearray | mmap.mmap

_PIECE = 16 << 20
_MFD_CLOEXEC = 1


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def load(path: str, writable: bool = False) -> bytearray | mmap.mmap:
    """A view of a file that takes memory only for the pages in use. Writing changes a nameless copy of the file."""
    with open(path, "rb") as file:
        if os.fstat(file.fileno()).st_size <= _PIECE:
            return bytearray(file.read())
        if not writable:
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        import shutil
        import tempfile

        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(file, copy)
            copy.flush()
            return mmap.mmap(copy.fileno(), 0)


def in_memory(name: str) -> int:
    """The descriptor of a new file that is in no folder. The programs that are started do not inherit it."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create(name)  # noqa: TID251
    import ctypes  # A Python that was built for an old glibc, as conda's are, lacks the function.

    if create := getattr(ctypes.CDLL(None, use_errno=True), "memfd_create", None):
        if (descriptor := int(create(name.encode(), _MFD_CLOEXEC))) < 0:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        return descriptor
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def release(buffer: Buffer) -> None:
    """Leave the pages of a buffer from `load` to the kernel's cache. Its contents stay."""
    if not isinstance(buffer, (bytes, bytearray)):
        buffer.madvise(mmap.MADV_DONTNEED)


def digest(*pieces: bytes | memoryview) -> str:
    return digest_of(pieces)


def digest_of(pieces: Iterable[bytes | memoryview]) -> str:
    hasher = blake3()
    for piece in pieces:
        hasher.update(piece)
    return hasher.hexdigest(20)


def signature(status: os.stat_result) -> str:
    """Text that changes whenever the file does. Unlike mtime, ctime cannot be set back."""
    return f"{status.st_ino}:{status.st_size}:{status.st_mtime_ns}:{status.st_ctime_ns}"


def signature_of(path: str | bytes) -> str:
    """The signature of `path`, or "" if nothing is there."""
    try:
        return signature(os.stat(path))
    except OSError:
        return ""


def is_special(path: str) -> bool:
    """Whether something other than a plain file is at `path`: a link, a device, a pipe or a folder."""
    try:
        return not stat.S_ISREG(os.lstat(path).st_mode)
    except OSError:
        return False


def write(path: str, data: Buffer, mode: int | None = None) -> None:
    """Replace `path` in one step. Links are followed, and a device such as /dev/null is written to."""
    if is_special(path):
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as file:
                _write_to(file, data)
            return
        path = os.path.realpath(path)
    replace(path, data, mode)


def write_output(path: str, data: Buffer, mode: int | None = None, before: str = "") -> None:
    """As `write`, but into the file itself where a compiler's caller may hold it open, or it cannot be replaced.

    A caller that reads through a descriptor makes an empty file for it, or names the descriptor. `before` is the
    file's signature from before a compiler wrote it.
    """
    inode, _, rest = (now := signature_of(path)).partition(":")
    is_held = rest.startswith("0:") or before.startswith(f"{inode}:0:") or is_descriptor(path)
    if not (is_held and os.path.isfile(path)):
        try:
            return write(path, data, mode)
        except OSError as error:  # The folder is closed to us, or the file is mounted there.
            if not now or error.errno not in (errno.EACCES, errno.EPERM, errno.EROFS, errno.EBUSY):
                raise
    try:
        with open(path, "wb") as file:
            _write_to(file, data)
        if mode is not None and mode & ~os.stat(path).st_mode & stat.S_IXUSR:
            os.chmod(path, mode)
    except BaseException as error:
        with suppress(OSError):
            os.truncate(path, 0)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, path) from None
        raise


def is_descriptor(path: str) -> bool:
    """Whether it is a name such as /dev/stdin or /dev/fd/63."""
    return path.startswith(("/dev/", "/proc/")) and os.path.islink(path)


def replace(path: str, data: Buffer, mode: int | None = None) -> None:
    """Put a new file in the place of whatever is at `path`."""
    partial = os.path.join(os.path.dirname(path), f".sasswrap-{os.urandom(8).hex()}")
    try:
        with open(partial, "xb") as file:
            _write_to(file, data)
            if mode is not None:
                os.fchmod(file.fileno(), mode)
        os.replace(partial, path)
    except BaseException as error:
        remove(partial)
        if isinstance(error, OSError):
            raise OSError(error.errno, error.strerror, path) from None
        raise


def _write_to(file: BinaryIO, data: Buffer) -> None:
    for start in range(0, len(data), _PIECE):
        file.write(memoryview(data)[start : start + _PIECE])
        release(data)


def remove(path: str) -> None:
    """Delete `path` if it is a plain file."""
    try:
        if not is_special(path):
            os.unlink(path)
    except OSError:
        pass


def encode(text: str) -> bytes:
    """Text for a person. A config or a binary can hold characters that the locale lacks."""
    try:
        return os.fsencode(text)
    except UnicodeEncodeError:
        return text.encode("ascii", "backslashreplace")


def emit(descriptor: int, data: Buffer) -> None:
    """Write all of `data` to stdout or stderr. A stream that the caller closed swallows it."""
    view = memoryview(data)
    while view:
        try:
            view = view[os.write(descriptor, view) :]
        except BlockingIOError:
            select.select([], [descriptor], [])
        except OSError as error:
            if error.errno != errno.EBADF:
                raise
            return


def tell(data: bytes) -> None:
    """Write to stderr. As with a compiler, a full disk under the build's log does not fail the build."""
    try:
        emit(2, data)
    except OSError as error:
        if error.errno == errno.EPIPE:
            raise
