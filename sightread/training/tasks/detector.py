"""The detector's training step."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from sightread.config.loading import DETECTOR_FILE
from sightread.config.models import fetch_encoders
from sightread.config.schema import Config
from sightread.config.training import DetectorSchedule
from sightread.datasets.scenes import Label
from sightread.detection.networks.head_settings import HeadSettings
from sightread.detection.networks.heads import load_head, probabilities
from sightread.detection.postprocessing import decode
from sightread.detection.settings import OUTPUT_STRIDE, DetectorSettings
from sightread.encoders.ensemble import Ensemble, as_batch, as_maps
from sightread.errors import UsageError
from sightread.evaluation.scores import Score, detection
from sightread.models.devices import placed
from sightread.models.tensors import weights_file
from sightread.training.engines import DataParallel, Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import TrainingData
from sightread.training.sources.scenes import LAP, SceneSource
from sightread.training.targets import WEIGHT_STEPS, WORD_WEIGHT, kernel_depths, with_scripts
from sightread.training.tasks.base import Export, Task
from sightread.training.views import View

MIN_SCORES = (0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)
ENTROPY_WEIGHT = 5  # in the balanced loss, where Dice has 1
SCRIPT_WEIGHT = 0.4
SCRIPT_SMOOTHING = 3 * WORD_WEIGHT  # so that a photo with one word does not count as much as any


def kernel_loss(logits: Tensor, targets: Tensor, depths: Tensor, loss: str) -> Tensor:
    """BCE and Dice over B × K × H × W logits, summed over photos. Don't-care pixels are left out.

    MEVL-STP's `paper` loss weighs all pixels and both terms alike, and SAViL-Det's `text-to-pixel`
    is the BCE alone. `balanced` favours small text and the BCE.
    """
    logits, weight, balanced = logits.float(), targets[:, 1:2], loss == "balanced"
    weight = weight / WEIGHT_STEPS if balanced else (weight > 0).float()
    truth, predicted = (targets[:, :1] > depths[:, None, None]).float(), logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    if loss == "text-to-pixel":
        return entropy * len(logits)
    shared = (weight * predicted * truth).sum((2, 3))
    total = (weight * (predicted.square() + truth)).sum((2, 3))
    dice = (1 - (2 * shared + 50) / (total + 50)).mean()
    return ((ENTROPY_WEIGHT if balanced else 1) * entropy + dice) * len(logits)


def script_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The text-to-pixel loss of a prompt for any text, then of each script's, summed over photos.

    It covers the pixels of words whose script is known.
    """
    scripts, weight = targets[:, 2:3], targets[:, 3:]
    own = scripts == torch.arange(1, logits.shape[1], device=logits.device)[:, None, None]
    truth, weight = torch.cat([scripts > 0, own], 1).float(), weight.float()
    entropy = functional.binary_cross_entropy_with_logits(
        logits.float(), truth, weight, reduction="none"
    )
    return (entropy.sum((1, 2, 3)) / (weight.sum((1, 2, 3)) + SCRIPT_SMOOTHING)).sum()


def head_of(spec: DetectorSettings) -> nn.Module:
    """The trainable part of a detector, with its weights if it has any."""
    assert isinstance(spec, HeadSettings)
    return load_head(spec, *(spec.weight_files() if spec.weights else []))


class DetectorTask(Task[View]):
    metric = "detection F"
    key = "detector"
    reads_stores = True
    schedule: DetectorSchedule

    @classmethod
    def check(cls, config: Config) -> None:
        if not config.detector.needs_torch:
            raise UsageError(
                "A student learns from a teacher. Run `train student` with --config default, "
                "or with a folder that `train detector` wrote."
            )
        fetch_encoders(config)

    @classmethod
    def epoch_size(cls, data: TrainingData) -> int:
        return data.views.training_count

    def __init__(
        self, data: TrainingData, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        super().__init__(data, config, steps, process_group)
        self.views, self.spec = data.views, config.detector
        self.source = SceneSource(data, config, self.schedule)
        self.echoed: dict[tuple[bytes, ...], list[Tensor]] = {}
        torch.manual_seed(config.training.seed)
        self.head = placed(self.starting_head(), process_group.device).train()
        self.depths = torch.tensor(
            kernel_depths(self.spec.kernels, self.spec.smallest_ratio), device=process_group.device
        )

    def starting_head(self) -> nn.Module:
        return head_of(self.spec)

    @cached_property
    def encoders(self) -> Ensemble:
        """Loaded on first use, which never comes when a store has the features."""
        with torch.inference_mode(False), torch.random.fork_rng([]):
            return Ensemble(self.spec.frozen, self.process_group.device, self.precision)

    def engine(self) -> Engine:
        return DataParallel(
            [(self.head, self.schedule.learning_rate)], self.schedule, self.process_group
        )

    def maps(self, views: Sequence[View]) -> list[Tensor]:
        if views[0].features:
            return as_maps(
                [view.features for view in views],
                list(self.spec.encoders),
                self.process_group.device,
            )
        return self.encoders(as_batch([view.photo for view in views], self.process_group.device))

    def targets(self, views: Sequence[View]) -> Tensor:
        each = [with_scripts(view.targets, view.labels, self.spec.scripts) for view in views]
        return torch.from_numpy(np.stack(each)).to(self.process_group.device)

    def logits(self, maps: Sequence[Tensor]) -> Tensor:
        if not self.half:  # a GPU without bfloat16 still encodes in float16
            maps = [level.float() for level in maps]
        with self.mixed_precision():
            logits: Tensor = self.head(maps)
        return logits

    def loss_of(self, logits: Tensor, targets: Tensor) -> Tensor:
        kernels = self.spec.kernels
        loss = kernel_loss(logits[:, :kernels], targets, self.depths, self.schedule.loss)
        if self.spec.scripts:
            return loss + SCRIPT_WEIGHT * script_loss(logits[:, kernels:], targets)
        return loss

    def loss_on(self, maps: Sequence[Tensor], targets: Tensor) -> Tensor:
        return self.loss_of(self.logits(maps), targets)

    def loss(self, samples: Sequence[View]) -> Tensor:
        maps = self._echoed_maps(samples) if self.schedule.echoes else self.maps(samples)
        return self.loss_on(maps, self.targets(samples))

    def _echoed_maps(self, views: Sequence[View]) -> list[Tensor]:
        """`maps`, kept for one lap of steps, after which the source repeats these views."""
        key = tuple(view.jpeg for view in views)
        self.echoed[key] = maps = self.echoed.pop(key, None) or self.maps(views)
        shares = self.process_group.share(range(self.schedule.batch), self.schedule.micro_batch)
        if len(self.echoed) > LAP * len(shares):
            del self.echoed[next(iter(self.echoed))]
        return maps

    def validate(self) -> float:
        """Detection F. It also fits `min_score`, which can move F by twenty points."""
        thresholds = MIN_SCORES if self.schedule.fit_min_score else (self.spec.min_score,)
        lenient = self.spec.replace(min_score=min(thresholds))
        self.head.eval()
        counts = torch.zeros(len(thresholds), 3, dtype=torch.long)
        for photo in range(
            self.process_group.rank, self.views.held_out_count, self.process_group.size
        ):
            view = self.views.held_out(photo)
            rows, columns = view.targets.shape[1:]
            with torch.inference_mode():
                kernels = probabilities(self.logits(self.maps([view])))[0]
            found = decode(kernels, lenient, (columns * OUTPUT_STRIDE, rows * OUTPUT_STRIDE))
            for row, least in enumerate(thresholds):
                score = detection(
                    view.labels, [Label(one.outline, "") for one in found if one.score >= least]
                )
                counts[row] += torch.tensor([score.matches, score.predictions, score.truths])
        self.head.train()
        scores = [Score(*row).f for row in self.process_group.total(counts).tolist()]
        self.spec = self.spec.replace(min_score=thresholds[int(np.argmax(scores))])
        return max(scores)

    def export(self) -> Export:
        settings: dict[str, object] = {
            "detector.weights": DETECTOR_FILE,
            "detector.inlets": None,
            "detector.min_score": self.spec.min_score,
        }
        return Export({DETECTOR_FILE: weights_file(self.head, self.spec)}, settings)
