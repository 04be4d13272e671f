"""Fill a feature store with Ray Data. Only shard numbers travel between its stages."""

import logging
import shutil
from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import ray.data
from rich.filesize import decimal

from sightread.actors.encoding import StoreEncoder, write_views
from sightread.config.models import fetch_encoders
from sightread.config.schema import Config
from sightread.core.progress import progress_bar
from sightread.datasets.labelled import open_dataset
from sightread.errors import SightreadError
from sightread.pipelines.capacity import FEEDER, Cluster
from sightread.pipelines.placement import encoders_of
from sightread.pipelines.pools import Workload, actor_bytes, feature_pools
from sightread.pipelines.ray_data import quiet_context, tables_of, through_pool
from sightread.pipelines.session import ray_session
from sightread.storage import manifests
from sightread.storage.files import Folder
from sightread.training.features.sizes import bytes_needed
from sightread.training.features.store import (
    ENCODER_KIND,
    KIND,
    Store,
    check_frozen,
    store_settings,
)
from sightread.training.views import LiveViews, checked_views

log = logging.getLogger(__name__)


def compute_features(
    dataset: str,
    out: Folder,
    config: Config,
    device: str = "auto",
    workers: int | None = None,
    address: str | None = None,
) -> Store:
    """Compute what the store lacks: all of it, the rest of a stopped run, or an added encoder."""
    check_frozen(config)
    photos = open_dataset(dataset, config.limits)
    fetch_encoders(config)
    views = checked_views(photos, config)
    store = Store(out, store_settings(photos, views), tuple(config.detector.encoders))
    with ExitStack() as claims:
        claims.enter_context(manifests.claim(out, KIND, store.settings))
        for name, spec in config.detector.encoders.items():
            claims.enter_context(
                manifests.claim(store.dataset(name), ENCODER_KIND, spec.model_dump(mode="json"))
            )
        missing = {
            name: shards for name in (None, *store.encoders) if (shards := store.missing(name))
        }
        if missing:
            _check_disk(store, list(missing), config)
            with ray_session(address):
                _fill(store, views, missing, device, workers)
    return store


def _check_disk(store: Store, datasets: list[str | None], config: Config) -> None:
    sizes = {name or "views": bytes_needed(store, name, config) for name in datasets}
    total = sum(sizes.values())
    log.info(
        "This needs about %s of disk: %s.",
        decimal(total),
        ", ".join(f"{name} {decimal(size)}" for name, size in sizes.items()),
    )
    if store.folder.is_local and total > (free := shutil.disk_usage(store.folder.path).free):
        raise SightreadError(
            f"{store.folder.uri} has only {decimal(free)} free. Make room, or lower training.views."
        )


def _fill(
    store: Store,
    views: LiveViews,
    missing: dict[str | None, list[int]],
    device: str,
    workers: int | None,
) -> None:
    config = views.config
    names, shards = [name for name in missing if name], sorted(set().union(*missing.values()))
    cluster = Cluster.acquire(device if names else "cpu")
    rows = len(shards) * int(store.settings["rows_per_shard"])
    workload = Workload(rows, len(shards), actor_bytes(fetch_encoders(config, names)))
    pools = feature_pools(config, cluster, workload, names, workers)
    cores = int(sum(node.get("CPU", 0) for node in cluster.workers))
    writers = min(max([cores, *(pool.largest for pool in pools)]), len(shards))
    writer_cpus = FEEDER.cpus if pools and not cluster.on_gpu else 1  # what the actors leave

    places = defaultdict[str, set[str]](set)
    with (
        cluster.running([*pools, FEEDER]) as started,
        progress_bar("Encoding shards", store.shards, store.shards - len(shards)) as advance,
    ):
        quiet_context()
        work = ray.data.from_items(
            [{"shard": shard} for shard in shards], override_num_blocks=len(shards)
        )
        if None in missing:
            work = work.map_batches(
                partial(write_views, store=store, views=views),
                batch_size=1,
                batch_format="pyarrow",
                compute=ray.data.TaskPoolStrategy(size=writers),
                num_cpus=writer_cpus,
            )
        for pool in pools:
            own = encoders_of(pool, pools, names)
            work = through_pool(
                work, StoreEncoder, pool, store, config, own, cluster.device, pool.threads
            )
        for table in tables_of(work):
            started()
            advance(len(table))
            for name in names:
                places[name].update(table[f"place of {name}"].to_pylist())
    for name, seen in places.items():
        log.info("%s ran on %s.", name, ", ".join(sorted(seen)))
