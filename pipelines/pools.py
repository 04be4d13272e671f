"""Size actor pools from what the cluster has."""

import math
from collections.abc import Container, Iterable
from pathlib import Path

from sightread.config.schema import Config, PoolSettings
from sightread.errors import UsageError
from sightread.pipelines.capacity import Cluster, Node, Pool

MEMORY_SHARE = 0.8
PROCESS_BYTES = 1.3 * 2**30  # besides its pretrained weights
ACTORS_PER_GPU = 4  # of small models: while one decodes photos, another uses the GPU
LARGE_ACTOR_BYTES = 4 * 2**30
RELATIVE_COST = {"sam": 20}  # of an encoder, beside the others' 1
READING = "detecting and reading"


def actor_bytes(models: Iterable[Path]) -> float:
    return PROCESS_BYTES + 2 * sum(
        file.stat().st_size for folder in models for file in folder.glob("*.safetensors")
    )


def _claimable(share: float) -> float:
    """Ray takes whole numbers, and fractions of one."""
    return math.floor(share) if share >= 1 else math.floor(share * 1000) / 1000


def whole_pool(
    name: str, cluster: Cluster, device: str, memory: float, batches: int, workers: int | None
) -> Pool:
    """Actors that hold every model: one to two cores or several a GPU, as memory and work allow."""
    on_gpu = cluster.uses_gpus(device)
    nodes = cluster.having("GPU" if on_gpu else "CPU")
    if not nodes:
        raise UsageError("The Ray cluster has no CPUs for work. Add a worker node.")
    per_gpu = 1 if memory > LARGE_ACTOR_BYTES else ACTORS_PER_GPU

    def room(node: Node) -> int:
        slots = node["GPU"] * per_gpu if on_gpu else 1 if device == "mps" else node["CPU"]
        return max(int(min(slots, MEMORY_SHARE * node.get("memory", math.inf) / memory)), 1)

    most = sum(map(room, nodes))
    pairs = sum(math.ceil(node.get("CPU", 0) / 2) for node in nodes)
    size = min(workers or (most if on_gpu else min(most, pairs)), batches)
    shares = [(node.get("CPU", 0), math.ceil(room(node) * min(size / most, 1))) for node in nodes]
    threads = max(int(min(cores / actors for cores, actors in shares)), 1)
    cpus = _claimable(
        min(max(cores - 1, 0) / actors for cores, actors in shares)
    )  # one is the feeder's
    return Pool(name, size, cpus, 1 / per_gpu if on_gpu else 0, threads)


def encoder_pools(
    config: Config, cluster: Cluster, only: Container[str] | None = None, readers: int | None = None
) -> list[Pool]:
    """A pool named after each pretrained encoder, then one of `readers` (0 for any number).

    Each gets a GPU of its own if there are enough, and spare ones go to the costliest. Otherwise
    they share.
    """
    costs = {
        name: RELATIVE_COST.get(spec.kind, 1)
        for name, spec in config.detector.pretrained.items()
        if only is None or name in only
    }
    if readers is not None:
        costs[READING] = 1
    present = sum(node.get("GPU", 0) for node in cluster.present)
    free = present or min(sum(node.get("GPU", 0) for node in cluster.largest), len(costs))
    wishes = {name: config.placement.get(name, PoolSettings()) for name in costs}
    if readers:
        wishes[READING] = PoolSettings(workers=readers)
    sizes = {name: wish.workers or 1 for name, wish in wishes.items()}

    free -= sum(sizes[name] * wish.gpus for name, wish in wishes.items() if wish.gpus)
    sharing = sum(sizes[name] for name, wish in wishes.items() if not wish.gpus)
    share = (
        _claimable(1 / math.ceil(sharing / (math.floor(free + 1e-9) or max(free, 0.01))))
        if sharing and free >= 0
        else 1
    )
    open_ended = [name for name, wish in wishes.items() if not (wish.workers or wish.gpus)]
    for _ in range(int(free - sharing) if open_ended else 0):
        sizes[max(open_ended, key=lambda name: costs[name] / sizes[name])] += 1
    return [
        Pool(name, sizes[name], 0, wish.gpus or share, threads=2) for name, wish in wishes.items()
    ]


def encoders_of(pool: Pool, pools: list[Pool], names: Iterable[str]) -> list[str]:
    """Those with no pool of their own, as the handcrafted features, ride with the first."""
    placed = {pool.name for pool in pools}
    return [
        name for name in names if name == pool.name or (name not in placed and pool is pools[0])
    ]
