"""The source lines that spill and that were edited. They are read from the outputs, so no compile waits for them."""

from __future__ import annotations

import os
from contextlib import suppress

from sasswrap import files
from sasswrap.containers import cubin, walk
from sasswrap.containers.image import Image, Place
from sasswrap.engine.findings import Outcome
from sasswrap.errors import Error
from sasswrap.ir.source_lines import LineTable
from sasswrap.reporting.kernels import Kernel
from sasswrap.reporting.records import Record


def attach(record: Record, kernels: list[Kernel]) -> None:
    """A kernel gets none if its output has no line table, is gone, or is no longer what was recorded."""
    wanted: dict[tuple[str, str], list[Kernel]] = {}
    for kernel in kernels:
        has_lines = kernel.before.get("stack") != 0 or any(finding.offsets for finding in kernel.findings)
        if kernel.kind == "cubin" and kernel.function and has_lines:
            wanted.setdefault((kernel.arch, kernel.caller or kernel.function), []).append(kernel)

    def see(image: Image, _: Place) -> None:
        if image.kind != "cubin" or not (table := LineTable(parsed := cubin.parse(image.data))):
            return
        for code in parsed.functions():
            spans = {name: range(start, start + size) for name, start, size in code.callees}
            for kernel in wanted.pop((image.arch, code.name), ()):
                span = spans.get(kernel.function or "", range(0)) if kernel.caller else range(code.size)
                edits = (f for f in kernel.findings if f.outcome in (Outcome.REWROTE, Outcome.WOULD_REWRITE))
                kernel.spill_lines = table.spills(code, span)
                kernel.edited_lines = table.count(code, {offset for finding in edits for offset in finding.offsets})

    for product in record.products:
        with suppress(Error, OSError):
            if wanted and os.path.isfile(product.path):
                contents = files.load(product.path)
                if product.digest in (None, files.digest(memoryview(contents))):
                    walk.scan_buffer(contents, Place(product.path), see)
