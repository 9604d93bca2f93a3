"""The settings that put a build system's compiles through sasswrap."""

from __future__ import annotations

import glob
import os
import re
import shlex
import shutil
from collections.abc import Iterable

from sasswrap.compilers import locate
from sasswrap.config import find
from sasswrap.config.document import Document
from sasswrap.config.settings import CacheSettings, tools
from sasswrap.errors import Error
from sasswrap.integration import places, shims, state
from sasswrap.integration.settings import Settings

_MAKE_VARIABLES = {
    "NVCC": "nvcc",
    "HIPCC": "hipcc",
    "GLSLC": "glslc",
    "GLSLANG": "glslang",
    "SLANGC": "slangc",
    "DXC": "dxc",
}
_PROGRAMS = {**{tool: tool for tool in _MAKE_VARIABLES.values()}, "glslangValidator": "glslang"}
_CLEAN_ONCE = "Clean once. If the build has no depfiles (-MD), also clean after each edit to the config."


def _named_config(document: Document | None) -> dict[str, str]:
    """A config that was found by search will be found again, and nearer ones still count."""
    return {"SASSWRAP_CONFIG": document.path} if document and document.explicit else {}


def _installed_programs(document: Document | None) -> dict[str, str]:
    """The wrapper for each program that is there. Builds take a stand-in for a missing one as the real thing."""
    found = state.real_tools(document)
    return {name: places.wrapper(tool) for name, tool in _PROGRAMS.items() if tool in found}


def make(document: Document | None) -> Settings:
    """A variable in MAKEFLAGS overrides the Makefile's own, as on the command line."""
    wrappers = {name: places.wrapper(tool) for name, tool in _MAKE_VARIABLES.items()}
    earlier = re.findall(r"(?:\\.|\S)+", os.environ.get("MAKEFLAGS", ""))
    words = [word for word in earlier if word.partition("=")[0] not in wrappers]
    words += [f"{name}=" + re.sub(r"([\\ ])", r"\\\1", shlex.quote(path)) for name, path in wrappers.items()]
    notes = [
        "These replace the Makefile's own values. If it names a compiler that is not on PATH, set SASSWRAP_NVCC.",
        "For a Makefile that has other variables or none, `sasswrap init --print` shows the command.",
        _CLEAN_ONCE,
        "For pattern rules that follow the config: include $(shell sasswrap env mk)",
    ]
    return Settings({"MAKEFLAGS": " ".join(words), **_named_config(document)}, notes=notes)


def cmake(document: Document | None) -> Settings:
    toolchain = places.shared("cmake", "sasswrap", "toolchain.cmake")
    variables = {"CMAKE_TOOLCHAIN_FILE": toolchain, "SASSWRAP_EXECUTABLE": places.wrapper("nvcc").removesuffix("-nvcc")}
    if (earlier := os.environ.get("CMAKE_TOOLCHAIN_FILE")) and not earlier.endswith("sasswrap/toolchain.cmake"):
        variables["SASSWRAP_CHAINLOAD_TOOLCHAIN_FILE"] = earlier
    notes = [
        "Then configure a new build folder. If the command, a preset or the project names a toolchain file,",
        "leave these settings out, and add:",
        "  " + shlex.quote(f"-DCMAKE_PROJECT_TOP_LEVEL_INCLUDES={toolchain}"),
    ]
    return Settings(variables | _named_config(document), notes=notes)


def meson(document: Document | None) -> Settings:
    def quoted(word: str) -> str:
        if re.search(r"['\n]", word):
            raise Error(f"a Meson native file cannot hold the path {word!r}. Rename it.")
        return f"'{word}'"

    options = [f"{find.ARGUMENT}={path}" for path in _named_config(document).values()]
    programs = {"cuda": places.wrapper("nvcc"), **_installed_programs(document)}
    configured = tools(document).get("nvcc")
    if configured or os.environ.get("SASSWRAP_NVCC"):  # Neither is sure to reach the build, and a link in it.
        script = shims.script("nvcc", os.path.abspath(locate.find("nvcc", None, configured)))
        programs["cuda"] = programs["nvcc"] = os.path.join(shims.folder({"sasswrap-nvcc": script}, {}), "sasswrap-nvcc")
    entries = [f"{name} = [{', '.join(map(quoted, [path, *options]))}]" for name, path in programs.items()]
    notes = ["Save this as sasswrap.ini, then: meson setup build --native-file sasswrap.ini"]
    return Settings(file=["[binaries]", *entries], notes=notes)


def scons(document: Document | None) -> Settings:
    site = places.scons_site()
    if site.split() != [site]:  # SCons splits SCONSFLAGS at every space.
        site = os.path.join(shims.folder({}, {"site": site}), "site")
    flags = [word for word in os.environ.get("SCONSFLAGS", "").split() if word != f"--site-dir={site}"]
    notes = [
        'The compilers in a project\'s own commands are wrapped. Where it lists its tools without "default", '
        'env.Tool("sasswrap") adds the builders.',
        f"Without this setting: env.Tool('sasswrap', toolpath=[{os.path.join(site, 'site_tools')!r}])",
    ]
    return Settings({"SCONSFLAGS": " ".join([*flags, f"--site-dir={site}"]), **_named_config(document)}, notes=notes)


def bazel(document: Document | None) -> Settings:
    """The digest is in each action's key, as the sandbox hides from Bazel what the wrapper reads."""
    cache = CacheSettings(document).dir
    os.makedirs(cache, exist_ok=True)  # The sandbox refuses a writable path that is not there.
    variables = {"SASSWRAP_CACHE_DIR": cache, "SASSWRAP_DIGEST": state.digest(document)[0]}
    variables |= {"SASSWRAP_CONFIG": document.path} if document else {}
    variables |= {
        f"SASSWRAP_{tool.upper()}": path for tool, path in state.real_tools(document).items() if tool in _PROGRAMS
    }
    flags = [*(f"--action_env={name}={value}" for name, value in variables.items()), f"--sandbox_writable_path={cache}"]
    notes = [
        "Import this from .bazelrc, and write it again after each edit to the config or a plugin.",
        f"Make {places.wrapper('nvcc')} the compiler of your CUDA toolchain; its actions must take --action_env.",
        "For remote execution, declare the wrapper, its Python and the config as inputs of the toolchain.",
    ]
    return Settings(file=[f"build {shlex.quote(flag)}" for flag in flags], notes=notes)


def pytorch(document: Document | None) -> Settings:
    """The config is part of the command, so that ninja rebuilds for a first or another one."""
    words = [places.wrapper("nvcc"), *([f"{find.ARGUMENT}={document.path}"] if document else [])]
    variables = {
        "PYTORCH_NVCC": shlex.join(words).replace("$", "$$"),
        "TORCH_EXTENSION_SKIP_NVCC_GEN_DEPENDENCIES": "0",
        **state.nvcc_of_cuda_home(document),
    }
    if not shutil.which("ninja"):
        raise Error("PyTorch would build with plain nvcc, because ninja is not on PATH. Run `pip install ninja`.")
    return Settings(variables, notes=["PyTorch reads this only when it builds with ninja: do not set use_ninja=False."])


def _toolkit_links(document: Document | None, parts: Iterable[str]) -> dict[str, str]:
    """Links to those parts of the real nvcc's toolkit that are there."""
    if not (nvcc := state.real_tools(document).get("nvcc")):
        return {}
    home = os.path.dirname(os.path.dirname(os.path.realpath(nvcc)))
    paths = (path for part in parts for path in glob.glob(os.path.join(glob.escape(home), part)))
    return {os.path.relpath(path, home): path for path in paths}


def toolkit(document: Document | None) -> str:
    """A folder that is the CUDA toolkit, but for a wrapper in the place of its nvcc."""
    nvcc = os.path.abspath(locate.find("nvcc", None, tools(document).get("nvcc")))
    links = _toolkit_links(document, ("*", "bin/*"))
    links = {name: target for name, target in links.items() if name not in ("bin", "bin/nvcc", "bin/nvcc.profile")}
    return shims.folder({"bin/nvcc": shims.script("nvcc", nvcc)}, links)


def path(document: Document | None) -> Settings:
    """A build may look for the toolkit above the nvcc on PATH, so its headers and libraries are there too."""
    links = {f"bin/{name}": wrapper for name, wrapper in _installed_programs(document).items()}
    links |= _toolkit_links(document, ("include", "lib", "lib64", "nvvm", "targets"))
    variables = {"PATH": shims.first_on_path(shims.folder({}, links)), **_named_config(document)}
    return Settings(variables, notes=["For builds that call a compiler by its name.", _CLEAN_ONCE])
