"""`sightread serve`, on Ray. The module shares one service. The last test stops it."""

import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
from PIL import Image

from sightread import Spotter
from sightread.imaging.loading import to_jpeg
from sightread.service.access import is_loopback
from tests.support.commands import assert_same, refusal
from tests.support.pictures import arch, saved, sign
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
        f"serving={{queue: {QUEUE}, upscale_seconds: 1, downscale_seconds: 3, "
        "detector: {threads: 1, max_replicas: 2, batch: 2}}"
    )
    with serving(
        "--set",
        scaling,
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


def test_the_token_is_needed_and_a_preview_comes_from_the_readers_replica(service):
    assert service.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 401
    reply = service.post("/v1/spot?preview=true", files={"image": ("a.jpg", PHOTOS[0])})
    assert reply.json()["preview"].startswith("data:image/jpeg")
    assert "<h2" in service.get("/docs").text
    assert "BAKERY" in service.get("/openapi.json").text


def test_every_port_is_on_loopback(service):
    family = [service.process, *service.process.children(recursive=True)]
    ports = [
        one for process in family for one in process.net_connections() if one.status == "LISTEN"
    ]
    assert len(ports) > 3
    assert [port for port in ports if not is_loopback(port.laddr.ip)] == []


def test_a_taken_port_is_one_line(service):
    assert "Cannot listen" in refusal("serve", "--port", service.base_url.port, status=1)


def test_a_small_photo_overtakes_more_large_ones_than_a_replica_batches(service):
    large = saved(Image.new("1", (2100, 2000)), "png")
    with ThreadPoolExecutor(5) as threads:
        replies = [threads.submit(service.post, "/v1/spot", content=large) for _ in range(5)]
        wait_until(lambda: service.gauge("queue") == 5)
        assert service.post("/v1/spot", content=PHOTOS[2]).is_success
        assert sum(reply.done() for reply in replies) < 2
    assert [reply.result().json()["width"] for reply in replies] == [2100] * 5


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
        wait_until(lambda: service.gauge("queue") == 4)
        children = service.process.children(recursive=True)
        service.process.terminate()
        assert [len(reply.result().json()["instances"]) for reply in replies] == [2] * 4
    assert service.process.wait(120) == 0
    _, alive = psutil.wait_procs(children, timeout=5)
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
