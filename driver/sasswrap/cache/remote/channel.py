"""A connection to a server of the Remote Execution API, and its store of blobs. Its methods block."""

from __future__ import annotations

import hashlib
import json
import os
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from sasswrap import files
from sasswrap.cache.remote.messages import proto
from sasswrap.cache.remote.server import RETRIES, Refused, advice_for, authorization, gather
from sasswrap.config.settings import CacheSettings

# The library would log to stderr, and would have each fork wait for its calls. `os.environ` stays the caller's.
for _name, _value in {"GRPC_VERBOSITY": "NONE", "GRPC_TRACE": "", "GRPC_ENABLE_FORK_SUPPORT": "0"}.items():
    os.putenv(_name, _value)

import grpc  # noqa: E402

_API = "/build.bazel.remote.execution.v2."
_BYTE_STREAM = "/google.bytestream.ByteStream/"
_SHA256 = 1
_LARGEST_BATCH = 3 << 20  # A gRPC server takes 4 MiB in one message, unless it was told otherwise.
_BYTES_TO_NAME_A_BLOB = 100
_PIECE = 1 << 20
_RETRY = {
    "maxAttempts": 1 + RETRIES,
    "initialBackoff": "0.1s",
    "maxBackoff": "1s",
    "backoffMultiplier": 2,
    "retryableStatusCodes": ["UNAVAILABLE", "ABORTED", "RESOURCE_EXHAUSTED", "INTERNAL", "UNKNOWN"],
}
_OPTIONS = (
    ("grpc.service_config", json.dumps({"methodConfig": [{"name": [{}], "retryPolicy": _RETRY}]})),
    ("grpc.service_config_disable_resolution", 1),
    ("grpc.per_rpc_retry_buffer_size", 2 * _LARGEST_BATCH),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_receive_message_length", 64 << 20),
)


class Digest(NamedTuple):
    hash: str
    size_bytes: int

    @property
    def message(self) -> Any:
        return proto.Digest(**self._asdict())


def digest_of(data: files.Buffer) -> Digest:
    return Digest(hashlib.sha256(data).hexdigest(), len(data))


class Blobs(dict[Digest, Callable[[], files.Buffer]]):
    """What an action needs the server to have. A blob is read only if the server lacks it."""

    def add(self, data: bytes) -> Digest:
        self[digest := digest_of(data)] = lambda: data
        return digest

    def add_message(self, message: Any) -> Any:
        return self.add(message.SerializeToString()).message


class Failed(Refused):
    """A call has ended with this status."""

    def __init__(self, code: int, details: str = "") -> None:
        self.status = next((status.name for status in grpc.StatusCode if status.value[0] == code), "UNKNOWN")
        super().__init__(f"gRPC status {self.status}{advice_for(details)}")


@contextmanager
def _statuses() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        raise Failed(error.code().value[0], error.details() or "") from None


class Channel:
    def __init__(self, url: str, settings: CacheSettings) -> None:
        parts, self._timeout = urlsplit(url), settings.remote_timeout
        self.instance = unquote(parts.path).strip("/")
        place = parts.netloc.rpartition("@")[2] + ":80" * (parts.port is None and parts.scheme == "grpc")
        header = authorization(url, settings.remote_token)
        self._metadata = [("authorization", header)] if header else []
        if parts.scheme == "grpc":
            self._channel = grpc.insecure_channel(f"dns:///{place}", _OPTIONS)
        else:
            certificate, key = settings.client_certificate or (None, None)
            pems = (path and files.read(path) for path in (settings.remote_ca, key, certificate))
            self._channel = grpc.secure_channel(f"dns:///{place}", grpc.ssl_channel_credentials(*pems), _OPTIONS)

    def close(self) -> None:
        """This ends the calls that are under way."""
        self._channel.close()

    def call(self, method: str, request: Any, answer: Any, timeout: float | None = None) -> Any:
        """`answer` is the class of the response."""
        request.instance_name = self.instance
        send = self._channel.unary_unary(_API + method, type(request).SerializeToString, answer.FromString)
        with _statuses():
            return send(request, timeout=timeout, metadata=self._metadata)

    def ask_for_capabilities(self) -> Any:
        request = proto.GetCapabilitiesRequest()
        found = self.call("Capabilities/GetCapabilities", request, proto.ServerCapabilities, self._timeout)
        if _SHA256 not in (found.cache_capabilities.digest_functions or [_SHA256]):
            raise Refused("it does not take SHA-256 digests")
        return found

    @cached_property
    def capabilities(self) -> Any:
        return self.ask_for_capabilities()

    @property
    def batch_limit(self) -> int:
        stated = int(self.capabilities.cache_capabilities.max_batch_total_size_bytes)
        return min(stated, _LARGEST_BATCH) if stated > 0 else _LARGEST_BATCH

    def execute(self, action: Any) -> Any:
        """The response, once a worker has run the action of this digest. Closing the stream gives the action up."""
        request = proto.ExecuteRequest(instance_name=self.instance, action_digest=action, skip_cache_lookup=True)
        send = self._channel.unary_stream(f"{_API}Execution/Execute", None, proto.Operation.FromString)
        with _statuses():
            for operation in send(request.SerializeToString(), metadata=self._metadata):
                if operation.error.code:
                    raise Failed(operation.error.code)
                if operation.done:
                    return proto.ExecuteResponse.FromString(operation.response.value)
        raise Failed(grpc.StatusCode.UNAVAILABLE.value[0])

    def missing(self, digests: Iterable[Digest]) -> list[Digest]:
        wanted, absent = [digest for digest in digests if digest.size_bytes], set[Digest]()
        for batch in self._batches(wanted, lambda _: 0):
            request = proto.FindMissingBlobsRequest(blob_digests=[digest.message for digest in batch])
            found = self.call("ContentAddressableStorage/FindMissingBlobs", request, proto.FindMissingBlobsResponse)
            absent.update(Digest(item.hash, item.size_bytes) for item in found.missing_blob_digests)
        return [digest for digest in wanted if digest in absent]

    def upload(self, digests: Sequence[Digest], blobs: Mapping[Digest, Callable[[], files.Buffer]]) -> None:
        large = {digest for digest in digests if digest.size_bytes + 2 * _BYTES_TO_NAME_A_BLOB > self.batch_limit}
        for digest in large:
            self._write(digest, blobs[digest]())
        for batch in self._batches([d for d in digests if d not in large], lambda digest: digest.size_bytes):
            uploads = [proto.Upload(digest=digest.message, data=bytes(blobs[digest]())) for digest in batch]
            request = proto.BatchUpdateBlobsRequest(requests=uploads)
            done = self.call("ContentAddressableStorage/BatchUpdateBlobs", request, proto.BatchUpdateBlobsResponse)
            if code := max((item.status.code for item in done.responses), default=0):
                raise Failed(code)

    def _batches(self, digests: Sequence[Digest], size_of: Callable[[Digest], int]) -> Iterator[list[Digest]]:
        batch: list[Digest] = []
        used = _BYTES_TO_NAME_A_BLOB
        for digest in digests:
            size = size_of(digest) + _BYTES_TO_NAME_A_BLOB
            if batch and used + size > self.batch_limit:
                yield batch
                batch, used = [], _BYTES_TO_NAME_A_BLOB
            batch.append(digest)
            used += size
        yield from [batch] * bool(batch)

    def _resource(self, digest: Digest, *folders: str) -> str:
        return "/".join(filter(None, (self.instance, *folders, "blobs", digest.hash, str(digest.size_bytes))))

    def _write(self, digest: Digest, data: files.Buffer) -> None:
        name, step = self._resource(digest, "uploads", str(uuid.uuid4())), min(_PIECE, self.batch_limit)
        pieces = (
            proto.WriteRequest(
                resource_name=name,
                write_offset=start,
                data=bytes(data[start : start + step]),
                finish_write=start + step >= len(data),
            ).SerializeToString()
            for start in range(0, len(data), step)
        )
        with _statuses():
            self._channel.stream_unary(f"{_BYTE_STREAM}Write")(pieces, metadata=self._metadata)

    def download(self, outputs: Sequence[Any]) -> list[bytes | None]:
        """The contents of these output files, which are fetched side by side. None for one that is lost or damaged."""
        read = self._channel.unary_stream(f"{_BYTE_STREAM}Read", None, proto.ReadResponse.FromString)
        digests = [Digest(output.digest.hash, output.digest.size_bytes) for output in outputs]
        streams = [
            [proto.ReadResponse(data=output.contents)]
            if output.contents or not digest.size_bytes
            else read(
                proto.ReadRequest(resource_name=self._resource(digest)).SerializeToString(), metadata=self._metadata
            )
            for output, digest in zip(outputs, digests, strict=True)
        ]
        return list(map(_checked, digests, streams))


def _checked(digest: Digest, stream: Iterable[Any]) -> bytes | None:
    try:
        with _statuses():
            data = gather(piece.data for piece in stream)
    except Failed as failure:
        if failure.status not in ("NOT_FOUND", "DATA_LOSS"):
            raise
        return None
    return data if digest_of(data) == digest else None
