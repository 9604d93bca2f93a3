"""Amazon S3, and servers that speak its protocol. The endpoint, region and credentials are found as boto3 does."""

from __future__ import annotations

import posixpath

import boto3
from botocore.config import Config
from botocore.exceptions import ClientError

from sasswrap.cache.remote.server import CHUNK, RETRIES, Refused, gather
from sasswrap.config.settings import CacheSettings

# A reader who may not list the bucket gets AccessDenied for a missing key.
_MISSING = ("NoSuchKey", "AccessDenied")


class Server:
    def __init__(self, url: str, settings: CacheSettings) -> None:
        self._bucket, _, self._folder = url.partition("://")[2].partition("/")
        config = Config(
            connect_timeout=settings.remote_timeout,
            read_timeout=settings.remote_timeout,
            retries={"mode": "standard", "max_attempts": RETRIES},
            client_cert=settings.client_certificate,
            # Entries have their own checksum, and not every server knows Amazon's.
            request_checksum_calculation="when_required",
            response_checksum_validation="when_required",
        )
        self._client = boto3.Session().client("s3", config=config, verify=settings.remote_ca)

    def _place(self, key: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": posixpath.join(self._folder, key)}

    def get(self, key: str) -> bytes | None:
        try:
            return gather(self._client.get_object(**self._place(key))["Body"].iter_chunks(CHUNK))
        except ClientError as error:
            if error.response.get("Error", {}).get("Code") in _MISSING:
                return None
            raise _refusal(error) from None

    def put(self, key: str, data: bytes) -> None:
        try:
            self._client.put_object(**self._place(key), Body=data)
        except ClientError as error:
            raise _refusal(error) from None

    def delete(self, key: str) -> None:
        self._client.delete_object(**self._place(key))


def _refusal(error: ClientError) -> Refused:
    return Refused(f"HTTP status {error.response.get('ResponseMetadata', {}).get('HTTPStatusCode')}")
