"""Times sasswrap beside hipcc, ccache and glslc, and prints the tables in docs/hip.md and docs/shaders.md."""

from __future__ import annotations

import shutil
import sys
import tempfile
from pathlib import Path

from bench import CCACHE, HITS, ROOT, Bench, print_table

HIPCC = ("hipcc", "--hipcc-func-supp", "--offload-arch=gfx90a")
RATIOS = {
    "hit / ccache's hit": ("hit", "ccache hit"),
    "plain / hit": ("plain", "hit"),
    "miss with no pass / plain": ("miss with no pass", "plain"),
    "miss with the passes / plain": ("miss with the passes", "plain"),
    "the same, in CPU time": ("miss with the passes, CPU time", "plain, CPU time"),
}


def measure(source: Path, compiler: tuple[str, ...], passes: list[str], rounds: int) -> dict[str, str]:
    """Each miss has one more macro, so that the tools are hashed already."""
    with tempfile.TemporaryDirectory() as folder:
        bench, config = Bench(source, Path(folder), compiler), Path(folder, "sasswrap.toml")
        bench.env["HIP_PLATFORM"] = "amd"
        wrapped, blocks = (
            ["sasswrap", *bench.compile],
            "".join(f'[[pass]]\nname = "{name}"\nmode = "apply"\n' for name in passes),
        )
        bench.run("", wrapped)
        for number in range(rounds):
            bench.run("plain", bench.compile)
            for label, text in (("miss with the passes", blocks), ("miss with no pass", "")):
                config.write_text(text)
                bench.run(label, [*wrapped, f"-DROUND_{number}_{len(text)}"])
        shutil.rmtree(Path(folder, "few"))
        bench.run("", wrapped)
        config.write_text(blocks)
        bench.run("after a config edit", wrapped)
        peers = [("ccache hit", [CCACHE, *bench.compile])] * (source.suffix == ".hip")
        for number in range(HITS + 1):
            for label, command in [("hit", wrapped), *peers]:
                bench.run(label * bool(number), command)
        return bench.column({label: pair for label, pair in RATIOS.items() if pair[0] in bench.times})


def main() -> None:
    if sys.argv[1:] != ["shaders"]:
        sources = [ROOT / "examples" / "hip" / "surface.hip", ROOT / "tests" / "data" / "wide.hip"]
        print_table([path.name for path in sources], [measure(path, HIPCC, ["late-inline"], 5) for path in sources])
    if sys.argv[1:] != ["hip"]:
        sources = [ROOT / "examples" / "shaders" / "scene.frag"]
        print_table(
            [path.name for path in sources],
            [measure(path, ("glslc",), ["promote", "simplify"], 21) for path in sources],
        )


if __name__ == "__main__":
    main()
