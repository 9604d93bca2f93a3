"""Proves that a wrapper intercepts its tool: it compiles a tiny source with and without a pass."""

from __future__ import annotations

import glob
import os
import subprocess
import tempfile
from contextlib import suppress
from typing import NamedTuple

from sasswrap import files
from sasswrap.containers import walk
from sasswrap.engine.findings import Outcome
from sasswrap.errors import Error
from sasswrap.integration import places
from sasswrap.reporting import records
from sasswrap.reporting.wording import count

_SECONDS = 300
_CUDA = """
extern "C" __global__ void probe(float* p) {
  float a = p[0], b = p[1], c = p[2], k = p[3];
#pragma unroll
  for (int i = 0; i < 48; i++) { a = fmaf(a, a, k); b = fmaf(b, b, k); c = fmaf(c, c, k); }
  p[threadIdx.x] = a + b + c;
}
"""
_ROUND = "fma.rn.f32 a, a, a, k; fma.rn.f32 b, b, b, k; fma.rn.f32 c, c, c, k;\n"
_PTX = f"""
.version 7.0
.target sm_80
.address_size 64
.visible .entry probe(.param .u64 p) {{
.reg .f32 a, b, c, k; .reg .u64 at;
ld.param.u64 at, [p]; ld.global.v4.f32 {{a, b, c, k}}, [at];
{_ROUND * 48}st.global.v4.f32 [at], {{a, b, c, k}}; ret;
}}
"""
_BRANCH = "if (v[0] > *p) v[1] += *p; v[0] *= v[1];\n"
_HIP = f"""
__attribute__((device)) static void step(float* v, volatile float* p) {{ {_BRANCH * 8} }}
extern "C" __attribute__((global)) void probe(float* p) {{ float v[2] = {{p[0], p[1]}}; step(v, p); *p = v[1]; }}
"""
_GLSL = """#version 450
layout(binding = 0) buffer Data { float p[]; };
void main() { float a = p[0]; if (a > 1) a *= p[1]; p[0] = a; }
"""
_HLSL = """
RWStructuredBuffer<float> p;
[numthreads(1, 1, 1)] void main() { float a = p[0]; if (a > 1) a *= p[1]; p[0] = a; }
"""
_FOR_AMD = "--offload-arch=gfx90a --cuda-device-only -mllvm -amdgpu-inline-max-bb=1 -c -o out"
_ANY_CALL = "max_locations = 0"


class _Sample(NamedTuple):
    name: str
    text: str
    args: str
    pass_: str
    options: str = ""


_SAMPLES = {
    "nvcc": _Sample("probe.cu", _CUDA, "-arch=sm_80 -c -o out", "natural-yield"),
    "ptxas": _Sample("probe.ptx", _PTX, "-arch=sm_80 -o out", "natural-yield"),
    "hipcc": _Sample("probe.hip", _HIP, f"--hipcc-func-supp {_FOR_AMD}", "late-inline", _ANY_CALL),
    "clang": _Sample("probe.hip", _HIP, f"-x hip -O3 -nogpuinc -nogpulib {_FOR_AMD}", "late-inline", _ANY_CALL),
    "glslc": _Sample("probe.comp", _GLSL, "-o out", "promote"),
    "glslang": _Sample("probe.comp", _GLSL, "-V -o out", "promote"),
    "slangc": _Sample("probe.slang", _HLSL, "-O0 -target spirv -entry main -stage compute -o out", "promote"),
    "dxc": _Sample("probe.hlsl", _HLSL, "-spirv -O0 -T cs_6_0 -E main -Fo out", "promote"),
}


class Proof(NamedTuple):
    tool_works: bool
    intercepted: bool
    message: str


def prove(name: str, tool: str) -> Proof:
    """The project's config, cache and records have no part in it."""
    sample = _SAMPLES[name]
    with tempfile.TemporaryDirectory(prefix="sasswrap-doctor-") as folder:
        files.write(os.path.join(folder, sample.name), sample.text.encode())
        config, output = os.path.join(folder, "sasswrap.toml"), os.path.join(folder, "out")
        files.write(config, f'[[pass]]\nname = "{sample.pass_}"\nmode = "apply"\n{sample.options}'.encode())
        env = {
            key: value
            for key, value in os.environ.items()
            if not key.startswith("SASSWRAP_") or key.endswith("DISABLE")
        }
        env |= {"SASSWRAP_CONFIG": config, "SASSWRAP_CACHE_DIR": folder, "SASSWRAP_REPORT_DIR": folder}
        env |= {f"SASSWRAP_{name.upper()}": tool}
        env.setdefault("HIP_PLATFORM", "amd")  # Or hipcc hands the sample to any nvcc that it finds.
        args = [*sample.args.split(), sample.name]
        if complaint := _compile([tool, *args], folder, env):
            return Proof(False, False, f"it cannot compile a tiny source even by itself: {complaint}")
        plain = _device_code(output)
        os.unlink(output)
        if complaint := _compile([places.wrapper(name), *args], folder, env):
            return Proof(True, False, f"a tiny compile fails through the wrapper: {complaint}")
        found = map(records.read, glob.glob(os.path.join(glob.escape(folder), "*.json")))
        if not (findings := [finding for record in found if record for finding in record.findings]):
            return Proof(True, False, "no pass saw the code of a tiny compile")
        if not (edits := [finding for finding in findings if finding.outcome is Outcome.REWROTE]):
            return Proof(True, True, f"{sample.pass_} ran on a tiny compile, and found nothing to edit")
        if _device_code(output) == plain:
            return Proof(True, False, f"the edit of {sample.pass_} did not reach the output of a tiny compile")
        sites = sum(finding.rewritten for finding in edits)
        what = count(sites, "instruction") if sites else "the code"
        return Proof(True, True, f"{sample.pass_} rewrote {what} of a tiny compile, and the output shows it")


def _compile(command: list[str], folder: str, env: dict[str, str]) -> str | None:
    """What went wrong, if anything did."""
    try:
        done = subprocess.run(
            command, cwd=folder, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS, check=False
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if done.returncode:
        said = os.fsdecode(done.stderr + done.stdout).strip().splitlines()
        return next(
            (line for line in said if "error" in line.lower()), said[0] if said else f"status {done.returncode}"
        )
    return None if os.path.isfile(os.path.join(folder, "out")) else "it wrote no output"


def _device_code(path: str) -> list[bytes]:
    with suppress(Error):
        return [image.data for image, _ in walk.images(path)]
    return [files.read(path)]
