"""Times promote and simplify on ever longer shaders."""

from __future__ import annotations

import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

CONFIG = '[[pass]]\nname = "promote"\nmode = "apply"\n[[pass]]\nname = "simplify"\nmode = "apply"\n'
STATEMENT = "uvec2 v{0} = v.yx; for (uint i = 0u; i < d[{0}]; i++) {{ if (i == v.x) break; v{0}.x += i; }} v += v{0};\n"


def measure(folder: Path, *command: str) -> tuple[float, float]:
    """Milliseconds on the clock, and of CPU time."""
    start = time.perf_counter()
    child = subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return 1000 * (time.perf_counter() - start), 1000 * (usage.ru_utime + usage.ru_stime)


def medians(samples: list[tuple[float, float]]) -> list[float]:
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def growth(folder: Path) -> None:
    print("\n| loops | SPIR-V | `sasswrap apply`, CPU | without spirv-val |\n|---|---|---|---|")
    for loops in (1, 100, 1000, 10000):
        body = "".join(map(STATEMENT.format, range(loops)))
        (folder / "long.comp").write_text(
            "#version 450\nlayout(binding = 0) buffer B { uint d[]; };\n"
            f"void main() {{ uvec2 v = uvec2(d[0], d[1]);\n{body}d[0] = v.x + v.y; }}\n"
        )
        measure(folder, "glslc", "long.comp", "-o", "long.spv")
        apply = (shutil.which("sasswrap") or "sasswrap", "apply", "long.spv", "-o", "out.spv")
        cpu = [medians([measure(folder, *start, *apply) for _ in range(3)])[1] for start in ((), ("env", "PATH=/"))]
        print(
            f"| {loops:,} | {(folder / 'long.spv').stat().st_size // 1000:,} kB |", *(f"{ms:,.0f} ms |" for ms in cpu)
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["SASSWRAP_CACHE_DIR"] = f"{name}/cache"
        (Path(name) / "sasswrap.toml").write_text(CONFIG)
        growth(Path(name))


if __name__ == "__main__":
    main()
