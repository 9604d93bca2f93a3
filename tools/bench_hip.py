"""Times sasswrap beside hipcc and ccache, and prints the table in docs/hip.md."""

from __future__ import annotations

import tempfile
from pathlib import Path

from bench import CCACHE, HITS, ROOT, Bench, print_table

HIPCC = ("hipcc", "--hipcc-func-supp", "--offload-arch=gfx90a")
SOURCES = [ROOT / "examples" / "hip" / "surface.hip", ROOT / "tests" / "data" / "wide.hip"]
ROUNDS = 7
CONFIG = '[[pass]]\nname = "late-inline"\nmode = "apply"\n'
RATIOS = {
    "hit / ccache's hit": ("hit", "ccache hit"),
    "miss with no pass / plain": ("miss with no pass", "plain"),
    "the same, in CPU time": ("miss with no pass, CPU time", "plain, CPU time"),
}


def measure(source: Path, folder: Path) -> dict[str, str]:
    """Each miss has a new macro. So the tools are hashed already, as in all but a cache's first compile."""
    bench, config = Bench(source, folder, HIPCC), folder / "sasswrap.toml"
    bench.env["HIP_PLATFORM"] = "amd"
    wrapped = ["sasswrap", *bench.compile]
    bench.run("", wrapped)
    for number in range(ROUNDS):
        bench.run("plain", bench.compile)
        for label, text in (("miss with no pass", ""), ("after adding late-inline", f"{CONFIG}id = '{number}'")):
            config.write_text(text)
            bench.run(label, [*wrapped, f"-DROUND_{number}"])
    for number in range(HITS + 1):
        for label, command in (("hit", wrapped), ("ccache hit", [CCACHE, *bench.compile])):
            bench.run(label if number else "", command)
    return bench.column(RATIOS)


def main() -> None:
    columns = []
    for source in SOURCES:
        with tempfile.TemporaryDirectory() as folder:
            columns.append(measure(source, Path(folder)))
    print_table([source.name for source in SOURCES], columns)


if __name__ == "__main__":
    main()
