"""Settings of `features` and `train`."""

from typing import Literal

from pydantic import Field

from sightread.core.settings import Precision, Settings


class Schedule(Settings):
    epochs: float = Field(30, gt=0)
    steps: int | None = Field(None, gt=0)  # in place of epochs
    batch: int = Field(16, gt=0)  # over all workers together
    micro_batch: int = Field(8, gt=0)  # the most that one worker takes at once
    optimiser: Literal["adamw", "muon"] = "adamw"
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    warm_up: float = Field(0.05, ge=0, lt=1)  # a share of the run
    decay: Literal["cosine", "linear", "steps"] = "cosine"
    validations: int = Field(10, gt=0)  # each also saves a checkpoint


class DetectorSchedule(Schedule):
    loss: Literal["balanced", "paper", "text-to-pixel"] = "balanced"
    fit_min_score: bool = True


class StudentSchedule(DetectorSchedule):
    optimiser: Literal["adamw", "muon"] = "muon"
    taught: float = Field(1, gt=0, le=1)  # the share of each batch that the teacher sees


class CompactSchedule(Schedule):
    epochs: float = Field(20, gt=0)
    batch: int = Field(64, gt=0)
    micro_batch: int = Field(256, gt=0)
    learning_rate: float = Field(2e-4, gt=0)
    synthetic_share: float = Field(0.5, ge=0, lt=1)
    fonts: str | None = None  # a folder, for the synthetic words; null for the machine's


class LoraSchedule(Schedule):
    epochs: float = Field(4, gt=0)
    lora_rank: int = Field(16, gt=0)
    lora_alpha: float = Field(32, gt=0)
    lora_dropout: float = Field(0.05, ge=0, lt=1)
    zero_stage: Literal[0, 2, 3] = 2  # 0 is plain data parallelism, without DeepSpeed


class Phase(Settings):
    until: float = Field(gt=0, le=1)  # a share of the run
    weight: float = Field(ge=0)  # of the recognition loss
    every: int = Field(1, gt=0)  # steps
    crops: int = Field(1, gt=0)


class JointSchedule(DetectorSchedule):
    reader_learning_rate: float = Field(1e-5, gt=0)
    phases: tuple[Phase, ...] = Field(
        (
            Phase(until=2 / 30, weight=0),
            Phase(until=10 / 30, weight=0.2, every=16, crops=1),
            Phase(until=1, weight=0.4, every=8, crops=2),
        ),
        min_length=1,
    )


class Training(Settings):
    seed: int = 0
    held_out: float = Field(0.1, gt=0, lt=1)  # the share of photos that validates
    views: int = Field(4, gt=0)  # of each photo in a feature store
    crop: int = Field(640, ge=64, multiple_of=32)  # a view's side, where the detector has no size
    loaders: int = Field(4, ge=1)  # threads that prepare samples, in each worker
    precision: Precision = "auto"  # auto is bfloat16 where the hardware has it
    detector: DetectorSchedule = DetectorSchedule()
    student: StudentSchedule = StudentSchedule()
    reader: LoraSchedule = LoraSchedule()
    compact_reader: CompactSchedule = CompactSchedule()
    joint: JointSchedule = JointSchedule()
