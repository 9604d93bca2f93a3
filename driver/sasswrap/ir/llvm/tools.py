"""Finds LLVM's tools. A compiler reads only what its own version of `opt` writes."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess

from sasswrap.containers.image import Image
from sasswrap.errors import Error

VARIABLE = "SASSWRAP_OPT"
_VERSIONS = range(15, 31)
_PRODUCER = re.compile(rb"clang version (\d+)\.")


def candidates(image: Image) -> list[str]:
    """The programs that may be the `opt` for this image, best first. Raises `Error` if there is none."""
    if named := os.environ.get(VARIABLE):
        if not (found := shutil.which(named)):
            raise Error(f"{VARIABLE} names {named}, and there is no such program. Correct the path.")
        return [found]
    if image.toolchain and (found := _beside(image.toolchain)):
        return [found]
    producer = int(made[1]) if (made := _PRODUCER.search(image.data)) else None
    version = version_of(image.toolchain) if image.toolchain else producer
    known = list(dict.fromkeys(filter(None, [_beside(os.environ.get("SASSWRAP_CLANG", "")), *_installed("opt")])))
    if version is None and known:
        return known
    known.sort(key=lambda path: f"-{version}" not in path)
    if found := next((path for path in known if version_of(path) == version), None):
        return [found]
    whose, package = (f" of LLVM {version}", f"llvm-{version}") if version else ("", "llvm")
    raise Error(
        f"LLVM IR is read and rewritten by the opt{whose}, and there is none. "
        f"Install the package {package} (rocm-llvm-dev with AMD's packages), or set {VARIABLE} to its path."
    )


def programs(image: Image) -> list[str]:
    opts = candidates(image)
    return [*opts, *filter(None, map(llc_beside, opts))]


def llc_beside(opt: str) -> str | None:
    folder, name = os.path.split(os.path.realpath(opt))
    return shutil.which(os.path.join(folder, name.replace("opt", "llc")))


def newest(name: str) -> str | None:
    found = _installed(name)
    return found[-1] if found else None


def _installed(name: str) -> list[str]:
    names = [name, *(f"{name}-{number}" for number in _VERSIONS)]
    names.append(os.path.join(os.environ.get("ROCM_PATH") or "/opt/rocm", "llvm", "bin", name))
    return list(filter(None, map(shutil.which, names)))


def _beside(clang: str) -> str | None:
    found = shutil.which(clang)
    return shutil.which(os.path.join(os.path.dirname(os.path.realpath(found)), "opt")) if found else None


@functools.cache
def version_of(program: str) -> int | None:
    done = subprocess.run([program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, check=False)
    return int(found[1]) if (found := re.search(rb"version (\d+)\.", done.stdout)) else None


class Refused(Exception):
    """What `opt` or `llc` said, on one line."""


def run(opt: str, data: bytes, *options: str) -> bytes:
    done = subprocess.run([opt, *options, "-o", "-", "-"], input=data, capture_output=True, check=False)
    if done.returncode:
        said = " ".join(done.stderr.decode(errors="replace").replace(f"{opt}: ", "").split("\n")[:2])
        raise Refused(" ".join(said.split())[:300] or f"{opt} ended with status {done.returncode}")
    return done.stdout
