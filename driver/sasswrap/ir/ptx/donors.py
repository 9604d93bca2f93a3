"""The further runs of ptxas that give some kernels of a module their own options."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sasswrap.containers.grafting.graft import graft
from sasswrap.ir.ptx import cutlass
from sasswrap.ir.ptx.options import Options, parse


@dataclass(frozen=True)
class Donor:
    """The whole module is assembled, as only then do its variables lie where they do in the first cubin."""

    kernels: Sequence[str]
    ptx: bytes
    flags: Sequence[str]
    """All those of the command, but for the input and the output."""
    aliases: Mapping[str, str]

    def graft(self, base: bytes, assembled: bytes) -> bytes:
        """Raises `NotUnderstood` if the result might not be sound."""
        return graft(base, assembled, self.kernels, self.aliases)


def donors(ptx: bytes, command_flags: Sequence[str], wanted: Mapping[str, Options]) -> list[Donor]:
    """Kernels with the same flags share a run. One whose options change nothing needs none."""
    switched = {name for name, own in wanted.items() if own.cutlass not in (None, cutlass.has_schedule(name))}
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, own in wanted.items():
        if own.flags or own.controls or name in switched:
            groups.setdefault(own.on_top_of(command_flags), []).append(name)
    found = []
    for flags, kernels in groups.items():
        text, aliases = cutlass.renamed(ptx, [name for name in kernels if name in switched])
        found.append(Donor(kernels, text, _with_aliases(flags, aliases), aliases))
    return found


def _with_aliases(flags: Sequence[str], aliases: Mapping[str, str]) -> list[str]:
    """The command's `-e` names kernels too."""
    new, words = {name: alias for alias, name in aliases.items()}, list[str]()
    for flag in parse(flags):
        words += ["-e", ",".join(new.get(n, n) for n in flag.value.split(","))] if flag.name == "e" else flag.words
    return words
