"""What pyarrow cannot do in S3: list a page at a time, and reach a key that holds `//`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from typing import Any

from pyarrow import fs

OPTIONS = ("endpoint_override", "scheme", "region", "access_key", "secret_key", "anonymous")


@cache
def _client(**options: Any) -> Any:
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    endpoint = options["endpoint_override"]
    if endpoint and "://" not in endpoint:
        endpoint = f"{options['scheme']}://{endpoint}"
    return boto3.Session().client(
        "s3",
        endpoint_url=endpoint or None,
        region_name=options["region"] or None,
        aws_access_key_id=options["access_key"],
        aws_secret_access_key=options["secret_key"],
        config=Config(signature_version=UNSIGNED) if options["anonymous"] else None,
    )


@contextmanager
def s3_client(filesystem: fs.FileSystem, path: str) -> Iterator[Any]:
    """A boto3 client with the filesystem's options. Its errors become those of `with_retries`."""
    from botocore import exceptions as boto

    (options,) = filesystem.__reduce__()[1]
    try:
        yield _client(**{name: options[name] for name in OPTIONS})
    except (boto.ConnectionError, boto.HTTPClientError, boto.IncompleteReadError) as error:
        raise ConnectionError(str(error)) from error
    except (boto.BotoCoreError, boto.ClientError) as error:
        code = getattr(error, "response", {}).get("Error", {}).get("Code")
        kind = FileNotFoundError if code in ("404", "NoSuchKey") else OSError
        raise kind(f"Cannot read '{path}': {error}") from error


@dataclass(frozen=True)
class S3Object:
    """One object, through boto3. `size` and `read_at` are those of a pyarrow file."""

    filesystem: fs.FileSystem
    path: str

    @property
    def _address(self) -> dict[str, str]:
        bucket, _, key = self.path.partition("/")
        return {"Bucket": bucket, "Key": key}

    def info(self) -> fs.FileInfo:
        try:
            head = self._head()
        except FileNotFoundError:
            return fs.FileInfo(self.path, fs.FileType.NotFound)
        size, modified = head["ContentLength"], head["LastModified"]
        return fs.FileInfo(self.path, fs.FileType.File, size=size, mtime=modified)

    def size(self) -> int:
        return int(self._head()["ContentLength"])

    def _head(self) -> dict[str, Any]:
        with s3_client(self.filesystem, self.path) as client:
            return client.head_object(**self._address)

    def read(self, **request: str) -> bytes:
        with s3_client(self.filesystem, self.path) as client:
            return bytes(client.get_object(**self._address, **request)["Body"].read())

    def read_at(self, count: int, position: int) -> bytes:
        return self.read(Range=f"bytes={position}-{position + count - 1}")

    def write(self, content: bytes) -> None:
        with s3_client(self.filesystem, self.path) as client:
            client.put_object(**self._address, Body=content)
