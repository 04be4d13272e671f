"""Settings of `features` and `train`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from sightread.core.settings import Precision, Settings


class Schedule(Settings):
    epochs: float = Field(30, gt=0)
    steps: int | None = Field(None, gt=0)  # in place of epochs
    batch: int = Field(16, gt=0)  # over all workers together
    micro_batch: int = Field(8, gt=0)  # the most that one worker takes at once
    optimiser: Literal["adamw", "adam", "muon"] = "adamw"
    learning_rate: float = Field(1e-4, gt=0)
    weight_decay: float = Field(0.01, ge=0)
    warm_up: float = Field(0.05, ge=0, lt=1)  # a share of the run
    decay: Literal["cosine", "linear", "steps"] = "cosine"
    validations: int = Field(10, gt=0)  # each also saves a checkpoint
    checkpoint_every: int | None = Field(None, gt=0)  # steps, for checkpoints between those
    keep: Literal["best", "last"] = "best"  # of the validated weights

    @property
    def other_datasets(self) -> dict[str, float]:
        return {}

    @property
    def draws_samples(self) -> bool:
        """Whether it needs samples that a feature store does not hold."""
        return False

    @property
    def is_sharded(self) -> bool:
        return False


class MixedSchedule(Schedule):
    """Shares of each batch. The command's own dataset has what these leave."""

    synthetic_share: float = Field(0, ge=0, lt=1)
    datasets: dict[str, Annotated[float, Field(ge=0, lt=1)]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _leaves_a_share(self) -> Self:
        if self.synthetic_share + sum(self.datasets.values()) >= 1:
            raise ValueError("synthetic_share and the datasets' shares must add up to less than 1")
        return self

    @property
    def other_datasets(self) -> dict[str, float]:
        return {location: share for location, share in self.datasets.items() if share}


class DetectorSchedule(MixedSchedule):
    loss: Literal["balanced", "paper", "text-to-pixel"] = "balanced"
    fit_min_score: bool = True
    augmentation: Literal["mild", "strong"] = "mild"  # of labelled photos
    reuse: int = Field(8, gt=0)  # views of each synthetic scene
    echoes: int = Field(0, ge=0)  # further uses of each batch, which cost no encoding
    replay: float = Field(0.5, ge=0, lt=1)  # the share of a fine-tuning batch that is general
    blend: float = Field(0.6, gt=0, le=1)  # under replay, the share of the change that is kept

    @property
    def replayed(self) -> float:
        """The share of what the other datasets leave. A synthetic share takes its place."""
        return 0 if self.synthetic_share else self.replay * (1 - sum(self.datasets.values()))

    @property
    def draws_samples(self) -> bool:
        return bool(self.synthetic_share or self.other_datasets or self.augmentation != "mild")


class StudentSchedule(DetectorSchedule):
    optimiser: Literal["adamw", "adam", "muon"] = "muon"
    blend: float = Field(1, gt=0, le=1)
    taught: float = Field(1, gt=0, le=1)  # the share of each batch that the teacher sees
    weights: str | None = "detector-student"  # to start from; null for an ImageNet backbone
    backbone: tuple[int, int, int] | None = None  # channels; null for those of the weights
    widths: tuple[int, int, int, int] | None = None


class CompactSchedule(MixedSchedule):
    epochs: float = Field(20, gt=0)
    batch: int = Field(64, gt=0)
    micro_batch: int = Field(256, gt=0)
    learning_rate: float = Field(2e-4, gt=0)
    synthetic_share: float = Field(0.5, ge=0, lt=1)
    fonts: str | None = None  # a folder, for the synthetic words; null for the machine's
    reuse: int = Field(1, gt=0)  # strips of each synthetic word
    sorted_steps: int = Field(1, gt=0)  # batches that are drawn together and sorted by width
    from_scratch: bool = False  # in place of reader.weights
    spec: dict[str, Any] = Field(default_factory=dict)  # changes to the stored ReaderSpec
    grow_alphabet: bool = True  # otherwise words with other characters are left out
    train_norms: bool = False  # batch norms learn their statistics


class LoraSchedule(Schedule):
    epochs: float = Field(4, gt=0)
    lora_rank: int = Field(16, gt=0)
    lora_alpha: float = Field(32, gt=0)
    lora_dropout: float = Field(0.05, ge=0, lt=1)
    zero_stage: Literal[0, 2, 3] = 2  # 0 is plain data parallelism, without DeepSpeed

    @property
    def is_sharded(self) -> bool:
        return bool(self.zero_stage)


class SecondLookSchedule(LoraSchedule, MixedSchedule):
    zero_stage: Literal[0, 2, 3] = 0


class Phase(Settings):
    until: float = Field(gt=0, le=1)  # a share of the run
    weight: float = Field(ge=0)  # of the recognition loss
    every: int = Field(1, gt=0)  # steps
    crops: int = Field(1, gt=0)


class JointSchedule(DetectorSchedule):
    replay: Literal[0] = 0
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
    held_out: float = Field(0.1, ge=0, lt=1)  # the share of photos that validates
    # In place of that share: the photos whose name has a CRC-32 that this divides.
    held_out_modulus: int | None = Field(None, gt=1)
    validate_on: int | None = Field(None, gt=0)  # the most held-out photos that are scored
    general_photos: int = Field(24, ge=0)  # synthetic ones, scored before and after a run
    materials: str | None = None  # a folder with any of fonts/, words.txt and backgrounds/
    scripts: str = "Latin"  # of synthetic text: `all`, `Latin,Greek` or `Latin=3,Greek=1`
    views: int = Field(4, gt=0)  # of each photo in a feature store
    crop: int = Field(640, ge=64, multiple_of=32)  # a view's side, where the detector has no size
    flip: bool = False  # half of the augmented views are mirrored
    loaders: int | None = Field(None, ge=0)  # processes for each worker; null is 4, or 0 on a CPU
    precision: Precision = "auto"  # auto is bfloat16 where the hardware has it
    detector: DetectorSchedule = DetectorSchedule()
    student: StudentSchedule = StudentSchedule()
    reader: LoraSchedule = LoraSchedule()
    compact_reader: CompactSchedule = CompactSchedule()
    second_look: SecondLookSchedule = SecondLookSchedule()
    joint: JointSchedule = JointSchedule()
