"""The pass `ptxas-options`."""

import os
from collections.abc import Sequence
from dataclasses import dataclass

from sasswrap.api import OptionError
from sasswrap.api.ptx import GraftPass, Options


@dataclass(frozen=True)
class PtxasOptions(GraftPass):
    """Assemble each kernel with flags of ptxas, a controls file or a schedule of its own."""

    name = "ptxas-options"

    flags: tuple[str, ...] = ()
    controls: str | None = None
    cutlass: bool | None = None

    def check(self, folder: str) -> None:
        try:
            options = self.options(folder)
        except ValueError as error:
            raise OptionError("flags", str(error)) from None
        if options == Options():
            raise OptionError("flags", 'or controls or cutlass must be set for ptxas-options, as in flags = ["-O2"].')
        if options.controls and not os.path.isfile(options.controls):
            raise OptionError("controls", f"names {options.controls}, which is no file. Correct the path.")

    def reads(self, folder: str) -> Sequence[str]:
        return [self.controls] if self.controls else []

    def options(self, folder: str) -> Options:
        controls = self.controls and os.path.normpath(os.path.join(folder, os.path.expanduser(self.controls)))
        return Options.of(self.flags, controls or None, self.cutlass)
