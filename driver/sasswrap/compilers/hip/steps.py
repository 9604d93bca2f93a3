"""Builds up the steps of a HIP plan, each after the one before it."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import count

from sasswrap.compilers.hip import recipes
from sasswrap.compilers.hip.jobs import Job
from sasswrap.plan.model import Plan, Site, Step


def pass_on(unpatched: str, patched: str) -> None:
    """Where no pass has written `patched`, it is the same as `unpatched`."""
    if not os.path.exists(patched):
        os.link(unpatched, patched)


@dataclass
class Steps:
    plan: Plan
    scratch: str
    colours: bool
    announces: bool
    driver: str
    """Its name in its own messages."""
    _jobs: list[Job] = field(default_factory=list)

    def temporary(self, name: str) -> str:
        """Only namesakes are numbered, so that one more target changes no other's names."""
        folders = (os.path.join(self.scratch, f"{name[-100:]}-{number}.d") for number in count())
        os.mkdir(folder := next(folder for folder in folders if not os.path.exists(folder)))
        return os.path.join(folder, name)

    def do(self, work: Callable[[], bytes | None]) -> Step:
        self.plan.steps.append(step := Step(work, after=self.plan.steps[-1:]))
        return step

    def run(self, job: Job, name: str, cached: bool = True) -> Step:
        self.assign(step := self.do(lambda: None), job, name, cached)
        return step

    def assign(self, step: Step, job: Job, name: str, cached: bool = True, more_outputs: tuple[str, ...] = ()) -> None:
        """Make a step run a job. That can be done until the step starts."""
        colours = ["-fcolor-diagnostics"] * (self.colours and job.is_compile)
        step.work, step.name = (work := [*job.words[:2], *colours, *job.words[2:]]), name
        step.recipe = (lambda: recipes.of(job, work, self.scratch, list(more_outputs), self._jobs)) if cached else None
        self._jobs.append(job)
        step.on_failure = partial(self._last_words, job)
        if self.announces:
            step.announcement = os.fsencode(f' "{job.words[0]}" {" ".join(job.words[1:])}\n')

    def _last_words(self, job: Job, status: int) -> tuple[int, bytes]:
        title = "amdgcn-link" if job.is_device_link else "offload bundler" if job.is_bundler else "linker"
        if status < 0:
            return 1, f"{self.driver}: error: {job.words[0]} failed due to signal {-status}\n".encode()
        said = f"{self.driver}: error: {title} command failed with exit code {status} (use -v to see invocation)\n"
        return status, b"" if job.is_compile or job.is_assembler else said.encode()

    def site(self, unpatched: str, patched: str, kind: str, source: str | None) -> Site:
        """After the last step, `patched` is made from `unpatched`."""
        self.plan.sites.append(site := Site(self.do(lambda: None), patched, lambda: unpatched, source, kind=kind))
        self.do(partial(pass_on, unpatched, patched))
        return site
