"""Times structurize and break-flags on inputs of growing size, and prints figures for docs/shader-passes.md."""

from __future__ import annotations

import os
import subprocess
import tempfile
from pathlib import Path

from spirv_bench import measure, medians

CONFIG = '[[pass]]\nname = "structurize"\nmode = "apply"\n[[pass]]\nname = "break-flags"\nmode = "apply"\n'
GLSL_LOOP = "for (uint i = 0u; i < d[{0}]; i++) {{ if (i == v) {{ v ^= i; break; }} v += d[i]; }}\n"
REGION_LOOP = """h{0}(%v{0}: u32): %c{0}: bool = icmp.lt %v{0}, %0  branch %c{0}, b{0}, h{1}(%v{0})
b{0}: %w{0}: u32 = iadd %v{0}, %0  %e{0}: bool = icmp.eq %w{0}, %0  branch %e{0}, x{0}, h{0}(%w{0})
x{0}: output 0.x = %w{0}  jump h{1}(%0)
"""


def write_inputs(folder: Path, loops: int) -> None:
    """A run of loops with two exits each, in both IRs."""
    body = "".join(REGION_LOOP.format(n, n + 1) for n in range(loops))
    (folder / "in.ir").write_text(
        f"iridia-ir 1\nfn main {{\n%0: u32 = input 0.x  jump h0(%0)\n{body}h{loops}(%1: u32): return\n}}\n"
    )
    body = "".join(map(GLSL_LOOP.format, range(loops)))
    (folder / "in.comp").write_text(
        f"#version 450\nlayout(binding = 0) buffer B {{ uint d[]; }};\n"
        f"void main() {{ uint v = d[0];\n{body}d[0] = v; }}"
    )
    lines = subprocess.check_output(["glslc", "-S", "in.comp", "-o", "-"], cwd=folder).splitlines()
    stripped = b"\n".join(line for line in lines if b"Merge" not in line)
    subprocess.run(
        ["spirv-as", "--target-env", "vulkan1.0", "-", "-o", "in.spv"], input=stripped, cwd=folder, check=True
    )


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        os.environ["SASSWRAP_CACHE_DIR"] = f"{name}/cache"
        (folder / "sasswrap.toml").write_text(CONFIG)
        print("| loops | SPIR-V | region IR |\n|---|---|---|")
        for loops in (1, 300, 3000):
            write_inputs(folder, loops)
            commands = [("sasswrap", "apply", file, "-o", "out") for file in ("in.spv", "in.ir")]
            times = [medians([measure(folder, *command) for _ in range(3)])[1] for command in commands]
            print(f"| {loops:,} |", *(f"{ms / 1000:.2f} s |" for ms in times))


if __name__ == "__main__":
    main()
