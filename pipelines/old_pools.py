"""Size actor pools from what the cluster has."""

import math
import re
from collections.abc import Callable, Container
from dataclasses import replace

from sightread.config.schema import Config, PoolSettings
from sightread.errors import UsageError
from sightread.pipelines.capacity import Cluster, Node, Pool

MEMORY_SHARE = 0.8
PROCESS_BYTES = 1.3 * 2**30  # besides its pretrained weights
ACTORS_PER_GPU = 4  # of small models: while one decodes photos, another uses the GPU
# Such a GPU outruns four cores' decoding and geometry, and has the memory for more actors.
LARGE_GPU, ACTORS_PER_LARGE_GPU = re.compile(r"accelerator_type:(H[12]00|B200|A100-80G)"), 14
CORES_PER_ACTOR = 2
LARGE_ACTOR_BYTES = 4 * 2**30
RELATIVE_COST = {"sam": 20}  # of an encoder, beside the others' 1
READING = "detecting and reading"


def claimable(share: float) -> float:
    """Ray takes whole numbers, and fractions of one."""
    return math.floor(share) if share >= 1 else math.floor(share * 1000) / 1000


def whole_pool(
    name: str,
    cluster: Cluster,
    device: str,
    memory: float,
    batches: int,
    workers: int | None,
    cores: int = CORES_PER_ACTOR,
) -> Pool:
    """Actors that hold every model: one to `cores` or several a GPU, as memory and work allow."""
    on_gpu, nodes = cluster.uses_gpus(device), cluster.working(device)

    def within_memory(node: Node, actors: float) -> float:
        return min(actors, MEMORY_SHARE * node.get("memory", math.inf) / memory)

    per_gpu = 1
    if on_gpu and memory <= LARGE_ACTOR_BYTES:
        fitting = min(within_memory(node, node.get("CPU", 0)) / node["GPU"] for node in nodes)
        roomy = all(LARGE_GPU.search(" ".join(node)) for node in nodes)
        per_gpu = min(max(int(fitting), 1), ACTORS_PER_LARGE_GPU if roomy else ACTORS_PER_GPU)

    def room(node: Node) -> int:
        if on_gpu:
            return max(int(node["GPU"] * per_gpu), 1)
        wanted = 1 if device == "mps" else math.ceil(node["CPU"] / cores)
        return max(int(within_memory(node, wanted)), 1)

    most = sum(map(room, nodes))
    size = min(workers or most, batches)

    def actors(node: Node) -> int:
        """More than there is room for share the cores, down to one each, then wait for nodes."""
        densest = room(node) if on_gpu else max(room(node), int(node["CPU"]))
        return min(math.ceil(room(node) * size / most), densest)

    threads = max(int(min(node.get("CPU", 0) / actors(node) for node in nodes)), 1)
    spare = min(max(node.get("CPU", 0) - 1, 0) / actors(node) for node in nodes)  # one feeds them
    return Pool(name, size, claimable(spare), claimable(1 / per_gpu) if on_gpu else 0, threads)


def encoders_apart(config: Config) -> bool:
    """Whether, on GPUs, feature maps cross between actors. With one encoder that cannot pay."""
    return len(config.detector.pretrained) > 1 or bool(config.placement)


def encoder_pools(
    config: Config,
    cluster: Cluster,
    only: Container[str] | None = None,
    reading: bool = False,
    readers: int | None = None,
) -> list[Pool]:
    """A pool named after each pretrained encoder and, if `reading`, one for all that follows.

    Each gets a GPU of its own if there are enough, and spare ones go to the costliest. Otherwise
    they share.
    """
    costs = {
        name: RELATIVE_COST.get(spec.kind, 1)
        for name, spec in config.detector.pretrained.items()
        if only is None or name in only
    }
    wishes = {name: config.placement.get(name, PoolSettings()) for name in costs}
    if reading:
        costs[READING], wishes[READING] = 1, PoolSettings(workers=readers)
    present = sum(node.get("GPU", 0) for node in cluster.present)
    free = present
    sizes = {name: wish.workers or 1 for name, wish in wishes.items()}

    free -= sum(sizes[name] * wish.gpus for name, wish in wishes.items() if wish.gpus)
    sharing = sum(sizes[name] for name, wish in wishes.items() if not wish.gpus)
    share = (
        claimable(1 / math.ceil(sharing / (math.floor(free + 1e-9) or max(free, 0.01))))
        if sharing and free >= 0
        else 1
    )
    open_ended = [name for name, wish in wishes.items() if not (wish.workers or wish.gpus)]
    for _ in range(int(free - sharing) if open_ended else 0):
        sizes[max(open_ended, key=lambda name: costs[name] / sizes[name])] += 1
    return [
        Pool(name, sizes[name], 0, wish.gpus or share, 2, encoders=(name,))
        for name, wish in wishes.items()
    ]


def scaled_to(
    gpus: tuple[int, int], plan: Callable[[Cluster], list[Pool]], cluster: Cluster
) -> list[Pool]:
    """Pools that start on the fewest GPUs and may grow to the most, as nodes come and go.

    `plan` sizes pools for a cluster. An actor keeps the share of a GPU that it starts with.
    """
    if not (nodes := cluster.having("GPU")):
        raise UsageError("--gpus needs GPUs, and Ray has none and no autoscaler that adds any.")
    per_gpu = [{unit: amount / node["GPU"] for unit, amount in node.items()} for node in nodes]
    poorest = min(per_gpu, key=lambda node: node.get("CPU", 0))
    fewest, most = (plan(Cluster([poorest] * count)) for count in gpus)
    if (claimed := sum(pool.size * pool.gpus for pool in most)) > gpus[1] + 1e-9:
        raise UsageError(f"These pools need {claimed:g} GPUs, which is more than --gpus allows.")
    return [
        replace(
            small,
            cpus=0,  # Ray Data would let a pool grow only within its part of the cores
            most=max(int(large.size * large.gpus / small.gpus + 1e-9), small.size),
        )
        for small, large in zip(fewest, most, strict=True)
    ]
