"""The Shader builders: GLSL, HLSL and Slang to SPIR-V."""

from __future__ import annotations

import re
from typing import Any

from SCons.Builder import Builder
from SCons.Node.FS import find_file
from SCons.Scanner import FindPathDirs, ScannerBase

from sasswrap_scons.action import WrappedAction

_COMMANDS = {
    "glslc": "$GLSLCFLAGS $_SASSWRAP_INCLUDE $_CPPDEFFLAGS $_CPPINCFLAGS $_SASSWRAP_SOURCE -o $TARGET",
    "glslang": "-V --quiet $GLSLANGFLAGS $_SASSWRAP_INCLUDE $_CPPDEFFLAGS $_CPPINCFLAGS $_SASSWRAP_SOURCE -o $TARGET",
    "slangc": "$_SASSWRAP_SOURCE -target spirv $SLANGCFLAGS $_SASSWRAP_INCLUDE $_CPPDEFFLAGS $_CPPINCFLAGS -o $TARGET",
    "dxc": "-spirv $DXCFLAGS $_SASSWRAP_INCLUDE $_CPPDEFFLAGS $_CPPINCFLAGS $_SASSWRAP_SOURCE -Fo $TARGET",
}
FLAGS = tuple(f"{tool.upper()}FLAGS" for tool in _COMMANDS)
_BY_SUFFIX = {".slang": "slangc", ".hlsl": "dxc"}
_INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.MULTILINE)
_IMPORT = re.compile(r'\b(?:import|__include)\s+(?:"([^"]+)"|([\w.]+))\s*;')


def add_builders(env: Any) -> None:
    actions = {
        tool: WrappedAction(f"$_SASSWRAP_{tool.upper()} {words}", tool, "$SHADERCOMSTR")
        for tool, words in _COMMANDS.items()
    }

    def by_suffix(source: Any, target: Any, env: Any, for_signature: bool) -> WrappedAction:
        return actions[_BY_SUFFIX.get(source[0].get_suffix(), "glslc")]

    common = {
        "suffix": lambda env, sources: f"{sources[0].get_suffix()}.spv",  # a.vert and a.frag are often side by side.
        "source_scanner": ScannerBase(_scan, "shader", path_function=FindPathDirs("CPPPATH"), recursive=True),
        "single_source": True,
    }
    env["BUILDERS"]["Shader"] = Builder(generator=by_suffix, **common)
    for tool, action in actions.items():
        env["BUILDERS"][f"{tool.capitalize()}Shader"] = Builder(action=action, **common)


def _scan(node: Any, env: Any, path: Any) -> list[Any]:
    text = node.rfile().get_text_contents()
    names = _INCLUDE.findall(text)
    for quoted, dotted in _IMPORT.findall(text):
        stem = quoted.removesuffix(".slang") or dotted.replace(".", "/")
        names += [f"{stem}.slang", f"{stem.replace('_', '-')}.slang"]
    found = (find_file(name, (node.dir, *path)) for name in dict.fromkeys(names))
    return [file for file in found if file]
