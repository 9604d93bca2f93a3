"""A plugin with which `tune` has a build hand over its PTX and LLVM IR, each with the compiler that it goes to."""

import os
import pickle
from dataclasses import dataclass, replace
from typing import Any

from sasswrap import files
from sasswrap.api import ModulePass, Selection


@dataclass(frozen=True)
class Collect(ModulePass):
    """Keep each image in a folder, as the blocks before this one have left it."""

    name = "collect-for-sweep"
    kind = ("ptx", "llvm")
    edits = False

    folder: str

    def run(self, module: Any, selection: Selection) -> list[Any]:
        data = pickle.dumps(replace(module._image, data=module.lower()))
        files.replace(os.path.join(self.folder, files.digest(data)), data)
        return []
