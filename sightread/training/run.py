"""What a training run leaves in its folder: the best spotter, logs, and a checkpoint to resume."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from tensorboardX import SummaryWriter

from sightread.config.schema import Config
from sightread.storage.files import Folder
from sightread.training.engines import Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.spotter_folder import write_spotter
from sightread.training.status import LIVE, SAVED, Status
from sightread.training.tasks.base import Export

SECONDS_BETWEEN_REPORTS = 1
SECONDS_BETWEEN_LOGS = 30


class Run:
    """Every worker has one. Only the leader writes, but for each worker's part of a checkpoint."""

    def __init__(
        self, folder: Folder, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        self.folder, self.config, self.steps, self.process_group = (
            folder,
            config,
            steps,
            process_group,
        )
        self.status = Status(steps=steps)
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
        saved = Status.read(self.folder, SAVED)
        if saved.step:
            engine.restore(
                [
                    (self.folder / self._part(saved.step, rank)).read_bytes()
                    for rank in range(saved.workers)
                ]
            )
            self.status = saved
        self.status.workers = self.process_group.size
        return bool(saved.step)

    def note_baseline(self, metric: str, score: float, keep: str) -> None:
        self.status.metric, self.status.keep = metric, keep
        self.note_score(score)

    def note_step(self, step: int, loss: float, learning_rate: float) -> None:
        self.status.step, self.status.loss = step, loss
        self.board.add_scalar("loss", loss, step)
        self.board.add_scalar("learning_rate", learning_rate, step)
        if time.monotonic() - self.reported > SECONDS_BETWEEN_REPORTS:
            self._report()

    def note_score(self, score: float) -> bool:
        """Whether it is the best so far."""
        self.status.scores[self.step] = score
        self.board.add_scalar("validation", score, self.step)
        self._report()
        return self.status.best_step == self.step

    def keep(self, export: Callable[[], Export]) -> None:
        if self.process_group.leads:
            write_spotter(self.folder, self.config, export())

    def checkpoint(self, engine: Engine) -> None:
        """It counts only once every part is there, and the one before stays until then."""
        (self.folder / self._part(self.step, self.process_group.rank)).write_bytes(engine.state())
        self.process_group.wait_for_all()
        if self.process_group.leads:
            self._copy_log()
            self.status.write(self.folder, SAVED)
            checkpoints = self.folder.child("_checkpoints")
            for name in checkpoints.files():
                if name.startswith("step-") and not name.startswith(f"step-{self.step}-"):
                    checkpoints.filesystem.delete_file((checkpoints / name).path)
        self.process_group.wait_for_all()

    @staticmethod
    def _part(step: int, rank: int) -> str:
        return f"_checkpoints/step-{step}-worker-{rank}"

    def _report(self) -> None:
        self.reported = time.monotonic()
        if self.process_group.leads:
            self.status.write(self.folder, LIVE)
            if self.reported - self.logged > SECONDS_BETWEEN_LOGS:
                self._copy_log()

    def _copy_log(self) -> None:
        """Logs are written here and copied whole, since a bucket cannot be appended to."""
        self.logged = time.monotonic()
        self.board.flush()
        for file in Path(self.scratch.name).iterdir():
            (self.folder / f"tensorboard/{file.name}").write_bytes(file.read_bytes())
