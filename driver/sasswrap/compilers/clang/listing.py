"""Asks hipcc for its command, and clang for its jobs."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass, field

from sasswrap.compilers import locate, registry, wrapper_scripts
from sasswrap.compilers.clang import unit_ids
from sasswrap.compilers.clang.command import ClangInvocation, HipccInvocation
from sasswrap.graph.model import Answer, Ask, Forward, Question, Unfamiliar, can_write
from sasswrap.watch.trace import Process, Trace

_DRY = "--short-version"  # With it hipcc starts nothing, and leaves the files that it took out of archives.
_DUMP_SCRIPT = ("--start-no-unused-arguments", "-fhip-dump-offload-linker-script", "--end-no-unused-arguments")
_DONE_BY_THE_DRIVER = re.compile(r"-MJ|-gen-cdb|-?-working-directory|-fproc-stat-report|-time$|-gen-reproducer")
_SWITCHES_OF_THE_DRIVER = ("CC_PRINT_OPTIONS", "CC_PRINT_PROC_STAT", "CC_PRINT_INTERNAL_STAT")
"""With these, and with those options, the driver does work of its own that is in none of its jobs."""
#  "/usr/lib/llvm-19/bin/clang" "-cc1" "-triple" "amdgcn-amd-amdhsa" ...
_WORD = r'"((?:[^"\\]|\\.)*)"'
_JOB = re.compile(rf"^(?: \(in-process\)\n)?((?: {_WORD})+)\n", re.MULTILINE | re.DOTALL)
_HEADER = re.compile(
    r"^(?:(?!\S+: ).*clang version |Target: |Thread model: |InstalledDir: |Build config: |Configuration file: "
    r"|(?:System|User) configuration file directory: ).*\n",
    re.MULTILINE,
)
_SCRIPT = re.compile(r"^# +HIP Object Generator\n(?:(?:#|  \.|__hip_).*\n)+", re.MULTILINE)


@dataclass
class Listing:
    driver: list[str]
    """The command that hipcc would start, or else the call's own."""
    jobs: list[list[str]] = field(default_factory=list)
    header: str = ""
    """What -v says first."""
    warnings: str = ""
    printed: str = ""
    """What hipcc says on stdout."""
    scripts: list[str] = field(default_factory=list)
    """The assembly that the driver writes to embed the code of a device link."""
    exported: dict[str, str] = field(default_factory=dict)
    """A script in the compiler's place has set these."""

    @property
    def name(self) -> str:
        """The driver's, in its own messages."""
        version = re.search(r"clang version (\d+)", self.header)
        return "clang" if version and int(version[1]) < 17 else os.path.basename(self.driver[0])


@dataclass(frozen=True, kw_only=True)
class _DryRun(Question):
    """It is never remembered, as it names the `opt` that passes start."""

    remembered: bool = False

    def _is_driver(self, process: Process) -> bool:
        if "-###" in self.argv:
            return "clang" in process.name and "-###" in process.args
        return _DRY in process.args and (process.name.startswith("perl") or not process.is_interpreter)

    def tidy(self, answer: Answer, trace: Trace | None) -> Answer:
        return wrapper_scripts.with_exported(answer, wrapper_scripts.exported(trace, self._is_driver))


def of(invocation: ClangInvocation, tool: str, scratch: str, ask: Ask) -> Listing:
    """Raises `Unfamiliar`, or `Forward` if hipcc would start nvcc."""
    if "-" in invocation.inputs or not all(map(can_write, invocation.outputs)):
        raise Unfamiliar
    os.makedirs(temporary := os.path.join(scratch, "driver"), exist_ok=True)
    env = dict(locate.variables_for(tool)) | {"TMPDIR": temporary}
    is_hipcc = isinstance(invocation, HipccInvocation)
    listing = _ask_hipcc([tool, _DRY, *invocation.args], env, ask) if is_hipcc else Listing(invocation.command(tool))
    if registry.name_of(listing.driver[0]) == "nvcc":
        raise Forward("nvcc", listing.driver[0], listing.driver[1:])
    words = [*listing.driver, *(word for option in invocation.options for word in option.words)]
    if any(map(_DONE_BY_THE_DRIVER.match, words)) or any(map(os.environ.get, _SWITCHES_OF_THE_DRIVER)):
        raise Unfamiliar
    ours = ["-###", *(_DUMP_SCRIPT if invocation.links else ())]
    question = _DryRun(
        argv=(listing.driver[0], *ours, *listing.driver[1:]), env=tuple((env | listing.exported).items())
    )
    answer, exported = wrapper_scripts.take_exported(ask(question))
    listing.exported |= exported
    if answer.status or answer.stdout:
        raise Unfamiliar
    _read_jobs(listing, _with_steady_names(answer.stderr, temporary, scratch), ours)
    return listing


def _ask_hipcc(argv: list[str], env: dict[str, str], ask: Ask) -> Listing:
    question = _DryRun(argv=tuple(argv), env=(*env.items(), ("HIPCC_VERBOSE", "1")))
    answer, exported = wrapper_scripts.take_exported(ask(question))
    # hipcc-cmd: /usr/bin/clang++-15  -std=c++11 ... --short-version -c -x hip k.hip
    # 5.2.21153-0
    if not (found := re.fullmatch(r"(.*?)hipcc-cmd: (.*)\n\d[^\n]*\n", answer.stdout, re.DOTALL)):
        raise Unfamiliar
    script = f"printf '%s\\0' {found[2].strip()}"
    split = ask(Question(argv=("/bin/sh", "-c", script), env=tuple(exported.items()), remembered=False))
    if split.status or _DRY not in (words := split.stdout.split("\0")[:-1]):
        raise Unfamiliar
    words.remove(_DRY)
    is_verbose = os.environ.get("HIPCC_VERBOSE", "0") not in ("", "0")
    printed = found[1] + f"hipcc-cmd: {found[2].replace(f' {_DRY}', '', 1)}\n" * is_verbose
    return Listing(words, warnings=answer.stderr, printed=printed, exported=exported)


def _read_jobs(listing: Listing, text: str, ours: list[str]) -> None:
    jobs = [
        [re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, line, re.DOTALL)] for line, _ in _JOB.findall(text)
    ]
    listing.scripts, rest = _SCRIPT.findall(text), _SCRIPT.sub("", _JOB.sub("", text))
    # Our flags change each unit's id, and are in any record of the command line.
    configs = re.findall(r"^Configuration file: (.*)", rest, re.MULTILINE)
    corrections = unit_ids.corrections(jobs, listing.driver[1:], ours, configs) | {f" {flag}": "" for flag in ours}
    for listed, real in corrections.items():
        jobs = [[word.replace(listed, real) for word in job] for job in jobs]
        listing.scripts = [script.replace(listed, real) for script in listing.scripts]
    listing.jobs, listing.header = jobs, "".join(_HEADER.findall(rest))
    listing.warnings += _HEADER.sub("", rest)
    if not jobs or "error:" in rest or any("-###" in word for job in jobs for word in job):
        raise Unfamiliar


def _with_steady_names(text: str, temporary: str, scratch: str) -> str:
    """The driver's temporary names are random. Those of hipcc's own files are left, as the files are there."""
    names: dict[str, str] = {}

    def rename(match: re.Match[str]) -> str:
        if match[0] not in names:
            stem, ending = os.path.splitext(re.sub(r"-[0-9a-f]{6}(?=[-./]|$)", "", match[1]).replace("/", "-"))
            free = (
                path for n in range(len(names) + 1) if (path := f"{scratch}/{stem}-{n}{ending}") not in names.values()
            )
            names[match[0]] = next(free)
        return names[match[0]]

    return re.sub(rf'{re.escape(temporary)}/(?!hipcc\w{{8}}/)((?:[^"\\\n]|\\.)+)', rename, text)
