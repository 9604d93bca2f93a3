"""A server of the Remote Execution API as a store. An entry is the one output of an action that is named by its key."""

from __future__ import annotations

from typing import Any

from sasswrap.cache.remote.channel import Blobs, Channel, Failed
from sasswrap.cache.remote.messages import proto
from sasswrap.cache.remote.server import Refused
from sasswrap.config.settings import CacheSettings

_ENTRY = "entry"


def _action_for(key: str, blobs: Blobs) -> Any:
    command = proto.Command(arguments=["sasswrap-entry", key], output_paths=[_ENTRY])
    action = proto.Action(command_digest=blobs.add_message(command), input_root_digest=blobs.add(b"").message)
    return blobs.add_message(action)


class Server:
    def __init__(self, url: str, settings: CacheSettings) -> None:
        self._channel = Channel(url, settings)

    def get(self, key: str) -> bytes | None:
        request = proto.GetActionResultRequest(action_digest=_action_for(key, Blobs()), inline_output_files=[_ENTRY])
        try:
            result = self._channel.call("ActionCache/GetActionResult", request, proto.ActionResult)
        except Failed as failure:
            if failure.status == "NOT_FOUND":
                return None
            raise
        return next(iter(self._channel.download(result.output_files[:1])), None)

    def put(self, key: str, data: bytes) -> None:
        action = _action_for(key, blobs := Blobs())
        result = proto.ActionResult(output_files=[proto.OutputFile(path=_ENTRY, digest=blobs.add(data).message)])
        self._channel.upload(self._channel.missing(blobs), blobs)
        request = proto.UpdateActionResultRequest(action_digest=action, action_result=result)
        self._channel.call("ActionCache/UpdateActionResult", request, proto.ActionResult)

    def delete(self, key: str) -> None:
        raise Refused("the protocol cannot delete")
