import io
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
from botocore import exceptions as boto
from botocore.client import BaseClient

from sightread.errors import UsageError
from sightread.storage import retries
from sightread.storage.downloads import joined, local_copy
from sightread.storage.photo_folders import photos_in
from sightread.storage.s3 import s3_client
from tests.support.pictures import sign


def put(bucket, key, content):
    with s3_client(bucket.folder("").filesystem, key) as client:
        client.put_object(Bucket="photos", Key=key, Body=content)


@pytest.mark.parametrize(
    "name", ["my photos", "fötos", "看板", "50% off", "a+b", "#1 [new]", "why?", "a&b=c"]
)
def test_a_folder_in_a_bucket_is_named_as_it_is_typed(bucket, name):
    put(bucket, f"typed/{name}/a b.txt", b"old")
    folder = bucket.folder(f"typed/{name}")
    (folder / "new.txt").write_bytes(b"new")
    assert folder.uri == f"s3://photos/typed/{name}"
    assert folder.files() == ["a b.txt", "new.txt"]
    assert bucket.folder("typed").child(name).files() == folder.files()
    assert joined(bucket.uri(f"typed/{name}"), "a b.txt") == bucket.uri(f"typed/{name}/a b.txt")


def test_a_percent_encoded_name_is_the_same_folder(bucket):
    assert bucket.folder("my%20f%C3%B6tos").path == bucket.folder("my fötos").path


def test_a_key_with_two_slashes_is_a_photo_like_any_other(bucket, spotter):
    photo = io.BytesIO()
    sign("EXIT").save(photo, "JPEG")
    put(bucket, "slashes/day//a.jpg", photo.getvalue())
    folder = bucket.folder("slashes")
    (name,) = photos_in(folder)
    (result,) = spotter.spot_named([(name, folder / name)])
    assert (result.image, result.text) == ("day//a.jpg", "EXIT")

    assert not (folder / "day//b").exists()
    with pytest.raises(FileNotFoundError):
        (folder / "day//b").read_bytes()
    (folder / "day//b").write_bytes(b"0123456789")
    assert (folder / "day//b").info().mtime_ns == pytest.approx(time.time_ns(), abs=60e9)
    with (folder / "day//b").open(buffer_size=4) as stream:
        stream.seek(-7, io.SEEK_END)
        assert stream.read() == b"3456789"
    with pytest.raises(UsageError, match="two slashes"):
        bucket.folder("slashes//day")


@pytest.mark.parametrize(
    "error",
    [
        boto.SSLError(endpoint_url="here", error="EOF occurred in violation of protocol"),
        boto.ResponseStreamingError(error="IncompleteRead(10 bytes read)"),
        boto.IncompleteReadError(actual_bytes=1, expected_bytes=2),
    ],
)
def test_a_listing_outlasts_a_broken_connection(bucket, monkeypatch, error):
    put(bucket, "broken/a.jpg", b"")
    errors, call = [error], BaseClient._make_api_call

    def failing_once(*arguments):
        if errors:
            raise errors.pop()
        return call(*arguments)

    monkeypatch.setattr(BaseClient, "_make_api_call", failing_once)
    monkeypatch.setattr(retries.time, "sleep", lambda seconds: None)
    assert bucket.folder("broken").files() == ["a.jpg"]
    assert not errors


def test_a_machine_downloads_a_file_once_however_many_ask(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    put(bucket, "once/weights", content := bytes(range(256)) * 4000)
    with ThreadPoolExecutor(4) as threads:
        (copy,) = set(threads.map(local_copy, [bucket.uri("once")] * 4))
    assert (copy / "weights").read_bytes() == content
    assert bucket.requests.count(("GET", "/photos/once/weights")) == 1

    put(bucket, "once/weights", b"retrained")
    assert local_copy(bucket.uri("once/weights")).read_bytes() == b"retrained"


def test_a_download_is_never_whole_in_memory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with (tmp_path / "large").open("wb") as file:
        file.truncate(size := 96 * 2**20)
    tracemalloc.start()
    try:
        copy = local_copy((tmp_path / "large").as_uri())
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert copy.stat().st_size == size
    assert peak < size / 2
