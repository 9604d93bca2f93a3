"""Builds examples/sgemm through sasswrap, and has NVIDIA's own tools prove what is in the program."""

from __future__ import annotations

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
EXAMPLE = ROOT / "examples" / "sgemm"
WORK = ROOT / "build" / "demo"
NVIDIA = Path(sysconfig.get_path("purelib"), "nvidia", "cu13", "bin")
ARCHITECTURES = ("sm_80", "sm_90", "sm_120")


def heading(text: str) -> None:
    print(f"\n== {text}", flush=True)


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"demo failed: {failure}")


def output_of(*command: str | Path, cwd: Path = WORK) -> str:
    return subprocess.run(command, cwd=cwd, check=True, text=True, stdout=subprocess.PIPE).stdout


def build(name: str, *make_flags: str, **variables: str) -> float:
    """Build from clean, keep the program as `name`, and return the seconds that it took."""
    make = ["make", "--no-print-directory", "-C", str(EXAMPLE)]
    subprocess.run([*make, "-s", "clean"], check=True)
    start = time.monotonic()
    done = subprocess.run([*make, *make_flags, "NVCC=sasswrap-nvcc"], env=os.environ | variables, check=False)
    require(done.returncode == 0, "the example did not build. sm_120 needs nvcc 12.8 or later")
    shutil.copy(EXAMPLE / "sgemm", WORK / name)
    return time.monotonic() - start


def disassemble(program: str) -> dict[str, tuple[str, list[int]]]:
    """By architecture: the kernel's assembly text and its 128-bit words, as cuobjdump and nvdisasm see them."""
    folder = WORK / f"{program}.cubins"
    folder.mkdir(exist_ok=True)
    output_of(NVIDIA / "cuobjdump", "-xelf", "all", WORK / program, cwd=folder)
    found = {}
    for cubin in folder.glob("*.cubin"):
        if b".text.sgemm" in cubin.read_bytes():
            listing = output_of(NVIDIA / "nvdisasm", "--print-code", "--print-instruction-encoding", cubin)
            encoding = re.compile(r"/\* 0x([0-9a-f]{16}) \*/")
            halves = [int(half, 16) for half in encoding.findall(listing)]
            words = [high << 64 | low for low, high in zip(halves[::2], halves[1::2], strict=True)]
            found[cubin.suffixes[-2][1:]] = encoding.sub("", listing), words
    return found


def prove() -> None:
    plain, patched = disassemble("plain"), disassemble("patched")
    for arch in ARCHITECTURES:
        (text, before), (patched_text, after) = plain[arch], patched[arch]
        flips = [old ^ new for old, new in zip(before, after, strict=True) if old != new]
        require(bool(flips), f"the {arch} code in the linked program is not patched")
        require(set(flips) == {1 << 109}, f"more than bit 109 differs on {arch}")
        require(text == patched_text, f"the disassembly differs on {arch}")
        print(f"{arch}: {len(flips)} of {len(before)} instructions differ, in bit 109 alone; same disassembly")


def main() -> None:
    shutil.rmtree(WORK, ignore_errors=True)
    WORK.mkdir(parents=True)
    os.environ["SASSWRAP_CACHE_DIR"] = str(WORK / "cache")

    heading("Build examples/sgemm with the real compiler alone, to compare with")
    print(f"{build('plain', '-s', SASSWRAP_DISABLE='1'):.1f} s")

    heading("make NVCC=sasswrap-nvcc")
    cold = build("patched", SASSWRAP_VERBOSE="1")

    heading("What cuobjdump and nvdisasm find in the linked program")
    prove()
    print(output_of("sasswrap", "apply", "--check", "sgemm", cwd=EXAMPLE), end="")

    heading("make clean, and build again from the cache")
    warm = build("cached", "-s", SASSWRAP_VERBOSE="1")
    require(json.loads(output_of("sasswrap", "cache", "stats", "--json"))["hits"] == 2, "the rebuild missed the cache")
    require(disassemble("cached") == disassemble("patched"), "the cached build has other device code")
    print(f"2 cache hits and the same device code: {warm:.1f} s with the link, down from {cold:.1f} s")

    heading("Run both programs")
    for program in ("plain", "patched"):
        done = subprocess.run([WORK / program], text=True, capture_output=True, check=False)
        print(f"{program}: {(done.stdout + done.stderr).strip()}")
        require("WRONG" not in done.stdout, "the kernel's result is wrong")


if __name__ == "__main__":
    main()
