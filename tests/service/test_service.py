"""One service for the module. The last test stops it."""

import os
import shutil
import socket
import struct
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from sightread import Spotter
from sightread.imaging.loading import to_jpeg
from sightread.service.admission import may_enter
from tests.support.commands import assert_same, refusal
from tests.support.page_checks import check_page
from tests.support.pictures import arch, assert_is_variant, sign, variants
from tests.support.services import serving, wait_until

pytestmark = pytest.mark.ray

TOKEN, QUEUE = "a-secret", 24
PHOTOS = [
    to_jpeg(picture)
    for picture in (sign("FRESH BREAD"), arch("HARBOUR"), sign("Gate 12", (256, 96)))
]


@pytest.fixture(scope="module")
def service():
    scaling = (
        f"serving={{queue: {QUEUE}, upload_seconds: 5, upscale_seconds: 1, downscale_seconds: 3, "
        "detector: {threads: 1, max_replicas: 2, batch: 2}}"
    )
    with serving(
        "--set",
        scaling,
        "--set",
        "limits.megabytes=1",
        "--set",
        "min_confidence=0.05",
        "--device",
        "cpu",
        token=TOKEN,
    ) as running:
        yield running


@pytest.fixture(scope="module")
def expected(spotter):
    config = spotter.config.replace(min_confidence=0.05)
    spotter = Spotter(spotter.detect, spotter.read, config)
    return [spotter.spot(photo).model_dump(mode="json") for photo in PHOTOS]


class Load:
    """Clients that post until told to stop, 500 times at most, and keep every reply."""

    def __init__(self, service, clients):
        self.service, self.replies, self.stop = service, [], threading.Event()
        self.threads = ThreadPoolExecutor(clients)
        self.clients = [
            self.threads.submit(self.post, index % len(PHOTOS)) for index in range(clients)
        ]

    def post(self, index):
        for _ in range(500):
            self.replies.append(
                (index, reply := self.service.post("/v1/spot", content=PHOTOS[index]))
            )
            if self.stop.wait(0 if reply.is_success else 0.3):
                return

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop.set()
        for client in self.clients:
            client.result()

    def statuses(self, expected):
        for index, reply in self.replies:
            if reply.is_success:
                assert_same([reply.json()], [expected[index]])
        return {reply.status_code for _, reply in self.replies}


def test_a_reply_is_the_spotters_record_and_a_bad_photo_fails_no_neighbour(service, expected):
    bodies = [*PHOTOS, PHOTOS[0][:1500]] * 3
    with ThreadPoolExecutor(len(bodies)) as threads:
        replies = list(threads.map(lambda body: service.post("/v1/spot", content=body), bodies))
    assert [reply.status_code for reply in replies] == [200, 200, 200, 400] * 3
    assert_same([reply.json() for reply in replies if reply.is_success], expected * 3)
    assert "cut off" in replies[3].json()["error"]


def test_a_form_gives_the_same_record_under_its_files_name(service, expected):
    reply = service.post("/v1/spot", files={"image": ("/etc/<b>é.jpg", PHOTOS[0])})
    assert_same([reply.json()], [expected[0] | {"image": "/etc/<b>é.jpg"}])


def test_a_photo_gives_the_same_words_however_it_was_saved(service):
    for name, content in variants().items():
        assert_is_variant(service.post("/v1/spot", files={"image": (name, content)}).json())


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
        ({"files": {"photo": PHOTOS[0]}}, 400, "field named image"),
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
        f"POST /v1/spot HTTP/1.1\r\nHost: x\r\n"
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


def test_a_full_queue_answers_503_and_stalled_uploads_lose_their_places(service):
    stalled = [unfinished(service, "Content-Length: 10") for _ in range(QUEUE)]
    wait_until(lambda: f"sightread_queue {QUEUE}.0" in service.get("/metrics").text)
    reply = service.post("/v1/spot", content=PHOTOS[0])
    assert (reply.status_code, reply.headers["Retry-After"]) == (503, "2")
    assert service.is_ready()
    for connection in stalled:
        with connection:
            assert connection.recv(12) == b"HTTP/1.1 408"
    assert service.post("/v1/spot", content=PHOTOS[0]).is_success


@pytest.mark.parametrize("offered", [None, "Bearer wrong", f"Basic {TOKEN}", TOKEN])
def test_a_missing_or_wrong_token_gets_401_but_health_needs_none(service, offered):
    with httpx.Client(
        base_url=service.base_url,
        headers={"Authorization": offered} if offered else {},
        trust_env=False,
    ) as stranger:
        assert stranger.post("/v1/spot", content=PHOTOS[0]).status_code == 401
        assert stranger.get("/metrics").status_code == 401
        assert stranger.get("/healthz").status_code == 200


def test_without_a_token_only_loopback_is_served():
    assert [may_enter(None, None, host) for host in ("127.0.0.1", "::1", "192.0.2.1", "")] == [
        True,
        True,
        False,
        False,
    ]
    assert "SIGHTREAD_TOKEN" in refusal(
        "serve", "--host", "0.0.0.0", env=os.environ | {"SIGHTREAD_TOKEN": ""}
    )


def test_the_api_is_described_and_measured_and_a_taken_port_is_one_line(service):
    service.post("/v1/spot", content=PHOTOS[0])
    assert (
        "multipart/form-data"
        in service.get("/openapi.json").json()["paths"]["/v1/spot"]["post"]["requestBody"][
            "content"
        ]
    )
    assert service.get("/docs").is_success
    metrics = service.get("/metrics").text
    assert all(
        f'sightread_stage_seconds_sum{{stage="{stage}"}}' in metrics
        for stage in ("upload", "detector", "reader", "total")
    )
    assert "Cannot listen" in refusal("serve", "--port", service.base_url.port, status=1)


@pytest.mark.browser
@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on the PATH")
@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_in_chromium(service, width, tmp_path):
    check_page(str(service.base_url), TOKEN, width, tmp_path)


def test_replicas_rise_under_load_and_fall_after_it_with_no_failure(service, expected):
    with Load(service, 10) as load:
        wait_until(lambda: service.replicas("detector") == 2)
    with Load(service, 1) as trickle:
        wait_until(lambda: service.replicas("detector") == 1)
    assert load.statuses(expected) == trickle.statuses(expected) == {200}


@pytest.mark.parametrize("deployment", ["detector", "reader"])
def test_a_killed_replica_is_replaced_and_every_reply_is_right_or_503(
    service, expected, deployment
):
    with Load(service, 2) as load:
        wait_until(lambda: len(load.replies) > 3)
        for child in service.process.children(recursive=True):
            if f"ServeReplica:sightread:{deployment}" in " ".join(child.cmdline()):
                child.kill()
        wait_until(lambda: not service.is_ready())
        wait_until(service.is_ready)
    assert load.statuses(expected) <= {200, 503}
    assert service.post("/v1/spot", content=PHOTOS[0]).is_success


def test_sigterm_finishes_the_requests_in_flight_and_leaves_no_process(service, expected):
    slow = to_jpeg(sign("FRESH BREAD", (1280, 720), height=90))
    with ThreadPoolExecutor(4) as threads:
        replies = [threads.submit(service.post, "/v1/spot", content=slow) for _ in range(4)]
        wait_until(lambda: "sightread_queue 4.0" in service.get("/metrics").text)
        children = service.process.children(recursive=True)
        service.process.terminate()
        assert [len(reply.result().json()["instances"]) for reply in replies] == [2] * 4
    assert service.process.wait(120) == 0
    _, alive = psutil.wait_procs(children, timeout=5)
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
