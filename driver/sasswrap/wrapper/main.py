"""One wrapped call that the launcher did not serve."""

from __future__ import annotations

import os
from itertools import count

from sasswrap import process
from sasswrap.cache.session import Outdated
from sasswrap.call import Call
from sasswrap.compilers import invocation as invocations
from sasswrap.compilers import locate
from sasswrap.config import find
from sasswrap.environment import switch
from sasswrap.errors import Error
from sasswrap.graph import jobs
from sasswrap.wrapper import scratch
from sasswrap.wrapper.attempt import Attempt


def run(name: str, args: list[str], launched: str | None, key: str) -> int:
    """`key` is where the launcher looks for this call's replay. It is empty if there is no launcher."""
    process.open_standard_streams()
    try:
        os.getcwd()
    except FileNotFoundError:
        raise Error("the working directory has been deleted. Change to one that exists.") from None
    args, named_config = find.take_argument(args)
    named_config = os.environ.get("SASSWRAP_CONFIG_OVERRIDE") or named_config
    if locate.INSIDE in os.environ:
        tool = locate.find(name, launched, None)
        process.become([tool, *args], locate.environment_for(tool))
    invocation = invocations.parse(name, args)
    if invocation.is_query and (invocation.inputs or not invocation.has_unread_options):
        from sasswrap.wrapper import queries

        return queries.run(name, invocation, launched, named_config)
    switch("SASSWRAP_VERBOSE")  # A bad value should stop the build before the outputs are written.
    jobs.asked_for()
    return _answer(Call(name, invocation, launched, named_config), key)


def _answer(call: Call, key: str) -> int:
    for doubts in count():
        try:
            with scratch.folder(call.invocation.inputs) as folder:
                status = Attempt(call, folder, key, doubts).run()
            break
        except Outdated:
            continue
    if status is None:
        process.become(call.invocation.command(call.tool), locate.environment_for(call.tool))
    return status
