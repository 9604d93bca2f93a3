"""The shared libraries in which a tool does its work. They can be replaced while the tool's own file stays."""

from __future__ import annotations

import functools
import os
import re
import subprocess

# 	libshaderc.so.1 => /lib/x86_64-linux-gnu/libshaderc.so.1 (0x00007fd917000000)
_LOADED = re.compile(r"^\t(\S+) => (.+) \(0x", re.MULTILINE)
_OF_COMPILERS = re.compile(r"llvm|clang|lld|shaderc|glslang|spirv|slang|dxcompiler|dxil", re.IGNORECASE)


@functools.cache
def of(program: str) -> list[str]:
    """As the dynamic loader finds them. The program itself does not start, unless it is linked statically."""
    env = os.environ | {"LD_TRACE_LOADED_OBJECTS": "1"}
    done = subprocess.run([program, "--version"], env=env, stdin=subprocess.DEVNULL, capture_output=True, check=False)
    found = _LOADED.findall(os.fsdecode(done.stdout))
    return [path for name, path in found if _OF_COMPILERS.search(name) or not path.startswith(("/lib", "/usr/lib"))]


def beside(program: str, names: tuple[str, ...]) -> list[str]:
    """The files that it may load by itself: those with these names, there or not, and those that start with one."""
    home = os.path.dirname(os.path.realpath(program))
    folders = [home, os.path.join(os.path.dirname(home), "lib"), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    paths = []
    for folder in filter(os.path.isdir, folders if names else ()):
        present = [name for name in os.listdir(folder) if name.startswith(names) and ".so" in name]
        paths += [os.path.join(folder, name) for name in sorted({*present, *(f"{name}.so" for name in names)})]
    return paths
