"""The adapter for dxc. It is written from the documented command line, so the command is never altered."""

from __future__ import annotations

import os

from sasswrap.compilers import options
from sasswrap.compilers.options import Option
from sasswrap.compilers.shaders.planner import ShaderCompiler

_OUTPUTS = ("-Fre", "-Frs", "-Fsh", "-Fo", "-Fh", "-Fc", "-Fe", "-Fd", "-getprivate")
_FLAGS = f"""
{"= ".join(_OUTPUTS)}= -Fi= -MF= -I= -D= -E= -T= -Vn= -HV= -setrootsignature= -setprivate= -verifyrootsignature=
-rootsig-define= -exports= -encoding= -external= -external-fn= -import-binding-table= -validator-version=
-default-linkage= -auto-binding-space= -force-rootsig-ver= -opt-enable= -opt-disable= -Emit-pristine
-spirv -MD -M -P -help,--help,-?,--help-hidden --version -ast-dump -Odump -dumpbin -link -ftime-report -ftime-trace
"""
_JOINED = f"{' '.join(_OUTPUTS)} -Fi -MF -I -D -E -T -Vn"


class Dxc(ShaderCompiler):
    table = options.Table(_FLAGS, joined=_JOINED)
    version_pattern = r"(\d+(?:\.\d+)+)"

    def __init__(self, args: list[str]) -> None:
        super().__init__(args)
        self.scan(
            options.with_response_files(args, lambda text: options.split(text.replace("\\", "\\\\")), self.option_files)
        )
        written = [path for flag in _OUTPUTS if (path := self.last(flag))]
        self.prints_code = not self.has("-Fo", "-Fh", "-Fc")
        if self.has("-MD", "-MF") and self.inputs:
            self.depfiles = [self.last("-MF") or os.path.splitext(self.inputs[0])[0] + ".d"]
        # Some versions write the depfile and nothing else, and a folder after -Fd gets a file named by a hash.
        products = {path: self.inputs for path in written if not path.endswith(("/", "\\"))}
        self.may_skip_outputs = True
        only_tells = self.has("-M", "-help", "--version", "-ast-dump", "-Odump", "-dumpbin") and not products
        self.settle(self.inputs, products, only_tells or self.has("-P"))

    def match(self, word: str, following: str | None) -> Option:
        """A flag may start with a slash, and so may a path."""
        option = super().match(f"-{word[1:]}" if word[:1] == "/" and not os.path.isfile(word) else word, following)
        option.words[0] = word
        return option
