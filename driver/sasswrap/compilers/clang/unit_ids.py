"""The id that clang gives each unit. It hashes the arguments, so a listing has another than the real compile.

The hash is worked out here. If that gives the listing's id, the same without the listing's flags is the real one.
If not, the listing's id stays: it too is different for each unit, and the same each time.
"""

from __future__ import annotations

import hashlib
import os
import shlex
from itertools import pairwise, product

from sasswrap import files

_SEPARATE = ("-D", "-U", "-I", "-o", "-x", "-MF", "-MT", "-MQ", "-isystem", "-iquote", "-idirafter")
_WITH_A_VALUE = (
    *_SEPARATE,
    *("-mllvm", "-Xclang", "-Xlinker", "-Xarch_device", "-Xarch_host", "-Xoffload-linker"),
)
_MODES = ("--driver-mode=g++", "")
_JOINED = ("-L", "-l")


def corrections(jobs: list[list[str]], args: list[str], ours: list[str], configs: list[str]) -> dict[str, str]:
    """From each id in the jobs, and its hash as symbols have it, to that of a real compile.

    `configs` are the driver's configuration files, whose options come first.
    """
    configured = _render([word for path in configs for word in _options_in(path)], set())
    listed = {word[len("-cuid=") :]: job[-1] for job in jobs[::-1] for word in job if word.startswith("-cuid=")}
    added = "".join(flag for flag in ours if not flag.endswith("-no-unused-arguments"))  # The driver drops those.
    found: dict[str, str] = {}
    for unit, source in listed.items():
        for path, mode, options in product((os.path.realpath(source), source), _MODES, _spellings(jobs, args)):
            if _hash(path + configured + mode + added + options) == unit:
                real = _hash(path + configured + mode + options)
                found |= {f"-cuid={unit}": f"-cuid={real}", f"_{_hash(unit)}": f"_{_hash(real)}"}
    return found


def _options_in(path: str) -> list[str]:
    """An option after a dollar sign is for the linker, and is not hashed."""
    try:
        words = shlex.split(os.fsdecode(files.read(path)), comments=True)
    except (OSError, ValueError):
        return []
    return [word.replace("<CFGDIR>", os.path.dirname(path)) for word in words if not word.startswith("$")]


def _spellings(jobs: list[list[str]], args: list[str]) -> set[str]:
    """What the driver may make of the arguments. clang 22 moves the targets to the end, and a link adds a folder."""
    named = [word for word in args if word.startswith(("--offload-arch=", "--cuda-gpu-arch="))]
    targets = sorted({arch for word in named for arch in word.partition("=")[2].split(",")})
    inputs = {job[-1] for job in jobs} | set(filter(_is_object, args))
    moved = _render([word for word in args if word not in named], inputs)
    moved += "".join(f"-Xarch_{'nvptx64' if 'sm_' in arch else 'amdgcn'} --offload-arch={arch}" for arch in targets)
    folders = [" ".join(pair) for job in jobs for pair in pairwise(job) if pair[0] == "-dumpdir"]
    return set(map("".join, product((_render(args, inputs), moved), ("", *folders))))


def _is_object(word: str) -> bool:
    return word.endswith((".o", ".a", ".so", ".os")) and os.path.isfile(word)


def _render(args: list[str], inputs: set[str]) -> str:
    """The options as the driver prints them, with nothing between. The inputs are left out."""
    parts, words = [], iter(args)
    for word in words:
        if word in _WITH_A_VALUE or word in _JOINED:
            parts.append(f"{word}{'' if word in _JOINED else ' '}{next(words, '')}")
        elif flag := next((flag for flag in _SEPARATE if word.startswith(flag)), None):
            parts.append(f"{flag} {word[len(flag) :]}")
        elif word.startswith("-"):
            parts.append(word)
        elif word not in inputs:  # It is the value of the option before it.
            parts.append(f" {word}")
    return "".join(parts)


def _hash(text: str) -> str:
    return f"{int.from_bytes(hashlib.md5(os.fsencode(text), usedforsecurity=False).digest()[:8], 'little'):x}"
