"""Times `inspect --save` beside cuobjdump, and `diff` on two large baselines and on ever longer shaders.

It then takes the peak memory of each verb on images that unpack to the limit. Arguments are the libraries to save.
"""

from __future__ import annotations

import hashlib
import os
import random
import re
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import lz4.block
import zstandard

ROOT = Path(__file__).resolve().parents[1]
CUDA = ROOT / ".toolkits" / "cuda13" / "bin"
KERNELS, LIMIT = 50_000, 1 << 30
# A child's peak memory starts from its parent's, so a small process stands between. It adds up the workers' too.
LAUNCH = """
import os, sys, time
def resident(pid):
    try:
        pages = int(open(f"/proc/{pid}/statm").read().split()[1])
        return pages * 4 + sum(map(resident, open(f"/proc/{pid}/task/{pid}/children").read().split()))
    except OSError:
        return 0
quiet = [(os.POSIX_SPAWN_OPEN, n, os.devnull, os.O_WRONLY, 0) for n in (1, 2)]
pid, peak = os.posix_spawnp(sys.argv[1], sys.argv[1:], os.environ, file_actions=quiet), 0
while not (ended := os.wait4(pid, os.WNOHANG))[0]:
    peak = max(peak, resident(pid))
    time.sleep(0.01)
print(os.waitstatus_to_exitcode(ended[1]), ended[2].ru_utime + ended[2].ru_stime, max(peak, ended[2].ru_maxrss))
"""


def measure(*command: str | Path, runs: int = 5) -> tuple[float, float, float]:
    """The least seconds on the clock and of CPU time, and the most megabytes."""
    samples = []
    for _ in range(runs):
        start = time.perf_counter()
        status, seconds, peak = subprocess.check_output([sys.executable, "-S", "-c", LAUNCH, *command]).split()
        if int(status) not in (0, 1):
            raise subprocess.CalledProcessError(int(status), command)
        samples.append((time.perf_counter() - start, float(seconds), int(peak) * 1024 / 1e6))
    clock, cpu, memory = zip(*samples, strict=True)
    return min(clock), min(cpu), max(memory)


def row(title: str, figures: tuple[float, float, float]) -> None:
    print(f"| {title} | {figures[0]:.2f} s | {figures[1]:.2f} s | {figures[2]:,.0f} MB |", flush=True)


def baselines(libraries: list[str]) -> None:
    lines: list[str] = []
    for library in libraries:
        name = os.path.basename(library)
        row(f"`cuobjdump -res-usage` {name}", measure(CUDA / "cuobjdump", "-res-usage", library))
        row(f"`inspect --save` {name}", measure("sasswrap", "inspect", library, "--save", "saved"))
        header, *saved = Path("saved").read_text().splitlines()
        lines += [line for line in saved if "registers=" in line]
    chance = random.Random(1)
    lines = sorted(chance.sample(lines, min(KERNELS, len(lines))))
    Path("old").write_text("\n".join([header, *lines]))

    def changed(line: str) -> str:
        line = re.sub(r"registers=(\d+)", lambda old: f"registers={int(old[1]) + chance.randint(-2, 2)}", line)
        return re.sub(r"size=(\d+)\t\w+", lambda old: f"size={int(old[1]) + 128}\t{chance.getrandbits(48):012x}", line)

    for share in (0.01, 1):
        Path("new").write_text("\n".join([header, *(changed(x) if chance.random() < share else x for x in lines)]))
        figures = measure("sasswrap", "diff", "old", "new", "--fail-on", "spills,occupancy,size=5%")
        row(f"`diff` of two baselines of {len(lines):,} kernels, {share:.0%} changed", figures)


def shaders() -> None:
    Path("sasswrap.toml").write_text('[[pass]]\nname = "promote"\nmode = "apply"\n')
    for size in (300, 3000):
        steps = "".join(f"float v{n} = 0; if (d[{n}] > 0) v{n} = d[{n + 1}]; a += v{n};\n" for n in range(size))
        functions = "".join(f"void f{n}() {{ float v = d[{n}]; d[{n + 1}] = v * v; }}\n" for n in range(size))
        calls = "".join(f"f{n}();" for n in range(size))
        head = "#version 450\nlayout(binding = 0) buffer B { float d[]; };\n"
        Path("s.comp").write_text(f"{head}{functions}void main() {{ float a = 0; {steps}{calls} d[0] = a; }}")
        subprocess.run(["glslc", "s.comp", "-o", "old.spv"], check=True)
        records = os.environ | {"SASSWRAP_REPORT_DIR": f"records{size}", "SASSWRAP_NO_CACHE": "1"}
        subprocess.run(["sasswrap-glslc", "s.comp", "-o", "new.spv"], check=True, env=records)
        for command in ("diff old.spv new.spv", "inspect old.spv --code", f"report records{size} --html page.html"):
            title = f"`{command.split()[0]}` on {os.path.getsize('old.spv') // 1000:,} kB of SPIR-V"
            row(title, measure("sasswrap", *command.split(), runs=2))


def fatbin(kind: int, flags: int, data: bytes) -> bytes:
    packed = zstandard.compress(data) if flags == 0x8000 else lz4.block.compress(data, store_size=False)
    payload = packed + bytes(4096 - len(packed) % 8)
    entry = struct.pack("<HHIQI8xI8xQ8xQ", kind, 0x101, 64, len(payload), len(packed), 80, flags | 0x11, len(data))
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(entry) + len(payload)) + entry + payload


def bundle(code: bytes) -> bytes:
    target = b"hipv4-amdgcn-amd-amdhsa--gfx90a"
    head = b"__CLANG_OFFLOAD_BUNDLE__" + struct.pack("<4Q", 1, 4096, len(code), len(target)) + target
    packed = zstandard.compress(plain := head.ljust(4096, b"\0") + code)
    return struct.pack("<4sHHQQ8s", b"CCOB", 3, 1, 32 + len(packed), len(plain), hashlib.md5(plain).digest()) + packed


def large_images() -> Iterator[tuple[str, bytes, bytes]]:
    """The title of each, and two files that differ."""
    source = ROOT / "tests" / "data" / "sgemm.cu"
    for mode in ("ptx", "cubin"):
        subprocess.run([CUDA / "nvcc", f"-{mode}", "-arch=sm_80", source, "-o", f"k.{mode}"], check=True)
    subprocess.run([CUDA / "ptxas", "-arch=sm_80", "-O1", "k.ptx", "-o", "other.cubin"], check=True)
    cubins = [Path(name).read_bytes() for name in ("k.cubin", "other.cubin")]
    for codec, flags in (("zstd", 0x8000), ("LZ4", 0x2000)):
        old, new = (fatbin(2, flags, cubin.ljust(LIMIT, b"\0")) for cubin in cubins)
        yield f"a padded cubin, {codec}", old, new
    old, new = (fatbin(2, 0x8000, _with_a_large_section(cubin)) for cubin in cubins)
    yield "a cubin with a large section", old, new
    ptx = Path("k.ptx").read_bytes()
    old, new = (fatbin(1, 0x8000, text.ljust(LIMIT, b"\n")) for text in (ptx, ptx.replace(b"add.s32", b"sub.s32")))
    yield "PTX", old, new
    objects = []
    for body in ("", 'call void asm sideeffect "s_nop 0", ""()'):
        Path("k.ll").write_text(f"define amdgpu_kernel void @k() {{ {body}\nret void }}")
        subprocess.run(
            ["clang-19", "-w", "--target=amdgcn-amd-amdhsa", "-mcpu=gfx90a", "-nogpulib", "-c", "k.ll"], check=True
        )
        objects.append(bundle(Path("k.o").read_bytes().ljust(LIMIT - 4096, b"\0")))
    yield "an offload bundle", objects[0], objects[1]


def _with_a_large_section(cubin: bytes) -> bytes:
    """Its .debug_frame, which is section 4, is moved to the end and fills the rest."""
    data = bytearray(cubin.ljust(LIMIT, b"\0"))
    struct.pack_into("<2Q", data, struct.unpack_from("<Q", cubin, 40)[0] + 4 * 64 + 24, len(cubin), LIMIT - len(cubin))
    return bytes(data)


def limit() -> None:
    Path("sasswrap.toml").write_text('[[pass]]\nname = "natural-yield"\nmode = "apply"\n')
    for title, old, new in large_images():
        Path("old").write_bytes(old)
        Path("new").write_bytes(new)
        verbs = ["inspect old", "inspect old --save saved", "diff old new", "harvest old -o code", "apply old -o out"]
        verbs += ["apply --check new"] + ["lift old", "verify old", "roundtrip old", "crosscheck old"] * (
            "cubin" in title
        )
        peaks = {verb: measure("sasswrap", *verb.split(), runs=1)[2] * 1e6 / LIMIT for verb in verbs}
        print(f"| {title} | {', '.join(f'`{verb}` {peak:.2f}' for verb, peak in peaks.items())} |", flush=True)


def main() -> None:
    libraries = list(map(os.path.abspath, sys.argv[1:]))
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        print("| command | time | CPU time | peak memory |")
        baselines(libraries)
        shaders()
        print("\n| 1 GiB of | peak memory in GiB |")
        limit()


if __name__ == "__main__":
    main()
