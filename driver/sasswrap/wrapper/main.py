"""The cache-hit path: everything up to the point where a compiler has to run."""

from __future__ import annotations

import os

from sasswrap import compilers, counters, files, process
from sasswrap.cache import results
from sasswrap.compilers import locate
from sasswrap.config import find
from sasswrap.environment import switch
from sasswrap.wrapper import journal
from sasswrap.wrapper.call import Call, file_clock


def run(name: str, args: list[str], launched: str | None) -> int:
    started_ns = file_clock()
    args, named_config = find.take_argument(args)
    named_config = os.environ.get("SASSWRAP_CONFIG_OVERRIDE") or named_config
    if locate.INSIDE in os.environ:
        tool = locate.find(name, launched, None)
        process.become([tool, *args], locate.environment_for(tool))
    invocation = compilers.parse(name, args)
    if invocation.is_query:
        from sasswrap.wrapper import queries

        return queries.run(name, invocation, launched, named_config)
    switch("SASSWRAP_VERBOSE")  # A bad value should stop the build before the outputs are written.
    return _answer(Call(name, invocation, launched, named_config, started_ns))


def _answer(call: Call) -> int:
    if not call.why_uncacheable() and _replay(call):
        return 0
    from sasswrap.plan.model import Forward
    from sasswrap.wrapper import miss

    try:
        return miss.run(call)
    except Forward as forward:
        invocation = compilers.parse(forward.name, forward.words)
        if invocation.is_query:
            process.become([forward.tool, *forward.words], locate.environment_for(forward.tool))
        inner = Call(forward.name, invocation, forward.tool, call.named_config, call.started_ns)
        inner.launched = call.launched
    return _answer(inner)


def _replay(call: Call) -> bool:
    outputs = call.invocation.outputs
    if not (result := results.find(call.store, call.key(), len(outputs))):
        return False
    try:
        # Depfiles first: if we are stopped in between, an old object must not look up to date.
        for path, data in reversed(list(zip(outputs, result.outputs, strict=True))):
            files.write(path, data)
    except OSError:
        return False  # The compiler will say what is wrong, in its own words.
    for stream, data in result.transcript:
        files.emit(stream, data)
    saved = result.milliseconds - (file_clock() - call.started_ns) // 1_000_000
    journal.note_history(call, counters.HIT, b"", result.account)
    journal.publish(call, counters.HIT, result.lines, result.record, {counters.MILLISECONDS_SAVED: max(0, saved)})
    return True
