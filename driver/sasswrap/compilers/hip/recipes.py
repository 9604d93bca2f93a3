"""What each of clang's jobs depends on."""

from __future__ import annotations

import os
import re

from sasswrap import files
from sasswrap.compilers import host, libraries
from sasswrap.compilers.hip.jobs import Job
from sasswrap.counters import Uncacheable
from sasswrap.plan.recipe import HeaderSearch, Reads, Recipe

_FOLDERS = ("-I", "-isystem", "-iquote", "-idirafter", "-c-isystem", "-cxx-isystem", "-internal-isystem")
_UNCACHEABLE = {
    "side_outputs": re.compile(
        r"-(split-dwarf-output|opt-record-file|serialize-diagnostic-file|stack-usage-file|stats-file|dependency-dot"
        r"|coverage-(notes|data)-file|ftest-coverage|ftime-(trace|report)|header-include-file|diagnostic-log-file"
        r"|fthin-link-bitcode|-?save-temps|-?Map|-?(time-passes|stats$|info-output-file|pass-remarks-output|dot-))"
    ),
    "hidden_inputs": re.compile(
        r"-(load$|fpass-plugin|fmodule|fimplicit-module|fprebuilt-module|include-pch|ivfsoverlay|iwith|iframework|F"
        r"|remap-file|chain-include)|="
    ),
    **host.IN_MACROS,
    "verbose": re.compile(r"-v$"),
}
_READS_A_FILE = re.compile(rb'\.inc(?:bin\b|lude\s*\\?")')
#   header_0 [ shape="box", label="usr/include/stdio.h"];
_NODE = re.compile(r'label="(.*)"\];$', re.MULTILINE)


def why_uncacheable(job: Job) -> str | None:
    return next((reason for reason, pattern in _UNCACHEABLE.items() if any(map(pattern.match, job.words))), None)


def of(job: Job, work: list[str], scratch: str, more_outputs: list[str], others: list[Job]) -> Recipe:
    """`work` is the job's command as it will run. `others` are all the plan's jobs."""
    inputs = list(filter(os.path.isfile, job.named))
    outputs = [*job.outputs, *job.values("-dependency-file"), *more_outputs]
    reads_headers, graph = job.is_compile and job.value("-x") != "ir", _graph(job, scratch)

    def reads(messages: bytes) -> Reads:
        found = Reads([job.words[0]], libraries.of(job.words[0]) + host.quoted_files(messages))
        if reads_headers:
            found.searches.append(_search(job, graph))
        elif job.is_compile or job.is_assembler or (job.is_device_link and any(p.endswith(".bc") for p in inputs)):
            # In bitcode, assembly cannot be seen. A front end that was taken from the cache has none of this sort.
            ran = [other for other in others if other.is_device and os.path.exists(_graph(other, scratch))]
            texts = {*inputs, *(path for other in ran for path in _search(other, _graph(other, scratch)).used)}
            is_users_bitcode = job.words[-1].endswith(".bc") and not job.words[-1].startswith(scratch)
            if any(_READS_A_FILE.search(files.read(path)) for path in texts) or is_users_bitcode:
                raise Uncacheable("hidden_inputs")
        found.opaque = any(
            word.startswith(("-debug-info-kind", "-emit-llvm-bc", "-compress", "-flto")) for word in job.words
        )
        return found

    # A job writes one depfile, and the user's may leave out the system's headers. The graph has them all.
    work = [*work[:2], "-dependency-dot", graph, *work[2:]] if reads_headers else work
    return Recipe(job.words, inputs, outputs, reads, work=work, mapped=host.mapped_folders(job.words))


def _graph(job: Job, scratch: str) -> str:
    return os.path.join(scratch, f"{files.digest(os.fsencode(job.outputs[0]))}.dot")


def _search(job: Job, graph: str) -> HeaderSearch:
    folders = [*job.values(*_FOLDERS, "-internal-externc-isystem"), *filter(None, job.joined("-I"))]
    folders += [os.path.join(folder, "include") for folder in job.values("-resource-dir")]
    forced = host.forced_includes(job.words)
    # The graph leaves out a forced header that includes nothing.
    used = [job.words[-1], *filter(os.path.isfile, (os.path.join(f, name) for name in forced for f in ("", *folders)))]
    for label in _NODE.findall(os.fsdecode(files.read(graph))):
        name = re.sub(r"\\(.)", r"\1", label)
        # It takes the system root off each path, and that is a slash unless one is named.
        roots = dict.fromkeys(("", "/", *job.values("-isysroot")))
        if not (present := [root + name for root in roots if os.path.isfile(root + name)]):
            raise Uncacheable("hidden_inputs")
        used += present
    return HeaderSearch(list(dict.fromkeys(used)), folders, forced, compiled=True)
