"""A call's findings, gathered by function."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from sasswrap.config.names import demangle
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.ir.kinds import TITLES
from sasswrap.reporting.wording import near, some, spill_line

Figures = dict[str, int | None]
_MAX_EDITED_LINES = 8

BY_WEIGHT = (
    Outcome.FLAGGED,
    Outcome.DECLINED,
    Outcome.UNDECIDED,
    Outcome.REWROTE,
    Outcome.WOULD_REWRITE,
    Outcome.DEFERRED,
    Outcome.UNCHANGED,
)
"""What most needs a look comes first."""


@dataclass
class Kernel:
    """One function of one image, or with no name the image as a whole."""

    image: str
    arch: str
    kind: str
    function: str | None
    caller: str | None
    findings: list[Finding] = field(default_factory=list)
    spill_lines: list[dict[str, Any]] = field(default_factory=list)
    edited_lines: list[dict[str, Any]] = field(default_factory=list)
    """The source lines of the instructions that were rewritten, or would be."""

    @property
    def target(self) -> str:
        """The architecture, and the kind of code if that is not what the compile ends in."""
        return f"{self.arch} {TITLES[self.kind]}" if self.kind in ("ptx", "llvm") else self.arch

    @property
    def title(self) -> str:
        if self.function is None:
            return "(all functions)"
        return demangle(self.function) + (f" (part of {demangle(self.caller)})" if self.caller else "")

    @property
    def outcome(self) -> Outcome:
        return min((finding.outcome for finding in self.findings), key=BY_WEIGHT.index)

    @property
    def source_lines(self) -> list[str]:
        """A sentence for the lines that spill, and one for those that are edited."""
        spills = some(map(spill_line, self.spill_lines))
        edits = some((f"{near(line['file'])}:{line['line']}" for line in self.edited_lines), _MAX_EDITED_LINES)
        verb = "edited" if self.sites(Outcome.REWROTE) else "would edit"
        return [f"spills at {spills}"] * bool(spills) + [f"{verb} {edits}"] * bool(edits)

    def sites(self, outcome: Outcome) -> int:
        return sum(finding.rewritten for finding in self.findings if finding.outcome is outcome)

    @property
    def before(self) -> Figures:
        return figures(self.findings[0])[0]

    @property
    def after(self) -> Figures:
        """As it was built. Blocks in report mode do not count."""
        applied = [finding for finding in self.findings if finding.outcome is Outcome.REWROTE]
        return figures(applied[-1])[1] if applied else self.before

    def record(self) -> dict[str, object]:
        return {
            "image": self.image,
            "arch": self.arch,
            "kind": self.kind or None,
            "function": self.function,
            "demangled": self.function and demangle(self.function),
            "caller": self.caller,
            "outcome": self.outcome.value,
            "rewritten": self.sites(Outcome.REWROTE),
            "would_rewrite": self.sites(Outcome.WOULD_REWRITE),
            "before": self.before,
            "after": self.after,
            "spill_lines": self.spill_lines,
            "edited_lines": self.edited_lines,
            "findings": [finding.record() for finding in self.findings],
        }


def figures(finding: Finding) -> tuple[Figures, Figures]:
    """Before and after one block. A function that it deleted has none after."""
    if not (detail := finding.detail):
        known: Figures = {"instructions": finding.instructions} if finding.function else {}
        return known, known
    return detail["before"], {} if detail.get("removed") else detail.get("after", detail["before"])


def gather(findings: list[Finding]) -> list[Kernel]:
    found: dict[tuple[str, str, str, str | None, str | None], Kernel] = {}
    for finding in findings:
        detail = finding.detail or {}
        key = (finding.image, finding.arch, detail.get("kind", ""), finding.function, detail.get("caller"))
        kernel = found.setdefault(key, Kernel(*key))
        # The same PTX goes through the passes twice if it is both compiled and embedded.
        if kernel.kind != "ptx" or finding not in kernel.findings:
            kernel.findings.append(finding)
    return list(found.values())
