"""One worker's record of a training run: its status, logs, checkpoints and best weights."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType
from typing import Protocol

import torch
from tensorboardX import SummaryWriter

from sightread.config.schema import Config
from sightread.storage.files import Folder
from sightread.training.engines import Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.spotter_folder import write_spotter
from sightread.training.status import PROGRESS, SAVED, Status
from sightread.training.tasks.base import Export

SECONDS_BETWEEN_REPORTS = 3
SECONDS_BETWEEN_LOGS = 30


class Reporter(Protocol):
    """Whatever runs the workers. It takes their reports, and stores their checkpoints."""

    def latest_checkpoint(self) -> Folder: ...

    def report(self, status: Status, checkpoint: Path | None) -> None:
        """All workers call it together. A checkpoint is the files of all their folders."""
        ...


def _part(step: int, rank: int) -> str:
    return f"step-{step}-worker-{rank}"


class Run:
    """Every worker has one. Only the leading worker writes to the trained folder."""

    def __init__(
        self,
        folder: Folder,
        config: Config,
        steps: int,
        process_group: ProcessGroup,
        reporter: Reporter,
    ) -> None:
        self.folder, self.config, self.steps = folder, config, steps
        self.process_group, self.reporter = process_group, reporter
        self.status = Status(steps=steps, workers=process_group.size)
        self.reported = self.logged = 0.0
        self.scratch = tempfile.TemporaryDirectory()
        self.board = SummaryWriter(self.scratch.name, write_to_disk=process_group.leads)

    def __enter__(self) -> "Run":
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.board.close()
        self._copy_log()
        self.scratch.cleanup()

    @property
    def step(self) -> int:
        return self.status.step

    def resume(self, engine: Engine) -> bool:
        """Go on from the latest checkpoint. Returns whether there is one."""
        checkpoint = self.reporter.latest_checkpoint()
        if not (saved := Status.read(checkpoint, SAVED)).step:
            return False
        parts = (checkpoint / _part(saved.step, rank) for rank in range(saved.workers))
        engine.restore([part.read_bytes() for part in parts])
        self.status = saved.model_copy(update={"workers": self.process_group.size})
        self._report()
        return True

    def note_baseline(self, score: float) -> None:
        self.note_score(score)
        self._report()

    def note_step(self, step: int, loss: float, learning_rate: float) -> None:
        self.status.step, self.status.loss = step, loss
        self.board.add_scalar("loss", loss, step)
        self.board.add_scalar("learning_rate", learning_rate, step)

    def note_score(self, score: float) -> bool:
        """Record a held-out score. Returns whether this step's weights are the ones to keep."""
        self.status.scores[self.step] = score
        self.board.add_scalar("validation", score, self.step)
        return self.status.best_step == self.step

    def keep(self, export: Callable[[], Export]) -> None:
        if self.process_group.leads:
            write_spotter(self.folder, self.config, export())

    def checkpoint(self, engine: Engine) -> None:
        with tempfile.TemporaryDirectory() as files:
            Path(files, _part(self.step, self.process_group.rank)).write_bytes(engine.state())
            if self.process_group.leads:
                self.status.write(Folder.at(files), SAVED)
                self._copy_log()
            self._report(Path(files))

    def report_if_due(self) -> None:
        """Report every few seconds. Workers must report together, so they vote."""
        due = time.monotonic() - self.reported > SECONDS_BETWEEN_REPORTS
        if self.process_group.total(torch.tensor(int(due))):
            self._report()

    def _report(self, checkpoint: Path | None = None) -> None:
        self.reporter.report(self.status, checkpoint)
        self.reported = time.monotonic()
        if self.process_group.leads:
            self.status.write(self.folder, PROGRESS)
            if self.reported - self.logged > SECONDS_BETWEEN_LOGS:
                self._copy_log()

    def _copy_log(self) -> None:
        """Logs are written here and copied whole, since a bucket cannot be appended to."""
        self.logged = time.monotonic()
        self.board.flush()
        for file in Path(self.scratch.name).iterdir():
            (self.folder / f"tensorboard/{file.name}").write_bytes(file.read_bytes())
