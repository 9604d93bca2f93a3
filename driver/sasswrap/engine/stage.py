"""One block of a config, with its pass."""

from __future__ import annotations

from dataclasses import dataclass

from sasswrap.config.schema import Block
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.engine.passes import GraftPass, Pass, kinds_of
from sasswrap.ir.kinds import runs_on


@dataclass(frozen=True)
class Stage:
    block: Block
    pass_: Pass
    source: str = ""
    """The file or module of a pass that is not built in."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return kinds_of(self.pass_)

    @property
    def grafts(self) -> bool:
        return isinstance(self.pass_, GraftPass)

    @property
    def is_plugin(self) -> bool:
        return bool(self.source)

    @property
    def title(self) -> str:
        """How messages name the block."""
        return f"pass {self.block.name}" + ("" if self.block.id == self.block.name else f" ({self.block.id})")

    @property
    def number(self) -> int:
        """The block's place in the config, from 1."""
        return int(self.block.where[-1]) + 1

    def finding(self, image: str, arch: str, outcome: Outcome, message: str) -> Finding:
        """A finding about a whole image."""
        block, mode = self.block, "apply" if self.block.applies else "report"
        return Finding(block.name, self.number, block.id, mode, image, arch, None, outcome, message)

    def runs_on(self, pattern: str) -> bool:
        """Whether its pass can work on code for an architecture that the pattern names."""
        return any(runs_on(kind, pattern, self.pass_.vendors) for kind in self.kinds)

    def is_unmet_on(self, arch: str) -> bool:
        """Whether the block is to apply to this architecture by name, so that declining it fails a gate."""
        return self.block.applies and self.block.selector.names_arch(arch)
