"""Patching as a function from a graph to a graph."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from sasswrap.graph.actions import Action, Command
from sasswrap.graph.device_code import Depfile, Handover, Unit
from sasswrap.graph.model import Graph

Wanted = Mapping[str | None, frozenset[str]]
"""For each source that has a config, and under None for the device link, the kinds of image that passes work on."""


@dataclass(frozen=True, kw_only=True)
class RunPasses(Action):
    handover: Handover


@dataclass(frozen=True, kw_only=True)
class LeaveNote(Action):
    """Hands relocatable code on to the link, if an apply block wants it."""

    unit: Unit


@dataclass(frozen=True, kw_only=True)
class AddDependencies(Action):
    every_rule: bool


@dataclass(frozen=True, kw_only=True)
class Splice(Action):
    """Takes the command's result for the unpatched code from the cache, and swaps the edits in.

    If that works it writes its last output, and the command does not run.
    """

    command: Command


def rewrite(graph: Graph, wanted: Wanted, scratch: str, splices: bool) -> Graph:
    actions = list(_with_passes(graph.actions, wanted))
    if splices:
        actions = list(_with_splices(actions, scratch))
    # Only when the passes have run is all known that they read.
    late = [a for a in actions if isinstance(a, AddDependencies) and not a.outputs[0].startswith(scratch)]
    return replace(graph, actions=(*actions, *(replace(action, barrier=True, after_failure=False) for action in late)))


def _is_wanted(action: Action, wanted: Wanted) -> bool:
    return isinstance(action, Handover) and action.kind in wanted.get(action.source, ())


def _with_passes(actions: Iterable[Action], wanted: Wanted) -> Iterator[Action]:
    for action in actions:
        edges: dict[str, Any] = {
            name: getattr(action, name) for name in ("inputs", "outputs", "barrier", "after_failure")
        }
        if isinstance(action, Command) and any(_is_wanted(part, wanted) for part in action.split):
            for part in _with_passes(action.split, wanted):
                if isinstance(part, Command):
                    part = replace(part, removes_on_failure=action.removes_on_failure)
                yield part
        elif isinstance(action, Handover) and _is_wanted(action, wanted):
            yield replace(RunPasses(handover=action, **edges), inputs=action.inputs + action.link_inputs)
        elif isinstance(action, Unit) and wanted.get(action.source):
            yield LeaveNote(unit=action, **edges)
        elif isinstance(action, Depfile) and wanted:
            yield replace(AddDependencies(every_rule=action.every_rule, **edges), inputs=action.outputs)
        else:
            yield action


def _with_splices(actions: list[Action], scratch: str) -> Iterator[Action]:
    edited: set[str] = set()
    for number, action in enumerate(actions):
        if isinstance(action, (RunPasses, LeaveNote)):
            edited.update(action.outputs)
        elif isinstance(action, Command) and action.embeds and edited.intersection(action.inputs):
            edited.update(action.outputs)
            spliced = os.path.join(scratch, f"spliced-{number}")
            inputs = (*action.inputs, *(new for _, new in action.substitutes))
            yield Splice(command=action, inputs=inputs, outputs=(*action.outputs, spliced), barrier=action.barrier)
            action = replace(action, unless=spliced)
        yield action


def sources_of(graph: Graph) -> dict[str, list[str]]:
    """For each file that the graph writes, the sources whose device code has gone into it."""
    found: dict[str, list[str]] = {}
    for action in graph.actions:
        marks = action.split if isinstance(action, Command) else [action]
        own = [mark.source for mark in marks if isinstance(mark, (Handover, Unit)) and mark.source]
        sources = list(dict.fromkeys([*own, *(source for path in action.inputs for source in found.get(path, ()))]))
        found |= dict.fromkeys(action.outputs, sources) if sources else {}
    return found
