"""The settings for JIT compilers. They compile where no config is found, and have caches of their own."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys

from sasswrap.cache.key import AUDITOR
from sasswrap.compilers import locate
from sasswrap.config import settings
from sasswrap.config.document import Document
from sasswrap.errors import Error
from sasswrap.integration import places, shims, state
from sasswrap.integration.settings import Settings

_TRITON_TOOLS = {"TRITON_PTXAS_PATH": "ptxas", "TRITON_PTXAS_BLACKWELL_PATH": "ptxas-blackwell"}
_FIND_TRITON = "import importlib.util; print(importlib.util.find_spec('triton').submodule_search_locations[0])"
_IN_PROCESS_XLA = ("--xla_gpu_enable_libnvptxcompiler", "--xla_gpu_enable_libnvjitlink")
_HOOKS = "libsasswrap-rtc.so"
_AGAIN = "The cache folder is named after the passes: run this again after each edit to the config or a plugin."


def _config(document: Document | None) -> dict[str, str]:
    if document is None:
        raise Error("no sasswrap.toml was found above the working directory. Run `sasswrap init`, or give --config.")
    return {"SASSWRAP_CONFIG": document.path}


def _real(tool: str, document: Document | None) -> str:
    return os.path.abspath(locate.find(tool, None, settings.tools(document).get(tool)))


def _cache_by_digest(variable: str, default: str, document: Document | None) -> dict[str, str]:
    base = re.sub(r"/sasswrap-[0-9a-f]{16}$", "", os.environ.get(variable) or os.path.expanduser(default))
    return {variable: os.path.join(base, f"sasswrap-{state.digest(document)[0][:16]}")}


def _tools_of_triton() -> str | None:
    """The folder with Triton's own assemblers, in the Python on PATH or else in ours."""
    for python in filter(None, (shutil.which("python"), shutil.which("python3"), sys.executable)):
        done = subprocess.run([python, "-c", _FIND_TRITON], capture_output=True, check=False)
        if done.returncode == 0:
            return os.path.join(os.fsdecode(done.stdout.strip()), "backends", "nvidia", "bin")
    return None


def triton(document: Document | None) -> Settings:
    """Each variable gets a wrapper around the ptxas that Triton would have run, as it writes PTX for that one."""
    config, scripts = _config(document), {}
    is_chosen = os.environ.get("SASSWRAP_PTXAS") or "ptxas" in settings.tools(document)
    bundled = None if is_chosen else _tools_of_triton()
    variables, notes = {}, []
    for variable, name in _TRITON_TOOLS.items():
        given = "" if is_chosen else os.environ.get(variable, "")
        own = [shims.real_behind(given), *(os.path.join(bundled, n) for n in (name, "ptxas") if bundled)]
        real = next(filter(os.path.isfile, own), None)
        variables[variable] = places.wrapper("ptxas")
        if real:
            scripts[name] = shims.script("ptxas", os.path.abspath(real))
        notes.append(f"{variable} wraps {real or _real('ptxas', document)}")
    if scripts:
        folder = shims.folder(scripts, {})
        variables |= {
            variable: os.path.join(folder, name) for variable, name in _TRITON_TOOLS.items() if name in scripts
        }
    return Settings(variables | config, notes=[*notes, "Triton's cache follows the config from each new process on."])


def deepgemm(document: Document | None) -> Settings:
    variables = {"DG_JIT_NVCC_COMPILER": places.wrapper("nvcc"), "DG_JIT_USE_NVRTC": "0", **_config(document)}
    variables |= state.nvcc_of_cuda_home(document)
    return Settings(variables | _cache_by_digest("DG_JIT_CACHE_DIR", "~/.deep_gemm", document), notes=[_AGAIN])


def nvrtc(document: Document | None) -> Settings:
    """The dynamic loader takes the auditor into each program, and that finds the hooks beside itself."""
    config, libraries = _config(document), {name: places.native(name) for name in (AUDITOR, _HOOKS)}
    if not all(map(os.path.isfile, libraries.values())):
        raise Error("sasswrap was installed with no C compiler, so it cannot reach NVRTC. Install it again with one.")
    auditor = libraries[AUDITOR]
    if set(auditor) & set(":$"):  # The loader splits LD_AUDIT at colons, and expands dollar signs.
        auditor = os.path.join(shims.folder({}, libraries), AUDITOR)
    others = [path for path in os.environ.get("LD_AUDIT", "").split(":") if path and os.path.basename(path) != AUDITOR]
    variables = {"LD_AUDIT": ":".join([*others, auditor]), "_SASSWRAP_COMMAND": places.command("sasswrap"), **config}
    return Settings(variables, notes=["The disk caches of CuPy, numba-cuda and cuda.core follow the config."])


def cupy(document: Document | None) -> Settings:
    variables = {"NVCC": places.wrapper("nvcc"), **_config(document), **state.nvcc_of_cuda_home(document)}
    if os.path.isfile(places.native(_HOOKS)):
        variables |= nvrtc(document).variables
        notes = []
    else:
        notes = ['With no C compiler at the install, only code with backend="nvcc" is reached.', _AGAIN]
    return Settings(variables | _cache_by_digest("CUPY_CACHE_DIR", "~/.cupy/kernel_cache", document), notes=notes)


def jax(document: Document | None) -> Settings:
    """XLA takes `bin/ptxas` from the toolkit's folder before PATH, so it gets a folder with that and libdevice."""
    config, ptxas = _config(document), _real("ptxas", document)
    toolkits = [os.path.dirname(os.path.dirname(os.path.realpath(path))) for path in (ptxas, *locate.places("ptxas"))]
    nvvm = next(filter(os.path.isdir, (os.path.join(toolkit, "nvvm") for toolkit in toolkits)), None)
    root = shims.folder({}, {"bin/ptxas": places.wrapper("ptxas"), **({"nvvm": nvvm} if nvvm else {})})
    flags = dict.fromkeys(_IN_PROCESS_XLA, "false") | {"--xla_gpu_cuda_data_dir": root}
    earlier = [word for word in os.environ.get("XLA_FLAGS", "").split() if word.partition("=")[0] not in flags]
    variables = {
        "XLA_FLAGS": " ".join([*earlier, *(f"{flag}={value}" for flag, value in flags.items())]),
        "CUDA_ROOT": root,
        "SASSWRAP_PTXAS": ptxas,
        **config,
    }
    if not os.environ.get("JAX_COMPILATION_CACHE_DIR"):
        return Settings(
            variables, notes=["If your code sets a compilation cache, name it after `sasswrap env digest`."]
        )
    return Settings(variables | _cache_by_digest("JAX_COMPILATION_CACHE_DIR", "", document), notes=[_AGAIN])
