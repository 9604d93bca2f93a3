"""What `init` tells a project to run: the build through sasswrap, and the report on it."""

from __future__ import annotations

import os
import shlex
from dataclasses import dataclass, field
from itertools import count

from sasswrap.integration import make_command, makefiles
from sasswrap.integration.survey import Survey


@dataclass
class NextSteps:
    builds: list[str] = field(default_factory=list)
    """Each is a way to build, from the top of the project."""
    obstacles: list[str] = field(default_factory=list)
    """Why a build system has none."""
    report: str = "sasswrap report --build ."


def of(found: Survey, top: str) -> NextSteps:
    steps = NextSteps()
    for system in found.systems:
        try:
            steps.builds.append(_build(system, found, top))
        except make_command.OutOfReach as obstacle:
            steps.obstacles.append(str(obstacle))
    if found.systems and found.systems[0] in ("cmake", "meson"):
        steps.report = f"sasswrap report --build {_new_folder(top)}"
    return steps


def _build(system: str, found: Survey, top: str) -> str:
    folder, build = found.folders.get(system, "."), _new_folder(top)
    source = "" if folder == "." else f" {shlex.quote(folder)}"
    if system == "make":
        paths = (os.path.join(top, folder, name) for name in makefiles.NAMES)
        return make_command.of(makefiles.read(next(filter(os.path.exists, paths), ""), found.makefiles), folder)
    setup = f'eval "$(sasswrap env {system})"'
    configure = f"cmake{source and ' -S' + source} -B {build}"
    if found.names_a_toolchain:  # Either that file or the one in the environment would be left out.
        configure += ' -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES="$(sasswrap env cmake-toolchain)"'
    else:
        configure = f"{setup} && {configure}"
    return {
        "cmake": f"{configure} && cmake --build {build}",
        "scons": f"{setup} && scons{source and ' -C' + source}",
        "pytorch": f"{setup} && pip install --no-build-isolation .",
        "meson": f"sasswrap env meson > sasswrap.ini && meson setup {build}{source} --native-file sasswrap.ini"
        f" && ninja -C {build}",
        "bazel": "sasswrap env bazel > sasswrap.bazelrc && bazel --bazelrc=sasswrap.bazelrc build //...",
    }.get(system, setup)


def _new_folder(top: str) -> str:
    """CMake and Meson keep the compilers that a build folder was first set up with."""
    names = ("build" + f"-{number}" * (number > 1) for number in count(1))
    marks = ("CMakeCache.txt", "meson-private")
    return next(name for name in names if not any(os.path.exists(os.path.join(top, name, mark)) for mark in marks))
