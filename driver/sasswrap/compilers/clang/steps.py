"""Turns one of clang's jobs into a command."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from itertools import count

from sasswrap.compilers import locate, ptxas
from sasswrap.compilers.clang.jobs import Job
from sasswrap.graph.actions import REHEARSAL_OUTPUT, Command, Portable

_CODE_GENERATORS = ("-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm")


@dataclass(frozen=True, kw_only=True)
class JobCommand(Command):
    driver: str
    """Its name in its own messages."""
    title: str
    """What the driver calls the job when it fails. Empty for one that speaks for itself."""

    def failure(self, status: int) -> tuple[int, str]:
        if status < 0:
            return 1, f"{self.driver}: error: {self.argv[0]} failed due to signal {-status}\n"
        said = f"{self.driver}: error: {self.title} command failed with exit code {status} (use -v to see invocation)\n"
        return status, said * bool(self.title)

    def portable(self) -> Portable | None:
        job = Job(list(self.argv))
        if job.is_ptxas:
            return ptxas.portable(job.words, job.named)
        action = next((word for word in job.words if word in _CODE_GENERATORS), None)
        if not (job.is_device and action) or "-" in job.words:
            return None
        if dated := [word for word in job.words if word == "-include-pch" or word.startswith("-fmodule")]:
            return Portable(obstacle=("file_time", dated[0]))
        words = (REHEARSAL_OUTPUT if word in self.outputs else word for word in job.replacing(action, "-Eonly").words)
        return Portable(tuple(job.named), () if job.value("-x") == "ir" else (tuple(words),))


@dataclass
class Steps:
    scratch: str
    env: tuple[tuple[str, str], ...]
    colours: bool
    announces: bool
    driver: str
    tool: str
    """The driver's path. A ptxas that it finds on PATH may be a wrapper, and is told that one is running already."""
    known: set[str]
    """The call's inputs, and the files that the actions so far write."""
    _folders: set[str] = field(default_factory=set)

    def temporary(self, name: str) -> str:
        """A path in a folder of its own. Only namesakes are numbered, so one more target changes no other's names."""
        folders = (os.path.join(self.scratch, f"{name[-100:]}-{number}.d") for number in count())
        self._folders.add(folder := next(folder for folder in folders if folder not in self._folders))
        self.known.add(path := os.path.join(folder, name))
        return path

    def command(self, job: Job, name: str, cached: bool = True) -> JobCommand:
        colours = ["-fcolor-diagnostics"] * (self.colours and job.is_compile)
        outputs = (*job.outputs, *job.values("-dependency-file"))
        command = JobCommand(
            name=name,
            argv=(*job.words[:2], *colours, *job.words[2:]),
            env=(*self.env, *locate.inside(self.tool).items()) if job.is_ptxas or job.is_linker_wrapper else self.env,
            inputs=tuple(path for path in job.named if path in self.known and path not in outputs),
            outputs=outputs,
            announcement=f' "{job.words[0]}" {" ".join(job.words[1:])}\n' * self.announces,
            only_preprocesses="-E" in job.words,
            driver=self.driver,
            title=_title(job),
        )
        self.known.update(outputs)
        return command if cached else replace(command, uncacheable="link", barrier=True)


def _title(job: Job) -> str:
    titles = {
        "": job.is_compile or job.is_assembler,
        "amdgcn-link": job.is_device_link or (job.is_linker_wrapper and not job.is_host_link),
        "offload bundler": job.is_bundler,
        "ptxas": job.is_ptxas,
        "fatbinary": job.is_fatbinary,
        os.path.basename(job.words[0]): job.is_packager,
    }
    return next((title for title, fits in titles.items() if fits), "linker")
