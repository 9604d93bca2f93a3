"""From records to the bytes of a cubin."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace

from sasswrap.containers.grafting import debug, layout
from sasswrap.containers.grafting.layout import NotUnderstood, Section
from sasswrap.containers.grafting.reader import LINE_TABLES, role
from sasswrap.containers.grafting.records import END, Module, Part, Record, Reference, starts


def write(module: Module) -> bytes:
    places: dict[tuple[str, Hashable], tuple[int, int]] = {}
    for number, part in enumerate(module.parts):
        places[part.key, None] = (number, 0)
        for key, place in zip(
            [*(item.key for item in part.records), END], enumerate(starts(part.records)), strict=True
        ):
            places[part.key, key] = place

    def resolve(target: Reference | None) -> int:
        if target is None:
            return 0
        if (target.section, target.key) not in places:
            raise NotUnderstood(f"it would refer to something that is missing from {target.section}")
        index, offset = places[target.section, target.key]
        return index if target.inside is None else offset + target.inside

    def fill(item: Record) -> bytearray:
        data = bytearray(item.data)
        for start, size, target in item.fields:
            data[start : start + size] = (resolve(target) % (1 << 8 * size)).to_bytes(size, "little")
        return data

    def section(part: Part) -> Section:
        header = part.header
        records = debug.with_lengths(part.records) if role(header, part.owner) in LINE_TABLES else part.records
        data = b"".join(map(fill, records))
        return replace(
            header,
            name_offset=resolve(part.name),
            link=resolve(part.link),
            info=header.info + resolve(part.info),
            data=data,
            size=len(data) if header.has_contents else header.size,
        )

    sections = {part.key: section(part) for part in module.parts}
    for one in sections.values():
        if one.twin and (one.twin not in sections or one.data not in (b"", sections[one.twin].data)):
            raise NotUnderstood(f"its section {one.name} could no longer share the bytes of {one.twin}")
    return layout.write(replace(module.layout, sections=list(sections.values())))
