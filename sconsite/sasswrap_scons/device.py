"""CUDA and HIP: their sources in Object, Program and the library builders, and links by their own compilers."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import SCons.Defaults
import SCons.Tool
from SCons.Builder import Builder
from SCons.Scanner.C import CScanner
from SCons.Subst import Literal
from SCons.Tool.linkCommon import smart_link

from sasswrap_scons import compilation_db, config
from sasswrap_scons.action import WrappedAction


@dataclass(frozen=True)
class Language:
    name: str
    suffix: str
    tool: str
    flags: str
    link_options: tuple[str, ...] = ()

    def action(self, mode: str, shared: bool = False) -> WrappedAction:
        host = "$SHCXXFLAGS $SHCCFLAGS" if shared else "$CXXFLAGS $CCFLAGS"
        compiler, options = f"$_SASSWRAP_{self.tool.upper()}", f"{host} ${self.flags} $_SASSWRAP_INCLUDE $_CCCOMCOM"
        command = f"{compiler} -o $TARGET {mode} {options} $_SASSWRAP_SOURCE"
        return WrappedAction(command, self.tool, f"${self.tool.upper()}COMSTR")


CUDA = Language("Cuda", ".cu", "nvcc", "NVCCFLAGS")
HIP = Language("Hip", ".hip", "hipcc", "HIPFLAGS", ("--hip-link",))
FLAGS = (CUDA.flags, HIP.flags)
_IMAGES = {
    "Cubin": (CUDA, "-cubin", ".cubin"),
    "Fatbin": (CUDA, "-fatbin", ".fatbin"),
    "Ptx": (CUDA, "-ptx", ".ptx"),
    "CodeObject": (HIP, "--genco", ".hsaco"),
}
_AT_THE_LINK = {"-dc": "-rdc=true", "--device-c": "-rdc=true"}
_SCANNER = CScanner()


def add_builders(env: Any) -> None:
    builders = env["BUILDERS"]
    for suffix in (".cu", ".cuh", ".hip"):
        SCons.Tool.SourceFileScanner.add_scanner(suffix, _SCANNER)
    for language in (CUDA, HIP):
        for objects, shared in zip(SCons.Tool.createObjBuilders(env), (False, True), strict=True):
            by_suffix, as_named = (language.action(mode, shared) for mode in ("-c", f"-c -x {language.suffix[1:]}"))
            objects.add_action(language.suffix, by_suffix)
            objects.add_emitter(language.suffix, partial(_emit_object, language, by_suffix, shared))
            builders[f"{'Shared' * shared}{language.name}Object"] = _builder(
                as_named, f"${'SH' * shared}OBJSUFFIX", partial(_emit_object, language, as_named, shared)
            )
    for name, (language, mode, suffix) in _IMAGES.items():
        builders[name] = _builder(action := language.action(mode), suffix, partial(_emit, action))
    env["SMARTLINK"] = _linker


def _builder(action: WrappedAction, suffix: str, emitter: Any) -> Any:
    return Builder(action=action, suffix=suffix, emitter=emitter, source_scanner=_SCANNER, single_source=True)


def _emit(action: WrappedAction, target: Any, source: Any, env: Any) -> Any:
    compilation_db.enter(action.cmd_list, target, source, env)
    return target, source


def _emit_object(language: Language, action: WrappedAction, shared: bool, target: Any, source: Any, env: Any) -> Any:
    if language is HIP:  # clang links an object with any other ending without its relocatable device code.
        target = [node if str(node).endswith(".o") else node.dir.File(f"{node.name}.o") for node in target]
    mark(target, language, env)
    emit = SCons.Defaults.SharedObjectEmitter if shared else SCons.Defaults.StaticObjectEmitter
    return emit(*_emit(action, target, source, env), env)


def mark(nodes: Any, language: Language, env: Any) -> None:
    for node in nodes:
        node.attributes.sasswrap = (language, env)


def _marks(nodes: Any) -> Iterator[tuple[Language, Any]]:
    """Those of the device objects among `nodes`, and inside the static libraries among them."""
    for node in nodes:
        if found := getattr(node.attributes, "sasswrap", None):
            yield found
        elif str(node).endswith((".a", ".o", ".os")):
            yield from _marks(node.sources)


def _linker(source: Any, target: Any, env: Any, for_signature: bool) -> Any:
    """The device compiler links whatever holds its objects: it knows its runtime, and does the device link."""
    marks = list(_marks([*source, *(target[0].implicit or ())])) if target else []
    if not marks:
        return smart_link(source, target, env, for_signature)
    language, compiled_in = next((found for found in marks if found[0] is CUDA), marks[0])
    flags_of = (each.subst_list(f"${language.flags}", target=target, source=source)[0] for each in (env, compiled_in))
    flags = [_AT_THE_LINK.get(str(word), str(word)) for word in next(filter(None, flags_of), [])]
    words = [
        *_without_language(flags),
        *language.link_options,
        *([config.signature(env, None)] if for_signature else []),
    ]
    return [f"$_SASSWRAP_{language.tool.upper()}", *map(Literal, words)]


def _without_language(flags: list[str]) -> Iterator[str]:
    """After `-x`, objects would be read as sources."""
    words = iter(flags)
    for word in words:
        if word in ("-x", "--x"):
            next(words, None)
        elif word not in ("-x=cu", "--x=cu", "-xhip"):
            yield word
