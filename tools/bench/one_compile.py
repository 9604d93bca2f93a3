"""Times one compile of each kind: plain, as a miss, after an edit to the config, and as a hit."""

from __future__ import annotations

import os
import shutil
import time
from dataclasses import dataclass
from pathlib import Path

from bench.timer import CCACHE, NVCC, ROOT, SCCACHE, YIELD, Timer, fresh_timer, print_table

HITS = 101
KERNEL = "\n__global__ void added(int* out) {{ *out = {}; }}\n"
LATE_INLINE = '[[pass]]\nname = "late-inline"\nmode = "apply"\nid = "{}"\n'
FIVE_PASSES = '[[pass]]\nname = "specialise"\nmode = "apply"\nvalues = {{ STEPS = {} }}\n' + "".join(
    f'[[pass]]\nname = "{name}"\nmode = "apply"\n' for name in ("promote", "structurize", "break-flags", "simplify")
)
RATIOS = {
    "miss / plain": ("miss", "plain"),
    "plain / after a config edit": ("plain", "after a config edit"),
    "hit / plain": ("hit", "plain"),
    "hit / ccache's": ("hit", "ccache's hit"),
}


@dataclass(frozen=True)
class Subject:
    source: Path
    compiler: tuple[str, ...]
    config: str
    addition: str
    """Text for the source's end, which with a new number makes a miss in every step."""
    rounds: int
    peers: tuple[str, ...]


CUDA = (NVCC, "-arch=sm_80")
HIP = ("hipcc", "--hipcc-func-supp", "--offload-arch=gfx90a")
SHADER_INPUT = "\nlayout(location = 9) in float added{};\n"
SUBJECTS = [
    Subject(ROOT / "tests/data/sgemm.cu", CUDA, YIELD, KERNEL, 15, (CCACHE, SCCACHE)),
    Subject(ROOT / "tests/data/thrust_sort.cu", CUDA, YIELD, KERNEL, 5, (CCACHE, SCCACHE)),
    Subject(ROOT / "examples/hip/surface.hip", HIP, LATE_INLINE, KERNEL, 7, (CCACHE,)),
    Subject(ROOT / "examples/shaders/scene.frag", ("glslc",), FIVE_PASSES, SHADER_INPUT, 21, ()),
]


def measure(subject: Subject, timer: Timer) -> dict[str, str]:
    """The runs alternate, so that a busy moment hits all alike."""
    source, config = timer.folder / subject.source.name, timer.folder / "sasswrap.toml"
    plain = [*subject.compiler, "-c", source.name, "-o", "out.o"]
    wrapped = ["sasswrap", *plain]
    timer.env["HIP_PLATFORM"] = "amd"
    for number in range(subject.rounds + 1):
        source.write_text(subject.source.read_text() + subject.addition.format(number))
        config.write_text(subject.config.format(2))
        timer.run("plain", plain)
        timer.run("miss" if number else "first miss in an empty cache", wrapped)
        config.write_text(subject.config.format(3))
        timer.run("after a config edit", wrapped)
    _hits(subject, timer, plain)
    return timer.cells(RATIOS) | {"memory of a hit": f"{timer.megabytes(wrapped):.1f} MB"}


def _hits(subject: Subject, timer: Timer, plain: list[str]) -> None:
    full = {"SASSWRAP_CACHE_DIR": str(timer.folder / "full")}
    shutil.copytree(timer.env["SASSWRAP_CACHE_DIR"], full["SASSWRAP_CACHE_DIR"])
    _pad(timer.folder / "full" / "entries", 100_000)
    os.sync()
    # Neither cache trusts the time stamp of a file that has just changed.
    time.sleep(2)
    for number in range(HITS + 2):
        is_warm = number >= 2
        timer.run("hit" * is_warm, ["sasswrap", *plain])
        timer.run("hit among 100,000 entries" * is_warm, ["sasswrap", *plain], **full)
        if CCACHE in subject.peers:
            timer.run("ccache's hit" * is_warm, [CCACHE, *plain])
    if SCCACHE in subject.peers:
        with timer.sccache():
            for label in ["", *["sccache's hit"] * 5]:
                timer.run(label, [SCCACHE, *plain])


def _pad(entries: Path, count: int) -> None:
    for _ in range(count):
        path = entries / os.urandom(1).hex() / os.urandom(19).hex()
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(b"sasswrap cache 0\n")


def main() -> None:
    columns = {}
    for subject in SUBJECTS:
        with fresh_timer() as timer:
            columns[subject.source.name] = measure(subject, timer)
    print_table(columns)
