"""Size an actor pool from what the cluster has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sightread.errors import UsageError

MEMORY_SHARE = 0.8
ACTORS_PER_GPU = 4  # small models: while one actor decodes photos, another uses the GPU
LARGE_MODEL_BYTES = 4 * 2**30
Node = Mapping[str, float]  # Ray's resources: CPU, GPU and memory


@dataclass(frozen=True)
class Pool:
    size: int
    device: str
    threads: int  # of each actor
    cpus: float  # what each claims from Ray
    gpus: float


def plan_pool(
    nodes: Sequence[Node], device: str, actor_bytes: float, batches: int, workers: int | None = None
) -> Pool:
    """One actor a core or several a GPU, as memory allows, and no more than there are batches."""
    gpu_nodes = [node for node in nodes if node.get("GPU")]
    if device == "cuda" and not gpu_nodes:
        raise UsageError("--device cuda needs a GPU, and Ray sees none. Use --device cpu.")
    on_gpu = bool(gpu_nodes) and device in ("auto", "cuda")
    nodes = gpu_nodes if on_gpu else [node for node in nodes if node.get("CPU")]
    if not nodes:
        raise UsageError("The Ray cluster has no CPUs for work. Add a worker node.")
    per_gpu = 1 if actor_bytes > LARGE_MODEL_BYTES else ACTORS_PER_GPU

    def room(node: Node) -> int:
        slots = node["GPU"] * per_gpu if on_gpu else 1 if device == "mps" else node["CPU"]
        return max(int(min(slots, MEMORY_SHARE * node.get("memory", math.inf) / actor_bytes)), 1)

    most = sum(map(room, nodes))
    size = min(workers or most, batches)
    shares = [(node.get("CPU", 0), math.ceil(room(node) * size / most)) for node in nodes]
    return Pool(
        size,
        "cuda" if on_gpu else "cpu" if device == "auto" else device,
        threads=max(int(min(cores / actors for cores, actors in shares)), 1),
        # One core stays unclaimed, or the tasks that feed the pool would wait behind it for ever.
        cpus=_claimable(min(max(cores - 1, 0) / actors for cores, actors in shares)),
        gpus=_claimable(1 / max(per_gpu, math.ceil(size / sum(n["GPU"] for n in nodes))))
        if on_gpu
        else 0,
    )


def _claimable(share: float) -> float:
    """Ray takes whole numbers, and fractions of one."""
    return math.floor(share) if share >= 1 else math.floor(share * 1000) / 1000
