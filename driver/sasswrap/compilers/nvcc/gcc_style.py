"""Turns a command line that nvcc refuses for its gcc-style options into one that it takes."""

from __future__ import annotations

import os
import re
import shlex
from dataclasses import dataclass, field, replace

from sasswrap.compilers.nvcc import listing
from sasswrap.compilers.nvcc.command import NvccInvocation
from sasswrap.compilers.nvcc.gcc_flags import OTHER_LANGUAGES, QUERIES, is_gcc_style
from sasswrap.compilers.nvcc.listing import Line, Role
from sasswrap.compilers.options import INPUT, Option
from sasswrap.errors import Error
from sasswrap.graph.child import ask_afresh

_VERSIONED_LIBRARY = re.compile(r".*\.so(\.\d+)+$")
_ONLY_THE_HOST_COMPILER = (*QUERIES, "-m32", "-mx32", "-MG")
_ONLY_FOR_C = re.compile(
    r"--?std=(c|gnu|iso9899:)\d|-ansi$|-W(no-|error=)?(strict-prototypes|missing-prototypes|old-style-def|old-style-decl"
    r"|implicit|nested-externs|declaration-after-statement|bad-function-cast|pointer-sign|c\+\+-compat|int-conversion"
    r"|incompatible-pointer-types|jump-misses-init|missing-parameter-type|discarded-qualifiers|override-init)"
)
# nvcc's generated C++ has line markers, which these reject.
_NOT_FOR_GENERATED_CODE = re.compile(r"--?pedantic|-W(error=)?pedantic$")
_GOVERNS_WHAT_FOLLOWS = re.compile(r"-Wl,.*-(whole-archive|Bstatic|push-state)")
_CPP_STANDARD = re.compile(r"--?std=(?:c|gnu)\+\+(\w\w)$")
_STANDARD_YEARS = {"98": "03", "0x": "11", "1y": "14", "1z": "17", "2a": "20", "2b": "23"}


@dataclass
class Translation:
    """nvcc moves linker options away from the inputs they govern, and gives host options to every language.

    So such options cross it as stand-ins, and are put in their place in the steps afterwards.
    """

    args: list[str] = field(default_factory=list)
    stand_ins: dict[str, Option] = field(default_factory=dict)

    def restore(self, line: Line) -> Line:
        for stand_in, option in self.stand_ins.items():
            if stand_in in line.words:
                words = option.words if _belongs_in(line, option) else []
                text = line.text.replace(f'"{stand_in}"', stand_in).replace(stand_in, shlex.join(words))
                restored = tuple(new for old in line.words for new in (words if old == stand_in else [old]))
                line = replace(line, text=text, words=restored)
        return line


def _belongs_in(line: Line, option: Option) -> bool:
    if _ONLY_FOR_C.match(option.name):
        return line.value("-x") == "c"
    if _NOT_FOR_GENERATED_CODE.match(option.name):
        return line.value("-x") is not None and not any(
            w.startswith(("-D__CUDACC", "-D__CUDA_ARCH__")) for w in line.words
        )
    has_device_code = option.name == "-l" or _is_scons_object(option)
    return line.role is Role.HOST_LINK or (line.role is Role.DEVICE_LINK and has_device_code)


def is_needed(invocation: NvccInvocation) -> bool:
    return any(is_gcc_style(option) or _is_foreign_input(option) for option in invocation.own_options)


def command(invocation: NvccInvocation, tool: str) -> list[str]:
    """The command as written if nvcc takes it, and the nearest that works if not."""
    if not is_needed(invocation) or _is_taken(tool, invocation.args):
        return [tool, *invocation.args]
    if wants_host_compiler(invocation):
        chosen = invocation.last("-ccbin") or os.environ.get("NVCC_CCBIN") or "gcc"
        words = [word for option in invocation.own_options if option.name != "-ccbin" for word in option.words]
        return [os.path.join(chosen, "gcc") if os.path.isdir(chosen) else chosen, *words]
    placed = [option.name for option in invocation.own_options if _GOVERNS_WHAT_FOLLOWS.match(option.name)]
    args = translate(invocation, with_stand_ins=False).args
    if placed and invocation.links and not invocation.is_query and _is_taken(tool, args):
        raise Error(f"{placed[0]} cannot keep its place in this link, which nvcc must run by itself. Link with g++.")
    return [tool, *args]


def _is_taken(tool: str, args: list[str]) -> bool:
    return not ask_afresh(listing.dry_run(tool, args, ""))[0].status


def wants_host_compiler(invocation: NvccInvocation) -> bool:
    """nvcc has no way to do this, and there is no device code in it."""
    return not invocation.device_sources and (
        invocation.last("-x") in OTHER_LANGUAGES
        or any(option.name.startswith(_ONLY_THE_HOST_COMPILER) for option in invocation.own_options)
    )


def translate(invocation: NvccInvocation, with_stand_ins: bool) -> Translation:
    result = Translation()
    options = invocation.own_options
    in_order = with_stand_ins and invocation.mode is None and not invocation.has("-dlink", "-lib")
    in_order &= any(not option.known or _is_foreign_input(option) for option in options if _is_for_the_linker(option))
    levels = [option for option in options if option.name.startswith("-O") and option.name != "-Ofc"]
    for option in options:
        selective = _ONLY_FOR_C.match(option.name) or _NOT_FOR_GENERATED_CODE.match(option.name)
        if in_order and _is_for_the_linker(option):
            result.args.append(stand_in := f"sasswrap_stand_in_{len(result.stand_ins)}.o")
            result.stand_ins[stand_in] = _as_gcc_spells_it(option)
        elif selective and any(not source.endswith(".c") for source in invocation.sources):
            if with_stand_ins:
                result.args += ["-Xcompiler", stand_in := f"-Dsasswrap_stand_in_{len(result.stand_ins)}_"]
                result.stand_ins[stand_in] = option
        elif option not in levels[:-1]:  # For gcc the last level counts.
            result.args += _translated(option, bool(invocation.device_sources))
    return result


def _is_versioned_library(option: Option) -> bool:
    return option.name == INPUT and bool(_VERSIONED_LIBRARY.match(option.value or ""))


def _is_scons_object(option: Option) -> bool:
    return option.name == INPUT and (option.value or "").endswith(".os")


def _is_foreign_input(option: Option) -> bool:
    """The linkers take it, and nvcc does not know its ending."""
    return _is_versioned_library(option) or _is_scons_object(option)


def _is_for_the_linker(option: Option) -> bool:
    return option.name in ("-l", "-Xlinker") or option.name.startswith("-Wl,") or _is_foreign_input(option)


def _as_gcc_spells_it(option: Option) -> Option:
    if option.name not in ("-l", "-Xlinker"):
        return option
    items = (option.value or "").split(",")
    words = [word for item in items for word in ([f"-l{item}"] if option.name == "-l" else ["-Xlinker", item])]
    return Option(option.name, option.value, words)


def _translated(option: Option, has_device_code: bool) -> list[str]:
    if _is_versioned_library(option):
        return ["-Xlinker", _quoted(option.words[0])]
    if not is_gcc_style(option) or option.name.startswith(_ONLY_THE_HOST_COMPILER):
        return option.words
    if option.name in ("-o", "-x", "-MF", "-MT", "-MQ", "-isystem", "-include", "-optf"):
        return ["-MT" if option.name == "-MQ" else option.name, option.value or ""]
    # The device compiler has to parse the same C++ as the host compiler.
    standard = _CPP_STANDARD.match(option.name) if has_device_code else None
    own = [f"-std=c++{_STANDARD_YEARS.get(standard[1], standard[1])}"] if standard else []
    return own + [word for given in option.words for word in ("-Xcompiler", _quoted(given))]


def _quoted(word: str) -> str:
    """nvcc splits the value at commas and then hands it to the shell as it is."""
    return re.sub(r'([\\,"])', r"\\\1", shlex.quote(word))
