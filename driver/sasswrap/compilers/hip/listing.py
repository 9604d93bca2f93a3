"""Asks hipcc for its command, and clang for its jobs."""

from __future__ import annotations

import json
import os
import re
import subprocess
from dataclasses import asdict, dataclass, field

from sasswrap import compilers
from sasswrap.compilers import libraries, locate
from sasswrap.compilers.hip import unit_ids
from sasswrap.compilers.hip.command import ClangInvocation, HipccInvocation
from sasswrap.plan.model import Forward, Unfamiliar, can_write
from sasswrap.plan.recipe import Ask, Reads

_DRY = "--short-version"  # With it hipcc starts nothing, and leaves the files that it took out of archives.
_DUMP_SCRIPT = ("--start-no-unused-arguments", "-fhip-dump-offload-linker-script", "--end-no-unused-arguments")
_HIPCC_PARTS = ("hipcc.pl", "hipcc.bin", "hipvars.pm", ".hipVersion", "../lib/.hipInfo", "../share/hip/version")
#  "/usr/lib/llvm-19/bin/clang" "-cc1" "-triple" "amdgcn-amd-amdhsa" ...
_WORD = r'"((?:[^"\\]|\\.)*)"'
_JOB = re.compile(rf"^(?: \(in-process\)\n)?((?: {_WORD})+)\n", re.MULTILINE | re.DOTALL)
_HEADER = re.compile(
    r"^(?:(?!\S+: ).*clang version |Target: |Thread model: |InstalledDir: |Build config: |Configuration file: "
    r"|(?:System|User) configuration file directory: ).*\n",
    re.MULTILINE,
)
_SCRIPT = re.compile(r"^# +HIP Object Generator\n(?:(?:#|  \.|__hip_).*\n)+", re.MULTILINE)
_GCC = re.compile(r"(/[^\"]*/gcc/[^/\"]+)/(\d+)[^/\"]*/\.\./")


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

    @property
    def name(self) -> str:
        """The driver's, in its own messages."""
        version = re.search(r"clang version (\d+)", self.header)
        return "clang" if version and int(version[1]) < 17 else os.path.basename(self.driver[0])


def of(invocation: ClangInvocation, tool: str, scratch: str, ask: Ask) -> Listing:
    """Raises `Unfamiliar`, or `Forward` if hipcc would start nvcc."""
    if (
        invocation.uncacheable == "side_outputs"
        or "-" in invocation.inputs
        or not all(map(can_write, invocation.outputs))
    ):
        raise Unfamiliar
    words = [tool, *invocation.args, *(word for option in invocation.options for word in option.words)]
    if not (answer := ask(words, lambda: _Question(invocation, tool, scratch).answer())):
        raise Unfamiliar
    listing = Listing(**json.loads(answer))
    if compilers.name_of(listing.driver[0]) == "nvcc":
        raise Forward("nvcc", listing.driver[0], listing.driver[1:])
    return listing


class _Question:
    def __init__(self, invocation: ClangInvocation, tool: str, scratch: str) -> None:
        self._invocation, self._tool, self._scratch = invocation, tool, scratch
        os.makedirs(temporary := os.path.join(scratch, "driver"), exist_ok=True)
        self._env = locate.environment_for(tool) | {"TMPDIR": temporary}
        self._reads = Reads(programs=[tool])

    def answer(self) -> tuple[str | None, Reads]:
        is_hipcc = isinstance(self._invocation, HipccInvocation)
        listing = self._ask_hipcc() if is_hipcc else Listing(self._invocation.command(self._tool))
        if listing and compilers.name_of(listing.driver[0]) != "nvcc" and not self._ask_clang(listing):
            listing = None
        return json.dumps(asdict(listing), ensure_ascii=False) if listing else None, self._reads

    def _run(self, *command: str, **variables: str) -> tuple[int, str, str]:
        try:
            done = subprocess.run(
                command, env=self._env | variables, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
        except OSError:
            return 1, "", ""
        return done.returncode, os.fsdecode(done.stdout), os.fsdecode(done.stderr)

    def _ask_hipcc(self) -> Listing | None:
        home = os.path.dirname(os.path.realpath(self._tool))
        self._reads.files += [os.path.join(home, name) for name in _HIPCC_PARTS]
        if "HIP_PLATFORM" not in os.environ:  # It then goes by the compilers that it finds.
            self._reads.programs += ["clang++", "nvcc", "/usr/local/cuda/bin/nvcc"]
        _, printed, warnings = self._run(self._tool, _DRY, *self._invocation.args, HIPCC_VERBOSE="1")
        # hipcc-cmd: /usr/bin/clang++-15  -std=c++11 ... --short-version -c -x hip k.hip
        # 5.2.21153-0
        if not (found := re.fullmatch(r"(.*?)hipcc-cmd: (.*)\n\d[^\n]*\n", printed, re.DOTALL)):
            return None
        status, split, _ = self._run("/bin/sh", "-c", f"printf '%s\\0' {found[2].strip()}")
        if status or _DRY not in (words := split.split("\0")[:-1]):
            return None
        words.remove(_DRY)
        verbose = (
            f"hipcc-cmd: {found[2].replace(f' {_DRY}', '', 1)}\n"
            if os.environ.get("HIPCC_VERBOSE", "0") not in ("", "0")
            else ""
        )
        return Listing(words, warnings=warnings, printed=found[1] + verbose)

    def _ask_clang(self, listing: Listing) -> bool:
        ours = ["-###", *(_DUMP_SCRIPT if self._invocation.links else ())]
        status, printed, text = self._run(listing.driver[0], *ours, *listing.driver[1:])
        self._note_reads(listing.driver, text)
        text = _with_steady_names(text, self._env["TMPDIR"], self._scratch)
        jobs = [
            [re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, line, re.DOTALL)]
            for line, _ in _JOB.findall(text)
        ]
        listing.scripts, rest = _SCRIPT.findall(text), _SCRIPT.sub("", _JOB.sub("", text))
        for listed, real in unit_ids.corrections(jobs, listing.driver[1:], ours).items():
            jobs = [[word.replace(listed, real) for word in job] for job in jobs]
            listing.scripts = [script.replace(listed, real) for script in listing.scripts]
        listing.jobs, listing.header = jobs, "".join(_HEADER.findall(rest))
        listing.warnings += _HEADER.sub("", rest)
        return bool(jobs) and not status and not printed and "error:" not in rest

    def _note_reads(self, driver: list[str], text: str) -> None:
        """Beside the programs, what would make the driver choose other headers or options."""
        reads, home = self._reads, os.path.dirname(os.path.realpath(driver[0]))
        reads.programs.append(driver[0])
        reads.files += [*re.findall(r"^Configuration file: (.*)", text, re.MULTILINE), *self._invocation.option_files]
        reads.files += libraries.of(driver[0]) if os.path.isfile(driver[0]) else []
        triples = ["", *(f"{triple}-" for triple in re.findall(r"^Target: (.*)", text, re.MULTILINE))]
        reads.probed += [f"{home}/{triple}{name}.cfg" for triple in triples for name in ("clang", "clang++")]
        reads.probed += [
            f"{name}{ending}" for name in self._invocation.values("-include") for ending in (".pch", ".gch")
        ]
        for folder, version in dict.fromkeys(_GCC.findall(text)):
            reads.probed += [f"{folder}/{number}/crtbegin.o" for number in range(int(version), int(version) + 6)]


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
