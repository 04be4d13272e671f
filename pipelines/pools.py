"""Size a job's actor pools: they start on the nodes that are up, and may grow with the work."""

import math
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from pathlib import Path

from sightread.config.schema import Config, PoolSettings
from sightread.errors import UsageError
from sightread.pipelines.capacity import Cluster, Node, Pool
from sightread.pipelines.placement import READING, claimable, encoder_pools, encoders_apart

MEMORY_SHARE = 0.8
PROCESS_BYTES = 1.3 * 2**30  # besides its pretrained weights
LARGE_ACTOR_BYTES = 4 * 2**30
CORES_PER_ACTOR = 2
ACTORS_PER_GPU = 4  # of small models: while one decodes photos, another uses the GPU
# Such a GPU outruns four cores' decoding and geometry, and has the memory for more actors.
# The A100 is left out, since Ray gives both of its sizes one name.
LARGE_GPU, ACTORS_PER_LARGE_GPU = re.compile(r"accelerator_type:(H[12]00|G?B[23]00)"), 14
# The work that is worth one more actor on a new node: some minutes of it, for small models on CPUs.
PHOTOS_PER_ACTOR = 1000
GPU_SPEEDUP = LARGE_MODEL_SLOWDOWN = 10
MOST_ACTORS = 4096
MODEL_ENVIRONMENT = {
    # Idle threads must soon sleep, or each stage would slow the others on the same cores.
    "GOMP_SPINCOUNT": "10000",
    # oneDNN keeps a compiled kernel for each shape, and photos come in all shapes.
    "ONEDNN_PRIMITIVE_CACHE_CAPACITY": "256",
    "LRU_CACHE_CAPACITY": "256",
    # glibc would hand each feature map back to the kernel, and fault it in again for the next.
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_THRESHOLD_": str(2**28),
    "MALLOC_TRIM_THRESHOLD_": str(2**30),
}


def actor_bytes(models: Iterable[Path]) -> float:
    """The memory of an actor that holds the pretrained models in these folders."""
    return PROCESS_BYTES + 2 * sum(
        file.stat().st_size for folder in models for file in folder.glob("*.safetensors")
    )


@dataclass(frozen=True)
class Workload:
    """What a job has left to do."""

    photos: int  # an estimate will do
    batches: int  # the pieces that it comes in, and so the most actors that it can keep busy
    memory: float  # from `actor_bytes`

    @property
    def has_large_models(self) -> bool:
        return self.memory > LARGE_ACTOR_BYTES

    def actors_worth_starting(self, cluster: Cluster) -> int:
        """The size to which a pool may grow unasked."""
        each = PHOTOS_PER_ACTOR * (GPU_SPEEDUP if cluster.on_gpu else 1)
        each //= LARGE_MODEL_SLOWDOWN if self.has_large_models else 1
        return min(self.photos // each, self.batches, MOST_ACTORS) if cluster.grows else 0


def annotation_pools(
    config: Config,
    cluster: Cluster,
    work: Workload,
    workers: int | None = None,
    gpus: tuple[int, int] | None = None,
) -> list[Pool]:
    """Any pools of encoders, then the one that detects and reads.

    `workers` fixes the size of the last. `gpus` are the fewest and the most that all may claim.
    """
    fewest, most = gpus or _gpu_range(config, cluster, work, workers)
    if encoders_apart(config, fewest):
        pools = encoder_pools(config, fewest, most, reading=PoolSettings(workers=workers))
    else:
        cores = CORES_PER_ACTOR if config.needs_torch else 1
        pools = [_whole_pool(READING, cluster, work, workers, cores)]
        if gpus and not workers:
            size, largest = (min(int(count / pools[0].gpus), work.batches) for count in gpus)
            pools = [replace(pools[0], size=size, most=largest)]
    if gpus and (claimed := sum(pool.size * pool.gpus for pool in pools)) > most + 1e-9:
        raise UsageError(f"These pools need {claimed:g} GPUs, which is more than --gpus allows.")
    return pools


def feature_pools(
    config: Config,
    cluster: Cluster,
    work: Workload,
    names: Sequence[str],
    workers: int | None = None,
) -> list[Pool]:
    """The pools that run the encoders `names`. On CPUs there is one, of `workers` actors."""
    fewest, most = _gpu_range(config, cluster, work, None)
    pools = encoder_pools(config, fewest, most, names) if cluster.on_gpu else []
    if pools or not names:
        return pools
    return [_whole_pool(", ".join(names), cluster, work, workers, CORES_PER_ACTOR)]


def _first_nodes(cluster: Cluster, wanted: int, room: Callable[[Node], int]) -> list[Node]:
    """The nodes to start on: all of a fixed cluster, or else enough for `wanted` actors.

    The others may be busy with other jobs, and claiming their like would start as many again.
    """
    nodes = cluster.workers
    enough = bisect_left(list(accumulate(map(room, nodes))), wanted) + 1
    return nodes[:enough] if cluster.grows else nodes


def _gpu_range(
    config: Config, cluster: Cluster, work: Workload, workers: int | None
) -> tuple[int, int]:
    """The GPUs that encoders apart start on, and may grow to. Sizes that were given stay."""
    if workers or config.placement or not cluster.on_gpu:
        return cluster.gpus, 0
    most = work.actors_worth_starting(cluster)
    nodes = _first_nodes(cluster, most, lambda node: int(node["GPU"]))
    return int(sum(node["GPU"] for node in nodes)), most


def _whole_pool(
    name: str, cluster: Cluster, work: Workload, workers: int | None, cores: int
) -> Pool:
    """Actors that each hold every model: one for `cores` cores, or several on a GPU."""
    nodes = cluster.workers

    def within_memory(node: Node, actors: float) -> float:
        return min(actors, MEMORY_SHARE * node.get("memory", math.inf) / work.memory)

    per_gpu = 1
    if cluster.on_gpu and not work.has_large_models:
        fitting = min(within_memory(node, node.get("CPU", 0)) / node["GPU"] for node in nodes)
        roomy = all(any(map(LARGE_GPU.fullmatch, node)) for node in nodes)
        per_gpu = min(max(int(fitting), 1), ACTORS_PER_LARGE_GPU if roomy else ACTORS_PER_GPU)

    def room(node: Node) -> int:
        """How many actors suit a node."""
        if cluster.on_gpu:
            return max(int(node["GPU"] * per_gpu), 1)
        wanted = 1 if cluster.device == "mps" else math.ceil(node["CPU"] / cores)
        return max(int(within_memory(node, wanted)), 1)

    most = 0 if workers else work.actors_worth_starting(cluster)
    nodes = _first_nodes(cluster, workers or most, room)
    total_room = sum(map(room, nodes))
    size = min(workers or total_room, work.batches)

    def actors(node: Node) -> int:
        """How many it gets. Where no node will come, extra actors share the cores, one each."""
        crowded = not (cluster.on_gpu or cluster.grows)
        densest = max(room(node), int(node["CPU"])) if crowded else room(node)
        return min(math.ceil(room(node) * size / total_room), densest)

    threads = max(int(min(node.get("CPU", 0) / actors(node) for node in nodes)), 1)
    if cluster.on_gpu:  # Ray Data would let a pool that claims cores grow only within its part
        return Pool(name, size, 0, claimable(1 / per_gpu), threads, most)
    # To the autoscaler, a node is full only when its cores are claimed. The rest feeds the actors.
    unclaimed = 0.1 if cluster.grows else 1
    cpus = min((node["CPU"] - unclaimed) / actors(node) for node in nodes)
    return Pool(name, size, claimable(max(cpus, 0)), 0, threads, most)
