"""The problems that fail `sasswrap report --check`, and the warnings that do not."""

from __future__ import annotations

from dataclasses import dataclass, field

from sasswrap.config.names import demangle
from sasswrap.engine.findings import Finding, Outcome
from sasswrap.reporting.blocks import Work
from sasswrap.reporting.builds import Build
from sasswrap.reporting.kernels import Kernel
from sasswrap.reporting.records import Product, Record
from sasswrap.reporting.wording import near, some


@dataclass
class Verdict:
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def judge(build: Build, calls: list[tuple[Record, list[Kernel]]], blocks: list[Work]) -> Verdict:
    verdict = Verdict(warnings=list(build.unreadable))
    for record, kernels in calls:
        flagged = [(k, f) for k in kernels for f in k.findings if f.outcome is Outcome.FLAGGED]
        verdict.problems += [
            f"{f.id} flagged {k.title} for {k.target} in {near(k.image)}: {f.message}" for k, f in flagged
        ]
        if record.failed:
            is_told = any(finding.mode == "apply" for _, finding in flagged)
            cause = "a block in apply mode flagged it" if is_told else record.error or "see the compiler's messages"
            verdict.problems.append(f"the build of {some(map(near, record.outputs))} failed: {cause}")
    for work in blocks:
        _judge_block(work, verdict, names_config=len({other.block.config for other in blocks}) > 1)
    _judge_records(build, verdict)
    _judge_unexplained(build, verdict)
    _warn_of_ptx(build, verdict)
    return verdict


def _judge_block(work: Work, verdict: Verdict, names_config: bool) -> None:
    title = work.title + (f" in {near(work.block.config)}" if names_config else "")
    told, subject = (
        (verdict.problems, f"{title}, is required and") if work.block.required else (verdict.warnings, f"{title},")
    )
    if work.is_idle:
        undecided = f": {work.findings[0].message}" if work.findings else ""
        told.append(f"{subject} matched nothing{undecided}")
    if work.awaits_a_link:
        told.append(
            f"{subject} was deferred to a device link that is not on record. "
            "A link that does not run through sasswrap leaves the code unpatched."
        )
    declined: dict[str, list[Finding]] = {}
    for finding in work.findings:
        if finding.outcome is Outcome.DECLINED and (work.block.required or finding.unmet):
            declined.setdefault(finding.message, []).append(finding)
    subject = subject if work.block.required else f"{title}, names an architecture, and"
    verdict.problems += [f"{subject} declined {some(map(_place, group))}: {why}" for why, group in declined.items()]


def _place(finding: Finding) -> str:
    function = f"{demangle(finding.function)} in " if finding.function else ""
    return f"{function}{near(finding.image)} ({finding.arch})"


def _judge_records(build: Build, verdict: Verdict) -> None:
    """A gate that has seen nothing, or not what is on disk, must not pass."""
    if not build.records:
        verdict.problems.append(
            f"no build is on record in {near(build.folder)}. Build through sasswrap's wrappers, with a config; "
            "`sasswrap doctor` checks the set-up."
        )
    elif not any(record.configs for record in build.records):
        verdict.problems.append("no compile found a config, so no pass ran. Add one, or name it with SASSWRAP_CONFIG.")
    elif bare := [
        s for record in build.records if record.has_device_code and not record.configs for s in record.sources
    ]:
        verdict.warnings.append(f"no config was found for {some(map(near, bare))}, so no pass ran there")
    if build.replaced:
        verdict.problems.append(
            f"something else has written {some(map(near, build.replaced))} since, so the record no longer holds. "
            "Build through sasswrap again, or see the record with --all."
        )
    for config, outputs in build.outdated.items():
        verdict.problems.append(
            f"{near(config)} has changed since the build of {some(map(near, outputs))}. Build again."
        )
    if skipped := [name for record in build.records for name in record.skipped]:
        verdict.warnings.append(f"SASSWRAP_SKIP left out {some(skipped)}")


def _judge_unexplained(build: Build, verdict: Verdict) -> None:
    for found in build.unexplained:
        archs = f" ({', '.join(found.archs)})" if found.archs else ""
        text = f"no record explains the device code in {near(found.path)}{archs}"
        if found.error:
            (verdict.problems if found.blocks else verdict.warnings).append(f"{text}: {found.error}")
        elif found.blocks:
            verdict.problems.append(
                f"{text}, and {', '.join(found.blocks)} would match it. "
                "Build it through a wrapper, or run `sasswrap apply` on it."
            )
        else:
            verdict.warnings.append(text)


def _warn_of_ptx(build: Build, verdict: Verdict) -> None:
    """One warning for all the outputs that are alike, as most of a build's are."""
    alike: dict[str, list[Product]] = {}
    for product in (product for record in build.records if not record.failed for product in record.products):
        if product.ptx:
            alike.setdefault(_ptx_warning(product), []).append(product)
    for text, products in alike.items():
        verdict.warnings.append(f"{some(near(product.path) for product in products)}: {text}")


def _ptx_warning(product: Product) -> str:
    targets = ", ".join(ptx.arch.replace("sm_", "compute_") for ptx in product.ptx)
    blocks = ", ".join(dict.fromkeys(name for ptx in product.ptx for name in ptx.blocks))
    if cubins := product.ptx[0].cubins:
        return (
            f"embedded PTX ({targets}) lets the driver run unpatched code, without {blocks}, on any GPU that "
            f"the cubins ({', '.join(cubins)}) do not fit. Add a cubin for each GPU, and leave code=compute_N out."
        )
    return (
        f"there is only PTX ({targets}), so the driver will run unpatched code, without {blocks}, on every GPU. "
        "Compile for code=sm_N."
    )
