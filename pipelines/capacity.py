"""What a cluster has, which device a command uses on it, and whether a plan fits it."""

import logging
import re
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import ray

from sightread.actors.ray_internals import without_spare_nodes
from sightread.errors import UsageError

log = logging.getLogger(__name__)
Node = Mapping[str, float]  # Ray's resources: CPU, GPU, memory and accelerator_type:NAME
SECONDS_BETWEEN_NOTICES = 60
APPLE_GPU = re.compile(r"accelerator_type:(M\d(-\w+)?|Apple-Silicon)")
HEAD = "node:__internal_head__"
NODE_GROUP = "ray.io/node-group"  # a label that `ray up` and KubeRay give every node


@dataclass(frozen=True)
class Pool:
    """`size` equal actors, each of which claims `cpus` and `gpus`."""

    name: str
    size: int
    cpus: float
    gpus: float = 0
    threads: int = 1
    most: int = 0  # the size to which it may grow
    encoders: tuple[str, ...] = ()  # that each actor holds, if they run apart from the detector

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


# The tasks that feed the actors claim this much: enough to stay off a head that has no CPUs.
FEEDER = Pool("reading the input", 1, cpus=0.01)


def _fits(pools: Sequence[Pool], nodes: Sequence[Node]) -> bool:
    """First-fit bin packing, largest first. A share of a GPU must lie on one device."""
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


def _resources(node: Mapping[str, Any]) -> Node:
    """Without the GPU of Apple silicon, which Ray counts and CUDA cannot use."""
    resources = dict(node["Resources"])
    if any(map(APPLE_GPU.fullmatch, resources)):
        resources.pop("GPU", None)
    return resources


@contextmanager
def _reminding(notice: Callable[[], str]) -> Iterator[Callable[[], None]]:
    """Log the notice each minute, until the block ends or calls what this yields."""
    done = threading.Event()

    def remind() -> None:
        while not done.wait(SECONDS_BETWEEN_NOTICES):
            log.info("%s", notice())

    threading.Thread(target=remind, daemon=True).start()
    try:
        yield done.set
    finally:
        done.set()


@dataclass(frozen=True)
class Cluster:
    """The nodes that are up, and the device that a command uses on them."""

    present: Sequence[Node]
    grows: bool = False  # whether more nodes may come. No autoscaler tells Ray how many.
    device: str = "cpu"  # never auto: an actor that claims a GPU must use it or fail

    @classmethod
    def survey(cls) -> "Cluster":
        """It may grow if a launcher made it, or if its head takes no work."""
        nodes = [node for node in ray.nodes() if node["Alive"]]
        grows = any(
            NODE_GROUP in node["Labels"] or not node["Resources"].get("CPU")
            for node in nodes
            if HEAD in node["Resources"]
        )
        return cls([_resources(node) for node in nodes], grows)

    @classmethod
    def acquire(cls, device: str) -> "Cluster":
        """The cluster, once it has a node for `device`. If none is up, this asks for one and waits.

        `auto` asks only for CPUs, and then means cuda if a GPU node is up, and cpu if none is.
        """
        cluster, unit = cls.survey(), "GPU" if device == "cuda" else "CPU"
        if cluster.grows and not cluster.having(unit):
            cluster = cls._await_node(unit)
        return cluster.on(device)

    @classmethod
    def _await_node(cls, unit: str) -> "Cluster":
        waiting = f"Waiting for the cluster to start a node with a {unit}."
        log.info("%s", waiting)
        demand = ray.util.placement_group([{unit: 1}])
        try:
            with _reminding(lambda: f"{waiting} `ray status` shows whether one is coming."):
                while not (cluster := cls.survey()).having(unit):
                    time.sleep(0.5)
        finally:
            ray.util.remove_placement_group(demand)
        return cluster

    def on(self, device: str) -> "Cluster":
        """This cluster with its device chosen from the nodes that are up."""
        has_gpus = bool(self.having("GPU"))
        if device == "cuda" and not has_gpus:
            raise UsageError("This needs a GPU, and Ray sees none. Use --device cpu.")
        if device == "auto":
            device = "cuda" if has_gpus else "cpu"
            if has_gpus:
                log.info("Using GPUs, since Ray has some. To use none, give --device cpu.")
            elif self.grows:
                log.info("Using CPUs, since no GPU node is up. To start one, give --device cuda.")
        if not (chosen := replace(self, device=device)).workers:
            raise UsageError("The Ray cluster has no CPUs for work. Add a worker node.")
        return chosen

    @property
    def on_gpu(self) -> bool:
        return self.device == "cuda"

    @property
    def workers(self) -> list[Node]:
        """The nodes that can run models on the device."""
        return self.having("GPU" if self.on_gpu else "CPU")

    @property
    def gpus(self) -> int:
        """How many are up and may be used."""
        return int(sum(node["GPU"] for node in self.workers)) if self.on_gpu else 0

    def having(self, unit: str) -> list[Node]:
        return [node for node in self.present if node.get(unit)]

    @contextmanager
    def running(self, pools: Sequence[Pool]) -> Iterator[Callable[[], None]]:
        """Say what a plan needs, or refuse one that a fixed cluster cannot hold.

        It repeats the needs each minute, until the block calls what this yields.
        """
        needs = "; ".join(map(str, pools))
        if _fits(pools, self.present):
            log.info("Starting %s.", needs)
        elif self.grows:
            log.info(
                "Waiting for the cluster to grow from %s. This needs %s.",
                _total(self.present),
                needs,
            )
        else:
            raise UsageError(
                f"This needs {needs}. The cluster has at most {_total(self.present)}. "
                "Ask for less, or add nodes."
            )

        def notice() -> str:
            free = _total([ray.available_resources()])
            return f"No result yet. This needs {needs}; unclaimed now: {free}."

        with ExitStack() as stack:
            if self.grows:
                stack.enter_context(without_spare_nodes())
            yield stack.enter_context(_reminding(notice))
