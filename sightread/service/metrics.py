"""The service's Prometheus metrics."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from sightread.service.admission import Queue
from sightread.service.backend import Seconds

BUCKETS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 120)


class Metrics:
    def __init__(self) -> None:
        own = self.registry = CollectorRegistry()
        self.requests = Counter("sightread_requests", "Photos posted.", ["status"], registry=own)
        self.stages = Histogram(
            "sightread_stage_seconds",
            "Time in each stage.",
            ["stage"],
            buckets=BUCKETS,
            registry=own,
        )
        self.queue = Gauge("sightread_queue", "Whole photos in the service.", registry=own)
        self.uploads = Gauge("sightread_uploads", "Unfinished uploads.", registry=own)
        self.replicas = Gauge("sightread_replicas", "Warm replicas.", ["deployment"], registry=own)

    def count(self, status: int, seconds: Seconds) -> None:
        self.requests.labels(status).inc()
        for stage, spent in seconds.items():
            self.stages.labels(stage).observe(spent)

    def page(self, queue: Queue, replicas: dict[str, int]) -> bytes:
        self.queue.set(queue.photos.total())
        self.uploads.set(len(queue.uploads))
        for name, count in replicas.items():
            self.replicas.labels(name).set(count)
        return generate_latest(self.registry)
