"""Where a training run stands, as its folder records it."""

from pydantic import BaseModel

from sightread.storage.files import Folder

PROGRESS = "_progress.json"  # in the trained folder
SAVED = "latest.json"  # in a checkpoint
OLD_CHECKPOINT = "_checkpoints"  # where earlier releases kept theirs, in the trained folder


class Status(BaseModel):
    step: int = 0
    steps: int = 0
    workers: int = 1
    loss: float | None = None
    metric: str = ""
    scored_on: str = "held-out"  # or `training`, where no photo is held out
    keep: str = "best"
    scores: dict[int, float] = {}  # on held-out data, by step; 0 is before training
    general: dict[int, float] = {}  # the same score on general data, at the start and where kept
    fitted: dict[str, tuple[float, float]] = {}  # settings of the kept step, before and after

    @property
    def best_step(self) -> int:
        """The step whose weights the run keeps. It is never the start, which is only a baseline."""
        if self.keep == "last":
            return max(self.scores)
        return max(self.scores, key=lambda step: (step > 0, self.scores[step], step))

    def describe(self, step: int) -> str:
        loss = f", loss {self.loss:.4f}" if step and self.loss is not None else ""
        return f"Step {step}: {self.metric} {self.scores[step]:.3f} on {self.scored_on} data{loss}."

    def before_and_after(self) -> str:
        """What the run changed, in a line."""
        kept = self.best_step
        kinds = {
            f"your {self.scored_on} photos": self.scores,
            "general synthetic ones": self.general,
        }
        changes = ", and ".join(
            f"from {scores[0]:.3f} to {scores[kept]:.3f} on {name}"
            for name, scores in kinds.items()
            if {0, kept} <= scores.keys()
        )
        moved = (f" {key} was fitted from {a:g} to {b:g}." for key, (a, b) in self.fitted.items())
        return f"The score, {self.metric}, went {changes}.{''.join(moved)}"

    @property
    def forgotten(self) -> float:
        """By how much the general score fell."""
        before = self.general.get(0, 0)
        return before - self.general.get(self.best_step, before)

    @classmethod
    def read(cls, folder: Folder, name: str) -> "Status":
        file = folder / name
        return cls.model_validate_json(file.read_bytes()) if file.exists() else cls()

    def write(self, folder: Folder, name: str) -> None:
        (folder / name).write_bytes(self.model_dump_json().encode())
