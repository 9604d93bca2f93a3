"""Compiles the native parts. With no C compiler, the commands are scripts, and nothing is watched or hooked."""

from __future__ import annotations

import os
import runpy
import shlex
import shutil
import subprocess
import sysconfig
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

PACKAGE = Path(__file__).parent / "driver" / "sasswrap"
NATIVE = PACKAGE / "native"
WATCHER = "libsasswrap-watch.so"
SANDBOX = "sasswrap-sandbox.so"
_SHARED = ("-shared", "-fPIC", "-fvisibility=hidden")
_NO_LIBC = ("-nostdlib", "-ffreestanding", "-fno-stack-protector", "-Wl,-z,defs")
_HOOKS = {
    "libsasswrap-audit.so": ("rtc_audit.c rtc_audit_tls.c", *_SHARED, *_NO_LIBC),
    "libsasswrap-rtc.so": ("rtc_hooks.c rtc_helper.c", *_SHARED, "-pthread", "-ldl"),
}
_IDENTITY = b"sasswrap launcher:"


def compile_(output: Path, sources: str, *flags: str) -> bool:
    """CFLAGS is not passed on: the watcher needs -O2, and neither part may gain a sanitizer or another target."""
    warnings = ["-Wall", "-Wextra", *["-Werror"] * bool(os.environ.get("SASSWRAP_BUILD_STRICT"))]
    paths = [str(NATIVE / name) for name in sources.split()]
    for compiler in filter(None, (os.environ.get("CC"), "cc", "gcc", "clang")):
        words = shlex.split(compiler)
        command = [*words, "-std=gnu11", "-O2", *warnings, *paths, *flags, "-s", "-o", str(output)]
        if shutil.which(words[0]) and subprocess.call(command) == 0:
            return True
    if "-Werror" in warnings:
        raise RuntimeError(f"cannot compile {output.name}")
    return False


class NativeParts(BuildHookInterface[Any]):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        self._folder = folder = Path(tempfile.mkdtemp())
        launcher, watcher = folder / "launcher", folder / WATCHER
        is_native = compile_(launcher, "launcher.c entry.c blake3.c checks.c effects.c") and compile_(
            watcher, "report.c watch_files.c watch_processes.c", *_SHARED, "-ldl"
        )
        libraries = [WATCHER] if is_native else []
        if is_native and all(compile_(folder / name, *recipe) for name, recipe in _HOOKS.items()):
            libraries += _HOOKS
        if is_native and compile_(folder / SANDBOX, "sandbox.c", "-fPIE", "-pie"):
            libraries.append(SANDBOX)
        tools = runpy.run_path(str(PACKAGE / "compilers" / "registry.py"))["TOOLS"]
        for command in ("sasswrap", *(f"sasswrap-{name}" for name in tools)):
            if is_native:
                data = launcher.read_bytes().replace(_IDENTITY + bytes(len(command)), _IDENTITY + command.encode())
            else:
                data = (NATIVE / "launcher.sh").read_bytes().replace(b"@COMMAND@", command.encode())
            self._add_script(build_data, command, data)
        self._add_script(build_data, ".sasswrap-python", (NATIVE / "python.in").read_bytes())
        if is_native:
            platform = sysconfig.get_platform().replace("-", "_").replace(".", "_")
            build_data |= {"pure_python": False, "tag": f"py3-none-{platform}"}
        if version == "editable":
            for name in (WATCHER, SANDBOX, *_HOOKS):
                (NATIVE / name).unlink(missing_ok=True)
            for name in libraries:
                shutil.copy(folder / name, NATIVE)
        else:
            build_data["force_include"] |= {str(folder / name): f"sasswrap/native/{name}" for name in libraries}

    def _add_script(self, build_data: dict[str, Any], name: str, data: bytes) -> None:
        (path := self._folder / name).write_bytes(data)
        path.chmod(0o755)
        build_data["shared_scripts"][str(path)] = name

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        shutil.rmtree(self._folder)
