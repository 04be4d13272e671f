"""Divide GPUs among the frozen encoders and the reader, by what each costs."""

import math
from collections.abc import Container, Iterable
from dataclasses import replace

from sightread.config.schema import Config, PoolSettings
from sightread.pipelines.capacity import Pool

READING = "detecting and reading"
# Rough time for a photo, beside any other encoder's 1. SAM sees 1024 pixels, and a VLM each word.
ENCODER_COSTS, VLM_COST = {"sam": 20}, 20
THREADS = 2


def claimable(share: float) -> float:
    """Round a claim down, so that the claims that should fit together do."""
    return math.floor(share * 1000 + 1e-6) / 1000


def encoders_apart(config: Config, gpus: int) -> bool:
    """Whether encoders run apart from the detector. With one encoder or one GPU it cannot pay."""
    return bool(gpus and config.placement) or (gpus > 1 and len(config.detector.pretrained) > 1)


def encoders_of(pool: Pool, pools: list[Pool], names: Iterable[str]) -> list[str]:
    """Which of `names` a pool runs. Those in no pool, as the handcrafted ones, go to the first."""
    placed = {name for other in pools for name in other.encoders}
    return [
        name for name in names if name in pool.encoders or (name not in placed and pool is pools[0])
    ]


def encoder_pools(
    config: Config,
    gpus: int,
    most_gpus: int = 0,
    only: Container[str] | None = None,
    reading: PoolSettings | None = None,
) -> list[Pool]:
    """Pools of pretrained encoders and last, if `reading` is given, one for all that follows them.

    With enough GPUs each encoder has its own. With fewer, cheap ones share an actor, so that every
    claim is a whole GPU: Ray spreads fractions over the nodes, and would leave no GPU whole. Each
    further GPU goes to the slowest pool, up to `gpus` at the start and `most_gpus` in the end.
    """
    costs = {
        name: ENCODER_COSTS.get(spec.kind, 1)
        for name, spec in config.detector.pretrained.items()
        if only is None or name in only
    }

    def pool_of(names: Iterable[str], wish: PoolSettings | None = None) -> Pool:
        held, wish = tuple(names), wish or PoolSettings()
        name = "+".join(held) or READING
        return Pool(name, wish.workers or 1, 0, wish.gpus or 0, THREADS, encoders=held)

    def cost(names: Iterable[str]) -> int:
        return sum(costs[name] for name in names)

    def load(pool: Pool) -> float:
        return (cost(pool.encoders) or (VLM_COST if config.vlm else 1)) / pool.largest

    wishes = {name: wish for name, wish in config.placement.items() if name in costs}
    fixed = [pool_of([name], wish) for name, wish in wishes.items() if wish.workers or wish.gpus]
    left = [name for name in costs if name not in {pool.name for pool in fixed}]
    elastic = list[Pool]()
    if reading:
        (fixed if reading.workers else elastic).append(pool_of([], reading))

    free = gpus - sum(pool.size * pool.gpus for pool in fixed)
    whole = math.floor(free + 1e-9)
    sharing = sum(pool.size for pool in fixed + elastic if not pool.gpus)
    groups = [[name] for name in left] if whole >= sharing + len(left) else [left]
    elastic += [pool_of(names) for names in groups if names]
    sharing = sum(pool.size for pool in fixed + elastic if not pool.gpus)

    for _ in range(whole - sharing if elastic else 0):
        elastic.remove(slowest := max(elastic, key=load))
        if len(slowest.encoders) > 1:
            halves: tuple[list[str], list[str]] = [], []
            for name in sorted(slowest.encoders, key=lambda name: -costs[name]):
                min(halves, key=cost).append(name)
            elastic += map(pool_of, halves)
        else:
            elastic.append(replace(slowest, size=slowest.size + 1))

    share = 1.0
    if sharing > whole and free > 1e-9:
        share = claimable(1 / math.ceil(sharing / whole) if whole else free / sharing)
    for _ in range(int((most_gpus - gpus) / share) if elastic else 0):
        elastic.remove(slowest := max(elastic, key=load))
        elastic.append(replace(slowest, most=slowest.largest + 1))

    order = [*costs, READING]
    return sorted(
        (replace(pool, gpus=pool.gpus or share) for pool in fixed + elastic),
        key=lambda pool: order.index(pool.encoders[0] if pool.encoders else READING),
    )
