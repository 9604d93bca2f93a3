"""Recognises the options of a command line that was written for gcc."""

from __future__ import annotations

from sasswrap.compilers.nvcc.flags import ERROR_KINDS, TABLE
from sasswrap.compilers.options import Option

_EXACT = """
-ansi -pedantic -pedantic-errors --pedantic -pthread -pipe -rdynamic -pie -no-pie -s -p -coverage --coverage
-trigraphs -undef -H -P -C -CC -dM -dD -dN -dI -MG -S -### -g0 -g1 -g2 -g3 -export-dynamic -symbolic --static
-no-canonical-prefixes -shared-libgcc -nodefaultlibs -nostartfiles -nolibc -Qunused-arguments
"""
_PREFIXES = """
-f -W -m -O -static -nostd -ggdb -gdwarf -gz -gsplit- -gno- -grecord- -gstrict- -gcolumn- -gline- -gbtf -gctf
-print- --print- -dump --sysroot= --param= -specs= --specs= --target= --gcc-toolchain= -save-temps= -B -T -z
-iquote -idirafter -imacros -isysroot -iprefix -iwithprefix
"""
_WITH_VALUE = """
-iquote -idirafter -imacros -isysroot -iprefix -iwithprefix -iwithprefixbefore --sysroot --param -specs -target
-Xassembler -Xpreprocessor -Xclang -mllvm -B -T -u -z -MQ -x
"""
# gcc lets the value of these follow with nothing between, and nvcc does not.
_JOINED = ("-MF", "-MT", "-MQ", "-isystem", "-include", "-o", "-x")
OTHER_LANGUAGES = ("assembler", "assembler-with-cpp", "c-header", "c++-header")
QUERIES = ("-S", "-###", "-fsyntax-only", "-print-", "--print-", "-dump")
"""Prefixes of the options that make gcc stop short of an object, and that nvcc has no match for."""
_ONLY_IN_NEWER_NVCC = ("-fmax-errors", "-stdlib")
_NVCC_STANDARDS = ("c++03", "c++11", "c++14", "c++17", "c++20")


def match(word: str, following: str | None) -> Option | None:
    """The option at `word`. One that is gcc's and not nvcc's has `known` false."""
    if word.startswith("@"):
        return Option("-optf", word[1:], [word], known=False)
    if word == "-" or not word.startswith("-"):
        return None
    option = TABLE.match(word, following)
    if option and not _reads_as_gcc(option):
        return option
    if word in _WITH_VALUE.split() and following is not None:
        return Option(word, following, [word, following], known=False)
    for prefix in () if option else _JOINED:
        if word.startswith(prefix):
            return Option(prefix, word[len(prefix) :], [word], known=False)
    return Option(word, None, [word], known=False)


def is_gcc_style(option: Option) -> bool:
    """False for what neither compiler knows, so that a typo gets nvcc's own message."""
    return not option.known and (
        option.value is not None
        or option.name in _EXACT.split()
        or option.name.startswith((*_PREFIXES.split(), "-std=", "--std="))
    )


def _reads_as_gcc(option: Option) -> bool:
    """Some spellings are in both compilers, and only the value tells."""
    value = option.value or ""
    if option.name == "-Werror":
        return not all(kind in ERROR_KINDS for kind in value.split(","))
    if option.name in ("-O", "-t"):
        return not value.isdigit()
    if option.name == "-x":
        return value in OTHER_LANGUAGES
    return len(option.words) == 1 and (
        option.name in _ONLY_IN_NEWER_NVCC or (option.name == "-std" and value not in _NVCC_STANDARDS)
    )
