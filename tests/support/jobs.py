"""Run a job's real steps in this process, without Ray."""

from sightread.actors.fault_isolation import FaultIsolation
from sightread.actors.job_workers import SavingWorker
from sightread.actors.spotting import Spotting
from sightread.config.models import identity
from sightread.jobs.discovery import discover
from sightread.jobs.feeding import read_unit
from sightread.jobs.fetching import FetchPhotos
from sightread.jobs.merging import begin_round, close_round
from sightread.jobs.opening import Consent, open_ledger
from sightread.jobs.source import Columns, Source
from sightread.jobs.units import chosen, unfinished, units_of
from sightread.results.reading import read_results
from sightread.storage.files import Folder
from tests.support.commands import stored

BLOCK = 3


class LocalJob:
    """Call it to get each stored photo's width or error. `seen` lists what the models last saw."""

    def __init__(self, config, out):
        self.config, self.out, self.seen, self.spotting = config, out, [], {}
        self.after_a_block = lambda: None

    def __call__(self, location, out=None, *, config=None, **options):
        consent = options.get("consent", Consent())
        out, config, self.seen = out or self.out, config or self.config, []
        columns = Columns(*(options.get(key) for key in ("id", "image")), options.get("keep", ()))
        source = Source.open(str(location), columns)
        self.settings = source.identity() | identity(config)
        with open_ledger(Folder.at(out), self.settings, consent=consent) as self.ledger:
            if "redo" in options:
                requests = chosen(self.ledger, source, options["redo"])
            else:
                discover(source, self.ledger, [Folder.at(out)])
                requests = unfinished(self.ledger, options.get("errors", False))
            if not self._work(requests, source, config, options.get("blocks", 1000)):
                return None
            assert not unfinished(self.ledger)
            if options.get("prune"):
                self.ledger.prune()
        rows = stored(out)
        assert len({result.image for result in read_results(out)}) == len(rows)
        return {row["image"]: row["error"] or row["width"] for row in rows}

    def _note(self, content, result):
        self.seen.append(result.image)
        return result

    def _work(self, requests, source, config, blocks):
        """After so many blocks it ends as a kill does, with pieces that are not merged."""
        key = config.model_dump_json()
        spotting = self.spotting.setdefault(key, Spotting(config, self._note, "cpu", 1, False))
        round = begin_round(self.ledger)
        steps = [FetchPhotos(source, config.limits), spotting]
        worker = SavingWorker(FaultIsolation("spotting", steps, 2), round)
        for unit in units_of(requests, None):
            for rows in read_unit(unit, source, round, config.limits):
                for start in range(0, len(rows), BLOCK):
                    if (blocks := blocks - 1) < 0:
                        return False
                    worker(rows.slice(start, BLOCK))
                    self.after_a_block()
        close_round(self.ledger)
        return True


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder
