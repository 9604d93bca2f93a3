"""The pass `patch`."""

import os
from dataclasses import dataclass

from sasswrap.api import Decline, Function, FunctionPass, OptionError, PassError, SavedPatch, Violation


@dataclass(frozen=True)
class Patch(FunctionPass):
    """Make a hand edit that `sasswrap diff --patch` saved, if the compiler's code is still the same."""

    name = "patch"
    idempotent = True

    path: str
    experimental: bool = False

    def check(self, folder: str) -> None:
        try:
            object.__setattr__(self, "_saved", SavedPatch.read(os.path.join(folder, self.path)))
        except OSError as error:
            raise OptionError("path", f"names {error.filename}, which cannot be read: {error.strerror}.") from None
        except ValueError as error:
            raise OptionError("path", f"names {self.path}, which is not a patch: {error}.") from None

    def check_apply(self) -> None:
        if self.saved.has_moves and not self.experimental:
            raise OptionError("experimental", f"= true is needed to apply {self.path}, which moves instructions.")

    def reads(self, folder: str) -> list[str]:
        return [self.path]

    @property
    def saved(self) -> SavedPatch:
        saved: SavedPatch = vars(self)["_saved"]
        return saved

    def wants(self, function: Function) -> bool:
        return bool(self.saved.entries_for(function))

    def run(self, function: Function) -> None:
        named = self.saved.entries_for(function)
        if not (entries := [entry for entry in named if entry.arch.rstrip("af") == function.arch.rstrip("af")]):
            raise Decline(f"{self.path} is for {', '.join(sorted({entry.arch for entry in named}))}")
        digest = SavedPatch.digest(function)
        if any(digest == entry.after for entry in entries):
            return
        if not (entry := next((entry for entry in entries if digest == entry.before), None)):
            raise Violation(
                f"the compiler's code has changed since {self.path} was saved, so the edit must be made and saved again"
            )
        entry.apply(function)
        if SavedPatch.digest(function) != entry.after:
            raise PassError(f"the edits in {self.path} do not give the bytes that it is pinned to. Save it again")
