"""What a cluster has or can grow to, and whether a plan fits it."""

import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import ray
from ray._private.state import state

from sightread.errors import UsageError

log = logging.getLogger(__name__)
Node = Mapping[str, float]  # Ray's resources: CPU, GPU and memory
SECONDS_BETWEEN_NOTICES = 60
MOST_NODES = 1000  # of a group that has no limit


@dataclass(frozen=True)
class Pool:
    """Equal processes, each with its claim on the cluster."""

    name: str
    size: int
    cpus: float
    gpus: float = 0
    threads: int = 1
    most: int = 0  # to which it may grow

    @property
    def largest(self) -> int:
        return max(self.size, self.most)

    def __str__(self) -> str:
        claims = [
            f"{amount:g} {unit}"
            for amount, unit in ((self.gpus, "GPU"), (self.cpus, "CPU"))
            if amount
        ]
        size = f"{self.size} to {self.most}" if self.most > self.size else self.size
        return f"{size} × {' and '.join(claims) or 'a share of a core'} for {self.name}"


# Ray Data's own tasks take a whole core, and would wait for ever behind actors that hold them all.
FEEDER = Pool("reading the input", 1, cpus=1)


def _fits(pools: Sequence[Pool], nodes: Sequence[Node]) -> bool:
    """First fit, largest first. A share of a GPU must lie on one device."""
    cpus = [node.get("CPU", 0) for node in nodes]
    gpus = [[1.0] * int(node.get("GPU", 0)) for node in nodes]
    for pool in sorted(pools, key=lambda pool: (pool.gpus, pool.cpus), reverse=True):
        left = pool.size
        for node, devices in enumerate(gpus):
            while (
                left
                and cpus[node] >= pool.cpus - 1e-9
                and max(devices, default=0) >= pool.gpus - 1e-9
            ):
                if pool.gpus:
                    devices[
                        devices.index(min(free for free in devices if free >= pool.gpus - 1e-9))
                    ] -= pool.gpus
                cpus[node] -= pool.cpus
                left -= 1
        if left:
            return False
    return True


def _total(nodes: Sequence[Node]) -> str:
    return " and ".join(
        f"{sum(node.get(unit, 0) for node in nodes):g} {unit}" for unit in ("GPU", "CPU")
    )


@dataclass(frozen=True)
class Cluster:
    present: Sequence[Node]
    largest: Sequence[Node] = ()  # all that an autoscaler may start

    @classmethod
    def survey(cls) -> "Cluster":
        scaling = state.get_cluster_config()
        largest = [
            dict(group.resources)
            for group in (scaling.node_group_configs if scaling else ())
            for _ in range(group.max_count if 0 <= group.max_count < MOST_NODES else MOST_NODES)
        ]
        return cls([node["Resources"] for node in ray.nodes() if node["Alive"]], largest)

    def having(self, unit: str) -> list[Node]:
        """The nodes with GPU or CPU, or else the first such that an autoscaler would start."""
        present = [node for node in self.present if node.get(unit)]
        return present or [node for node in self.largest if node.get(unit)][:1]

    def uses_gpus(self, device: str) -> bool:
        if device == "cuda" and not self.having("GPU"):
            raise UsageError("--device cuda needs a GPU, and Ray sees none. Use --device cpu.")
        return device in ("auto", "cuda") and bool(self.having("GPU"))

    def working(self, device: str) -> list[Node]:
        """The nodes that would run models on this device."""
        if not (nodes := self.having("GPU" if self.uses_gpus(device) else "CPU")):
            raise UsageError("The Ray cluster has no CPUs for work. Add a worker node.")
        return nodes

    @contextmanager
    def running(self, pools: Sequence[Pool]) -> Iterator[Callable[[], None]]:
        """Refuse a plan that can never fit. Say what is awaited until the yield is called."""
        needs = "; ".join(map(str, pools))
        if _fits(pools, self.present):
            log.info("Starting %s.", needs)
        elif _fits(pools, self.largest):
            log.info(
                "Waiting for the cluster to grow from %s. This needs %s.",
                _total(self.present),
                needs,
            )
        else:
            most = max(self.present, self.largest, key=len)
            raise UsageError(
                f"This needs {needs}. The cluster has at most {_total(most)}. "
                "Ask for less, or add nodes."
            )
        started = threading.Event()

        def remind() -> None:
            while not started.wait(SECONDS_BETWEEN_NOTICES):
                log.info(
                    "No result yet. This needs %s; unclaimed now: %s.",
                    needs,
                    _total([ray.available_resources()]),
                )

        threading.Thread(target=remind, daemon=True).start()
        try:
            yield started.set
        finally:
            started.set()
