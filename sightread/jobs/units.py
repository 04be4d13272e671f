"""Units of work: what the driver asks to have read. Each is one row of the Ray dataset."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pydantic import BaseModel

from sightread.errors import UsageError
from sightread.jobs.ledger import Ledger
from sightread.jobs.shard_store import MADE_BY, ShardStore
from sightread.jobs.source import Source
from sightread.results.plan import Shard

log = logging.getLogger(__name__)
USUAL_PHOTO_BYTES = 100_000


class Request(BaseModel):
    """Asks for the photos of a shard that have no row, or an outdated one."""

    shard: Shard
    errors: bool = False  # and for those that failed
    chosen: list[str] | None = None  # for these instead, unless this run's model made their rows

    @property
    def photos(self) -> int:
        """How many that is. For a tar that has not been read, it is a guess."""
        shard = self.shard
        if self.chosen is not None:
            return len(self.chosen)
        if shard.photos is None:
            return max(shard.file_bytes // USUAL_PHOTO_BYTES - shard.done, 1)
        return max(shard.photos - shard.gone - shard.done + shard.failed * self.errors, 1)


class Unit(BaseModel):
    """The requests that one task reads."""

    requests: list[Request]
    limit: int | None = None  # photos


@dataclass(frozen=True)
class Assignment:
    """The photos that a request comes to."""

    # Each with the digest of its old row's photo, if that row may still be right.
    wanted: dict[str, str | None]
    settled: dict[str, None] | None = None  # in a tar, any photo but these is wanted too

    def wants(self, image: str) -> bool:
        return image in self.wanted or (self.settled is not None and image not in self.settled)


def assignment(store: ShardStore, request: Request, model: str) -> Assignment:
    shard = request.shard
    if request.chosen is not None:
        rows = store.rows(shard)
        makers = rows[MADE_BY].to_pylist() if store.first_model else [model] * len(rows)
        made = dict(zip(rows["image"].to_pylist(), makers, strict=True))
        return Assignment({name: None for name in request.chosen if made.get(name) != model})
    rows = store.errors(shard)
    states = store.states(shard, rows)
    settled: dict[str, None] = {}
    wanted: dict[str, str | None] = {}
    for image, error in zip(*rows.to_pydict().values(), strict=True):
        state = states.get(image)
        if state and state.status != "current":
            wanted[image] = None if error else state.digest
        elif not (error and request.errors):
            settled[image] = None
    if shard.kind == "tar":
        return Assignment(wanted, settled)
    gone = {name for name, state in states.items() if state.status == "gone"}
    left = (name for name in store.names(shard) if name not in settled and name not in gone)
    return Assignment({name: wanted.get(name) for name in left})


def unfinished(ledger: Ledger, errors: bool = False) -> list[Request]:
    return [
        Request(shard=shard, errors=errors)
        for shard in ledger.shards
        if not shard.finished or (errors and shard.failed)
    ]


def chosen(ledger: Ledger, source: Source, names: Iterable[str]) -> list[Request]:
    """Requests to redo photos, each named by its `image` or by its full location."""
    root, store, requests = f"{source.root.uri}/", ledger.store, []
    listed = {name: name for name in names}
    listed = {name.removeprefix(root): name for name in listed} | listed
    unknown, tars = set(listed.values()), {folder for name in listed for folder in _above(name)}
    for shard in ledger.shards:
        if shard.kind != "tar":
            own = store.names(shard)
        else:
            own = store.errors(shard)["image"].to_pylist() if shard.file in tars else []
        if hits := [name for name in own if name in listed]:
            unknown -= {line for name in hits for line in (name, root + name)}
            left = assignment(store, Request(shard=shard, chosen=hits), ledger.model).wanted
            requests += [Request(shard=shard, chosen=list(left))] if left else []
    if len(unknown) == len(set(listed.values())):
        raise UsageError("The list names no photo of this job. Put one `image` on each line.")
    if unknown:
        log.warning("%d listed photos are not in this job, such as %s.", len(unknown), min(unknown))
    return requests


def _above(name: str) -> Iterator[str]:
    while name := name.rpartition("/")[0]:
        yield name


def read_together(requests: Sequence[Request]) -> list[list[Request]]:
    """Group the requests that share a Parquet row group, so that it is read once."""
    anywhere = {one.shard.file for one in requests if one.shard.row_groups is None}
    groups: list[list[Request]] = []
    last: dict[str, tuple[list[Request], int]] = {}  # of each file: a group, and where it ends
    for request in requests:
        shard = request.shard
        start, end = shard.row_groups or (0, 0)
        group, reach = last.get(shard.file or "", ([], -1))
        if shard.kind != "parquet" or not group or (start > reach and shard.file not in anywhere):
            groups.append(group := [])
        group.append(request)
        last[shard.file or ""] = group, max(reach, end)
    return groups


def units_of(requests: Sequence[Request], limit: int | None) -> list[Unit]:
    """Under a limit one task reads them all, since no one knows beforehand what a tar holds."""
    groups = [list(requests)] if limit else read_together(requests)
    return [Unit(requests=group, limit=limit) for group in groups]
