"""`sasswrap diff`: what changed between two files or two builds, and the gate on what got worse."""

from __future__ import annotations

import argparse
import filecmp
import os
from collections.abc import Iterator, Mapping, Sequence

from sasswrap import files
from sasswrap.cli import inputs, output, progress
from sasswrap.cli.output import count, show
from sasswrap.config.names import demangle
from sasswrap.errors import CheckFailed, Error
from sasswrap.inventory import baseline, builds, code, measures, sources, wording
from sasswrap.inventory.changes import Change, Comparison
from sasswrap.inventory.code import Difference, Spills
from sasswrap.inventory.entries import OUTSIDE, UNREAD
from sasswrap.reporting.wording import aligned, near, spill_line

_PAGE = "sasswrap-diff.html"
_MAX_CHANGES, _MAX_FAILURES, _MAX_SPILL_LINES = 100, 1000, 3


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("inputs", nargs="+", metavar="OLD NEW", help=f"each {inputs.BUILD_HELP}")
    parser.add_argument(
        "--fail-on",
        action="append",
        default=[],
        metavar="KEY[=TOLERANCE],...",
        help=f"exit 1 if a kernel got worse in one of {', '.join(measures.KEYS)}; a tolerance is as in size=5%%",
    )
    parser.add_argument("--exit-code", action="store_true", help="exit 1 if anything differs that can change what runs")
    inputs.add_threads(parser)
    parser.add_argument("--code", action="store_true", help="list the instructions that differ, also for whole builds")
    parser.add_argument("--all", action="store_true", help=f"list every change, and not the worst {_MAX_CHANGES}")
    forms = parser.add_mutually_exclusive_group()
    forms.add_argument(
        "--patch", nargs="?", const="-", metavar="FILE", help="save the edit for the pass `patch` (default: to stdout)"
    )
    parser.add_argument("--markdown", action="store_true", help="print a comment for a pull request")
    forms.add_argument(
        "--html",
        nargs="?",
        const="",
        metavar="FILE",
        help=f"plot old against new (default: to a pipe, or else {_PAGE})",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="the file for --patch, --html or --markdown")
    inputs.add_filters(parser)
    parser.epilog = "Example: sasswrap diff kernels.baseline build/ --fail-on spills,occupancy,size=5% --markdown"


def run(options: argparse.Namespace) -> int:
    old, new = _operands(options)
    rules, chosen = measures.rules(options.fail_on), inputs.chosen(options)
    targets = _destinations(options, old, new)
    has_baseline = any(map(baseline.is_baseline, (old, new)))
    are_files = not has_baseline and not any(map(sources.is_collection, (old, new)))
    if options.patch and not are_files:
        raise Error("--patch takes two files of device code, and no folder, wheel or baseline.")
    if options.code and has_baseline:
        raise Error("a baseline holds no code. Leave out --code, or name the build that it was saved from.")
    with_code = options.code or options.patch or (are_files and not (rules or targets))
    sides = [builds.read([path], chosen, progress.meter(f"reading {path}")) for path in (old, new)]
    comparison = Comparison(sides[0], sides[1], rules, options.threads)
    problems = [*sides[0].problems, *sides[1].problems]
    if not problems and (comparison.is_vacuous if rules else options.exit_code and not (are_files or comparison.pairs)):
        lack = f"that has a figure for {' or '.join(rules)} " * bool(comparison.kernel_pairs)
        raise Error(
            f"no kernel {lack}is in both {old} and {new}, so nothing was checked. `sasswrap inspect` lists each."
        )
    differences = code.differences(comparison, chosen, True) if with_code else None
    shown = comparison.changes if options.all or with_code or options.json else _worst(comparison.changes)
    spills = code.spill_lines(sides[1], [change.new for change in shown if change.new])
    written = []
    for form, path in targets.items():
        if path == "-":
            output.emit(_render(form, comparison, differences, spills, options))
        elif not problems:
            files.write(path, _render(form, comparison, differences, spills, options))
            written.append(path)
    is_same = not (comparison.changes if differences is None else differences)
    if "-" not in targets.values():
        if options.json:
            listed = code.differences(comparison, chosen, False) if differences is None else differences
            records = [_record(one, spills) for one in listed]
            document = {"old": old, "new": new, "same": is_same, "patch": targets.get("patch"), "functions": records}
            ok = not (comparison.failures or problems)
            show(True, document | {"ok": ok, "kernels": comparison.counts(), "problems": problems}, ())
        else:
            lines = list(
                _build_lines(comparison, shown, spills)
                if differences is None
                else _code_lines(comparison, differences, spills, options, are_files)
            )
            show(False, {}, [*lines[:-1], "; ".join([lines[-1], *(f"wrote {path}" for path in written)])])
    builds.fail_on(problems)
    return CheckFailed.status if comparison.failures or (options.exit_code and not is_same) else 0


def _operands(options: argparse.Namespace) -> tuple[str, str]:
    if len(options.inputs) == 1 and options.patch not in (None, "-"):  # As in `diff --patch A B`.
        options.inputs, options.patch = [options.patch, *options.inputs], "-"
    elif len(options.inputs) == 1 and options.html:
        options.inputs, options.html = [options.html, *options.inputs], ""
    if len(options.inputs) != 2:
        advice = "Each may be a folder, a wheel or a baseline"
        if options.fail_on and set(measures.KEYS) & {word.strip(",") for word in options.inputs}:
            advice = "Join the keys of --fail-on with commas, and no spaces"
        raise Error(f"diff takes two files, the old and the new. {advice}.")
    return options.inputs[0], options.inputs[1]


def _destinations(options: argparse.Namespace, old: str, new: str) -> dict[str, str]:
    """Where each form that was asked for goes. `-` is stdout."""
    found = {"patch": options.patch} if options.patch else {}
    if options.html is not None:
        found["html"] = options.html or (_PAGE if options.json or options.markdown or os.isatty(1) else "-")
    if options.markdown:
        found["markdown"] = "-"
    if options.output and not found:
        raise Error("-o names the file for --patch, --html or --markdown. Give one of them, or redirect the output.")
    if options.output:
        found[list(found)[-1]] = options.output
    printed = [form for form, path in found.items() if path == "-"] + ["JSON"] * options.json
    if len(printed) > 1:
        raise Error(f"the {printed[0]} and the {printed[1]} cannot both go to stdout. Name a file with -o.")
    for path in found.values():
        inputs.refuse_to_overwrite(path, old, new)
    return found


def _render(
    form: str,
    comparison: Comparison,
    differences: list[Difference] | None,
    spills: Mapping[int, Spills],
    options: argparse.Namespace,
) -> bytes:
    from sasswrap.inventory import markdown, page, patch

    old, new = options.inputs
    if form == "patch":
        return patch.between(old, new, differences or [], inputs.chosen(options)).text().encode()
    return page.render(comparison, old, new, spills) if form == "html" else markdown.render(comparison, spills).encode()


def _worst(changes: list[Change]) -> list[Change]:
    failures = sum(bool(change.failed) for change in changes[:_MAX_FAILURES])
    return changes[: max(_MAX_CHANGES, failures)]


def _record(one: Difference, spills: Mapping[int, Spills]) -> dict[str, object]:
    change, entry = one.change, one.change.entry
    record: dict[str, object] = {
        "kind": entry.kind,
        "arch": entry.arch,
        "name": one.name,
        "status": one.status,
        "resources": one.resources,
    } | ({"data_flow": one.data_flow} if one.data_flow else {})
    for side, sign in (("old", "-"), ("new", "+")):
        record[side] = [
            {"offset": row.offset, "text": " ".join(row.text.split())}
            | ({"source": row.source._asdict()} if row.source else {})
            for row in one.rows
            if row.sign == sign
        ]
    if not one.is_own:
        return record | {"file": entry.file, "caller": entry.symbol}
    record |= {"file": entry.file, "differs": change.differences, "worse": change.worse, "failed": change.failed}
    return record | {"spill_lines": spills.get(id(change.new), [])}


def _build_lines(comparison: Comparison, shown: Sequence[Change], spills: Mapping[int, Spills]) -> Iterator[str]:
    for change in shown:
        outcome = f"failed on {', '.join(change.failed)}" if change.failed else wording.outcome(change)
        told = ", ".join(text for _, text in wording.details(change))
        entry = change.entry
        yield ": ".join(filter(None, (outcome, told, f"{entry.target} {entry.title} in {wording.place(change)}")))
        yield from _spill_lines(spills.get(id(change.new), []))
    if rest := len(comparison.changes) - len(shown):
        yield f"and {rest:,} more, which --all lists"
    if comparison.changes:
        rows = [[total.target, *wording.arch_cells(total)] for total in wording.by_arch(comparison)]
        yield from ("", *aligned([["target", "kernels", "spilling", "size"], *rows], numeric=(1, 2)), "")
    yield "; ".join(filter(None, (wording.tally(comparison.counts()), wording.verdict(comparison))))


def _have_equal_bytes(old: str, new: str) -> bool:
    return filecmp.cmp(sources.rereadable(old), sources.rereadable(new), shallow=False)


def _spill_lines(lines: Spills) -> Iterator[str]:
    yield from (f"  spills at {spill_line(line)}" for line in lines[:_MAX_SPILL_LINES])
    if rest := lines[_MAX_SPILL_LINES:]:
        yield f"  and at {count(len(rest), 'more line')}"


def _code_lines(
    comparison: Comparison,
    differences: list[Difference],
    spills: Mapping[int, Spills],
    options: argparse.Namespace,
    are_files: bool,
) -> Iterator[str]:
    old, new = options.inputs
    for one in differences:
        title = f"{one.change.entry.target} {demangle(one.name)}".strip()
        title += "" if are_files else f" in {wording.place(one.change)}"
        failed = f"; failed on {', '.join(one.change.failed)}" * bool(one.change.failed and one.is_own)
        if one.status != "changed":
            yield f"{title}: only in {new if one.status == 'added' else old}{failed}"
            continue
        told = [
            f"; {n} {wording.value(n, a)} -> {wording.value(n, b)}"
            for n, (a, b) in one.resources.items()
            if n != "size"
        ]
        unseen = [name for name in one.change.differences if name in ("signature", "target") or not (one.rows or told)]
        told += [f"; {wording.differs(name)}" for name in unseen * one.is_own]
        yield f"{title}: {one.count:,} of {count(one.size, 'instruction')} changed{''.join(told)}{failed}"
        yield from [f"  {one.data_flow}"] * bool(one.data_flow)
        yield from _spill_lines(spills.get(id(one.change.new), []) * one.is_own)
        last = None
        for row in one.rows:
            yield from [f"  // {near(str(row.source))}"] * bool(row.source and row.source != last)
            yield f"{row.sign} {'' if row.offset is None else f'/*{row.offset:04x}*/ '}{row.text.expandtabs(4)}"
            last = row.source
    functions = [one for one in differences if one.name not in (OUTSIDE, UNREAD)]
    differing, edited = len(functions), count(sum(one.count for one in functions), "instruction")
    summary = f"{differing:,} of {count(comparison.functions, 'function')} differ, in {edited}"
    if len(differences) > differing:
        summary += "; what is outside them differs too" if differing else "; what is outside them does differ"
    elif are_files and not (differences or options.fn or options.sm or _have_equal_bytes(old, new)):
        summary += "; other bytes do differ"
    yield "; ".join(filter(None, (summary, wording.verdict(comparison))))
