"""The adapter for dxc. It is written from the documented command line, so the command is never altered."""

from __future__ import annotations

import os

from sasswrap import files
from sasswrap.compilers import options
from sasswrap.compilers.options import Option
from sasswrap.compilers.shaders.command import ShaderInvocation
from sasswrap.errors import Error

_OUTPUTS = ("-Fre", "-Frs", "-Fsh", "-Fo", "-Fh", "-Fc", "-Fe", "-Fd", "-getprivate")
_FLAGS = f"""
{"= ".join(_OUTPUTS)}= -Fi= -MF= -I= -D= -E= -T= -Vn= -HV= -setrootsignature= -setprivate= -verifyrootsignature=
-rootsig-define= -exports= -encoding= -external= -external-fn= -import-binding-table= -validator-version=
-default-linkage= -auto-binding-space= -force-rootsig-ver= -opt-enable= -opt-disable= -Emit-pristine
-spirv -MD -M -P -help,--help,-?,--help-hidden --version -ast-dump -Odump -dumpbin -link -ftime-report -ftime-trace
"""
_JOINED = f"{' '.join(_OUTPUTS)} -Fi -MF -I -D -E -T -Vn"
_UNCACHEABLE = {"-external": "hidden_inputs", "-ftime-report": "verbose", "-ftime-trace": "side_outputs"}
_MAX_DEPTH = 32


class DxcInvocation(ShaderInvocation):
    table = options.Table(_FLAGS, joined=_JOINED)
    plugins = ("libdxcompiler", "libdxil")
    version_pattern = r"(\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.scan(self._opened(args, 0))
        written = [path for flag in _OUTPUTS if (path := self.last(flag))]
        self.prints_code = not self.has("-Fo", "-Fh", "-Fc")
        if self.has("-MD", "-MF") and self.inputs:
            self.depfiles = [self.last("-MF") or os.path.splitext(self.inputs[0])[0] + ".d"]
        # Some versions write the depfile and nothing else, and a folder after -Fd gets a file named by a hash.
        self.uncacheable = next((reason for flag, reason in _UNCACHEABLE.items() if self.has(flag)), None)
        if any(path.endswith(("/", "\\")) for path in written):
            self.uncacheable = "side_outputs"
        products = {path: self.inputs for path in written if not path.endswith(("/", "\\"))}
        self.may_skip_outputs = True
        only_tells = self.has("-M", "-help", "--version", "-ast-dump", "-Odump", "-dumpbin") and not products
        self.settle(self.inputs, products, only_tells or self.has("-P"))

    def _opened(self, words: list[str], depth: int) -> list[str]:
        result = []
        for word in words:
            if not (word.startswith("@") and os.path.isfile(word[1:])):
                result.append(word)
            elif depth >= _MAX_DEPTH:
                raise Error(f"option files nest over {_MAX_DEPTH} deep at {word[1:]}. Does one include itself?")
            else:
                self.option_files.append(word[1:])
                result += self._opened(
                    options.split(os.fsdecode(files.read(word[1:])).replace("\\", "\\\\")), depth + 1
                )
        return result

    def match(self, word: str, following: str | None) -> Option:
        """A flag may start with a slash, and so may a path."""
        option = super().match(f"-{word[1:]}" if word[:1] == "/" and not os.path.isfile(word) else word, following)
        option.words[0] = word
        return option
