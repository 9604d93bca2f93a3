"""Builds a folder that needs nothing but NVIDIA's driver, and runs it here."""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from sass_moves import shuffle
from sasswrap.containers.cubin import Cubin

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
ARCHITECTURES = "75 80 86 89 90 100 120"
NOTHING_RAN = 77
PASSES = {
    "natural-yield": "",
    "ffma-interleave": "",
    "ffma-deftz": "allow_inexact = true",  # No input or result is subnormal, so the bits must still be the same.
    "scalar-to-uniform": "experimental = true",
    "max-registers": "max_registers = 64",
    "launch-bounds": "max_threads = 256\nmin_blocks = 4",
    "launch-bounds_shared": "max_threads = 256\nmin_blocks = 4\nspill_to_shared = true",
    "cache-hints": 'eviction = "no_allocate"\nprefetch = 128',
    "ptxas-options_O1": 'flags = ["-O1"]',
    "ptxas-options_registers": 'flags = ["-maxrregcount=48", "--register-usage-level=0"]',
    "ptxas-options_cutlass": "cutlass = true",
    **{f"move-loads_up{by}": f"by = {-by}\nexperimental = true" for by in (1, 8, 64)},
    **{f"move-loads_down{by}": f"by = {by}\nexperimental = true" for by in (1, 8, 64)},
}
"""The options of each row. Its name is that of the pass, and after a `_` what tells it from the pass's other rows."""
NEIGHBOUR = HERE / "kernels" / "neighbour.cuh"


@dataclass(frozen=True)
class Kernel:
    name: str
    sources: tuple[Path, ...]
    flags: tuple[str, ...] = ()


KERNELS = (
    Kernel("sgemm", (ROOT / "examples" / "sgemm" / "sgemm.cu",)),
    Kernel("convolution", (HERE / "kernels" / "convolution.cu",), ("-ftz=true",)),
    Kernel("reduction", (HERE / "kernels" / "reduction.cu",)),
    Kernel("tensor_gemm", (HERE / "kernels" / "tensor_gemm.cu",)),
    Kernel("hashing", (HERE / "kernels" / "hashing.cu",)),
    Kernel("separable", (HERE / "kernels" / "separable.cu", HERE / "kernels" / "series.cu"), ("-ftz=true",)),
    Kernel("spilling", (HERE / "kernels" / "spilling.cu",), ("-lineinfo",)),
)


def nvcc(config: Path, *args: str | Path) -> None:
    if subprocess.call(["sasswrap-nvcc", f"--sasswrap-config={config}", *args]):
        sys.exit(f"gpu-check: cannot build {args[-1]}. SM='80 90' names the architectures that your nvcc has.")


def compile_row(kernel: Kernel, name: str, sm: str, cubin: Path, scratch: Path) -> None:
    """A cubin alone, with no PTX that a driver could run in its place."""
    config, flags = scratch / f"{name or 'plain'}.toml", (f"-arch=sm_{sm}", "-O3", *kernel.flags)
    if len(kernel.sources) == 1:
        nvcc(config, *flags, "-include", NEIGHBOUR, "-cubin", *kernel.sources, "-o", cubin)
    elif name.startswith("ptxas-options"):  # The pass refuses relocatable code.
        cubin.write_bytes(cubin.with_name(f"{kernel.name}.cubin").read_bytes())
    else:
        units = [scratch / f"{source.stem}.{sm}.cubin" for source in kernel.sources]
        for source, unit in zip(kernel.sources, units, strict=True):
            nvcc(config, *flags, "-rdc=true", "-cubin", source, "-o", unit)
        nvcc(config, *flags, "-dlink", "-cubin", *units, "-o", cubin)


def instructions(cubin: Path) -> dict[str, bytes]:
    """Of all that the row runs."""
    data = cubin.read_bytes()
    return {f.name: data[f.offset : f.offset + f.size] for f in Cubin(data).functions() if f.name != NEIGHBOUR.stem}


def build_kernel(kernel: Kernel, sm: str, folder: Path, scratch: Path) -> str:
    """Returns a line on what the passes did."""
    plain, changed = folder / f"sm_{sm}" / f"{kernel.name}.cubin", []
    compile_row(kernel, "", sm, plain, scratch)
    for name in PASSES:
        compile_row(kernel, name, sm, cubin := plain.with_suffix(f".{name}.cubin"), scratch)
        if instructions(cubin) == instructions(plain):  # The runner passes over a copy of the plain cubin.
            cubin.write_bytes(plain.read_bytes())
        else:
            changed.append(name)
    return f"sm_{sm} {kernel.name}: changed by {', '.join(changed) or 'no pass'}"


def build(folder: Path, architectures: list[str]) -> Path:
    program = folder / "gpu-check"
    program.unlink(missing_ok=True)  # It comes last, so that half a build cannot be run.
    for old in folder.glob("sm_*/*.cubin"):
        old.unlink()
        if not any(old.parent.iterdir()):
            old.parent.rmdir()
    for sm in architectures:
        (folder / f"sm_{sm}").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary, ThreadPoolExecutor(os.cpu_count()) as pool:
        scratch = Path(temporary)
        (scratch / "plain.toml").touch()
        for name, options in PASSES.items():
            block = f'[[pass]]\nname = "{name.partition("_")[0]}"\nmode = "apply"\n{options}\n'
            if name.startswith("ptxas-options"):  # The neighbour is left out, so that the cubin is a real graft.
                block += f"fn = {[kernel.name for kernel in KERNELS]}\n"
            (scratch / f"{name}.toml").write_text(f"link_wrapped = true\n{block}")
        jobs = [(kernel, sm) for sm in architectures for kernel in KERNELS]
        for line in pool.map(lambda job: build_kernel(job[0], job[1], folder, scratch), jobs):
            print(line, flush=True)
        no_runtime = ("-cudart=none", "-cudadevrt=none", "--no-device-link", "-Xlinker=--as-needed")
        nvcc(scratch / "plain.toml", "-O2", *no_runtime, HERE / "runner.c", "-ldl", "-o", program)
    return program


def main() -> int:
    parser = argparse.ArgumentParser(prog="gpu_check", description=__doc__)
    parser.add_argument("--sm", default="", help=f"the architectures (default: {ARCHITECTURES})")
    parser.add_argument("--folder", type=Path, default=ROOT / "build" / "gpu-check", help="where to build")
    parser.add_argument("--shuffles", type=int, default=0, metavar="N", help="rows of random moves for each kernel")
    options = parser.parse_args()
    words = (options.sm.strip() or ARCHITECTURES).lower().replace(",", " ").split()
    numbers = [word.removeprefix("sm_").replace(".", "") for word in words]
    if not all(map(str.isdigit, numbers)):
        parser.error("--sm takes numbers, as in '80 90'")
    program = build(options.folder.resolve(), list(dict.fromkeys(numbers)))
    if options.shuffles:
        print(f"{shuffle.add_rows(program.parent, options.shuffles):,} random moves are in the rows named shuffle.")
    print(f"\nTo check another machine, copy {program.parent} there and run its {program.name}.\n", flush=True)
    status = subprocess.call([program])
    return 0 if status == NOTHING_RAN else status


if __name__ == "__main__":
    sys.exit(main())
