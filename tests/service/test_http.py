"""The HTTP application, with real models in this process."""

import base64
import os
import socket
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest
from PIL import Image

from sightread.errors import UsageError
from sightread.imaging.limits import Limits
from sightread.imaging.loading import load_photo, to_jpeg
from sightread.service import admission
from sightread.service.access import configured_token, token_refusal
from tests.support.commands import assert_same, refusal
from tests.support.pictures import saved, sign, variants
from tests.support.services import serving_without_ray, wait_until

TOKEN, QUEUE = "a-secret", 4
PHOTO = to_jpeg(sign("FRESH BREAD"))
LARGE = saved(Image.new("1", (2100, 2000)), "png")


@pytest.fixture(scope="module")
def service(fast):
    with serving_without_ray(
        fast, TOKEN, Limits(megabytes=1), queue=QUEUE, queue_megabytes=1.5
    ) as running:
        yield running


@pytest.fixture(scope="module")
def open_service(fast):
    with serving_without_ray(fast, upload_seconds=1) as running:
        yield running


def test_a_form_gives_the_same_record_under_its_files_name(service, fast):
    reply = service.post("/v1/spot", files={"image": ("/etc/<b>é.jpg", PHOTO)})
    assert_same(
        [reply.json()], [fast.spot(PHOTO).model_dump(mode="json") | {"image": "/etc/<b>é.jpg"}]
    )


def test_a_photo_gives_the_spotters_words_and_pixels_however_it_was_saved(service, fast):
    files = variants()
    for name in ("turned.webp", "turned.heif", "16-bit grey.png", "dark on clear.png"):
        content = files[name]
        record = service.post("/v1/spot?preview=true", content=content).json()
        preview = load_photo(base64.b64decode(record.pop("preview").partition(",")[2]))
        assert_same([record], [fast.spot(content).model_dump(mode="json")])
        assert np.abs(preview.astype(int) - load_photo(content)).mean() < 3


def declaring(side):
    header = b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0)
    return (
        b"\x89PNG\r\n\x1a\n\0\0\0\r"
        + header
        + struct.pack(">I", zlib.crc32(header))
        + b"\0\0\0\0IDAT"
    )


@pytest.mark.parametrize(
    ("sent", "status", "cause"),
    [
        ({"content": b""}, 400, "empty"),
        ({"content": b"/etc/passwd"}, 400, "not an image"),
        ({"files": {"photo": PHOTO}}, 400, "field named image"),
        (
            {"content": b"junk", "headers": {"Content-Type": "multipart/form-data"}},
            400,
            "form cannot be read",
        ),
        ({"content": declaring(20_000)}, 413, "megapixels"),
        ({"content": bytes(1_000_001)}, 413, "limits.megabytes"),
        ({"files": {"image": bytes(1_000_001)}}, 413, "limits.megabytes"),
    ],
    ids=["empty", "path", "field", "form", "pixels", "bytes", "bytes in a form"],
)
def test_a_bad_body_gets_its_cause(service, sent, status, cause):
    reply = service.post("/v1/spot", **sent)
    assert reply.status_code == status
    assert cause in reply.json()["error"]


def unfinished(service, header, body=b""):
    connection = socket.create_connection(("127.0.0.1", service.base_url.port), timeout=30)
    connection.sendall(
        f"POST /v1/spot HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {TOKEN}\r\n{header}\r\n\r\n".encode()
        + body
    )
    return connection


@pytest.mark.parametrize(
    ("header", "body"),
    [
        ("Content-Length: 5000000000", b""),
        ("Transfer-Encoding: chunked", (b"80000\r\n" + bytes(2**19) + b"\r\n") * 2),
    ],
    ids=["declared", "chunked"],
)
def test_an_oversized_body_is_refused_before_it_has_all_arrived(service, header, body):
    with unfinished(service, header, body) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_stalled_uploads_keep_nobody_out_and_the_oldest_gives_way(service, monkeypatch):
    monkeypatch.setattr(admission, "MOST_UPLOADS", 128)
    with ExitStack() as stack:
        stalled = [stack.enter_context(unfinished(service, "Content-Length: 10", b"x"))]
        wait_until(lambda: service.gauge("uploads") == 1)
        stalled += [
            stack.enter_context(unfinished(service, "Content-Length: 10", b"x")) for _ in range(127)
        ]
        wait_until(lambda: service.gauge("uploads") == 128)
        assert service.post("/v1/spot", content=PHOTO).is_success
        assert stalled[0].recv(12) == b"HTTP/1.1 408"
    wait_until(lambda: service.gauge("uploads") == 0)


def test_slow_uploads_give_up_their_bytes_to_a_newer_one(service, monkeypatch):
    padded = PHOTO + bytes(900_000)
    with unfinished(service, "Content-Length: 900001", bytes(900_000)) as stalled:
        monkeypatch.setattr(admission, "SLOW_SECONDS", 600)
        wait_until(lambda: service.queue.held == 900_000)
        assert service.post("/v1/spot", content=padded).status_code == 503
        monkeypatch.setattr(admission, "SLOW_SECONDS", 0)
        assert service.post("/v1/spot", content=padded).is_success
        assert stalled.recv(12) == b"HTTP/1.1 408"


def test_an_upload_that_never_ends_gets_408(open_service):
    with unfinished(open_service, "Content-Length: 10") as connection:
        assert connection.recv(12) == b"HTTP/1.1 408"


def test_large_photos_fill_half_the_queue_at_most_and_a_full_one_answers_503(service):
    def post(content):
        return service.post("/v1/spot", content=content)

    service.backend.running.clear()
    with ThreadPoolExecutor(QUEUE) as threads:
        try:
            waiting = [threads.submit(post, LARGE) for _ in range(QUEUE // 2)]
            wait_until(lambda: service.gauge("queue") == QUEUE // 2)
            assert "this large" in post(LARGE).json()["error"]
            waiting += [threads.submit(post, PHOTO) for _ in range(QUEUE // 2)]
            wait_until(lambda: service.gauge("queue") == QUEUE)
            reply = post(PHOTO)
            assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
        finally:
            service.backend.running.set()
    assert all(one.result().is_success for one in waiting)


def test_a_small_photo_is_read_while_a_large_one_is_in_the_detector(service, fast, monkeypatch):
    entered, release, detect = threading.Event(), threading.Event(), fast.detect.detector.detect

    def held(photos, features):
        if len(photos[0]) == 2000:
            entered.set()
            release.wait(180)
        return detect(photos, features)

    monkeypatch.setattr(fast.detect.detector, "detect", held)
    with ThreadPoolExecutor(1) as threads:
        large = threads.submit(service.post, "/v1/spot", content=LARGE)
        assert entered.wait(120)
        assert service.post("/v1/spot", content=PHOTO).is_success
        release.set()
        assert large.result().is_success


@pytest.mark.parametrize(
    ("offered", "cause"),
    [("", "missing"), ("Bearer wrong", "wrong"), (f"Basic {TOKEN}", "missing"), (TOKEN, "missing")],
)
def test_a_missing_or_wrong_token_gets_401_but_health_needs_none(service, offered, cause):
    headers = {"Authorization": offered}
    reply = service.post("/v1/spot", content=PHOTO, headers=headers)
    assert (reply.status_code, reply.json()["detail"]) == (401, f"The token is {cause}.")
    assert service.get("/metrics", headers=headers).status_code == 401
    assert service.get("/healthz", headers=headers).status_code == 200


def test_without_a_token_only_loopback_is_served():
    hosts = ("127.0.0.1", "::1", "192.0.2.1", "")
    served = [not token_refusal(None, None, {"server": (host, 80)}) for host in hosts]
    assert served == [True, True, False, False]
    environment = os.environ | {"SIGHTREAD_TOKEN": ""}
    assert "SIGHTREAD_TOKEN" in refusal("serve", "--host", "0.0.0.0", env=environment)


def test_a_token_loses_its_line_break_and_must_fit_a_header(monkeypatch):
    monkeypatch.setenv("SIGHTREAD_TOKEN", "secret\n")
    assert configured_token() == "secret"
    monkeypatch.setenv("SIGHTREAD_TOKEN", "“secret”")
    with pytest.raises(UsageError, match="ASCII"):
        configured_token()


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "site.example"}, 403),
        ({"Host": "127.0.0.1.site.example", "Origin": "http://127.0.0.1.site.example"}, 403),
        ({"Origin": "https://site.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "localhost:8000", "Origin": "http://localhost:3000"}, 403),
    ],
)
def test_without_a_token_a_foreign_host_or_origin_is_refused(
    service, open_service, headers, status
):
    assert open_service.post("/v1/spot", content=PHOTO, headers=headers).status_code == status
    assert open_service.get("/", headers=headers).status_code == status
    assert service.get("/metrics", headers=headers).status_code == 200


def test_the_description_covers_every_field_and_status_and_needs_no_other_host(service):
    api, page = service.get("/openapi.json").json(), service.get("/docs").text
    for schema in api["components"]["schemas"].values():
        for name, field in schema["properties"].items():
            assert field["description"]
            assert f"<code>{name}</code>" in page
    responses = {
        path: route["responses"] for path, one in api["paths"].items() for route in one.values()
    }
    assert {"400", "401", "403", "408", "413", "503"} < responses["/v1/spot"].keys()
    assert "503" in responses["/healthz"]
    assert "401" in responses["/metrics"]
    example = responses["/v1/spot"]["200"]["content"]["application/json"]["example"]
    assert example["instances"][0]["text"] in page
    assert "//" not in page


def test_each_stage_is_measured(service):
    service.post("/v1/spot", content=PHOTO)
    metrics = service.get("/metrics").text
    for stage in ("upload", "detector", "reader", "total"):
        assert f'sightread_stage_seconds_sum{{stage="{stage}"}}' in metrics
