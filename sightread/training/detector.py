"""The detector's training step."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from sightread.config.loading import DETECTOR_FILE
from sightread.config.schema import Config
from sightread.config.training import DetectorSchedule
from sightread.datasets.scenes import Label
from sightread.detection.decoding import decode
from sightread.detection.detector import Detector
from sightread.detection.heads import load_head
from sightread.detection.spec import OUTPUT_STRIDE
from sightread.detection.targets import WEIGHT_STEPS, kernel_depths
from sightread.encoders.ensemble import Ensemble, as_batch, as_maps
from sightread.evaluation.scores import Score, detection
from sightread.features.views import LiveViews, View, Views
from sightread.training.engines import DataParallel, Engine
from sightread.training.task import Export, Task
from sightread.training.team import Team
from sightread.weights.files import locate
from sightread.weights.tensors import weights_file

MIN_SCORES = (0.5, 0.6, 0.65, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95)


def kernel_loss(logits: Tensor, targets: Tensor, depths: Tensor, balanced: bool) -> Tensor:
    """BCE and Dice over B × K × H × W logits, summed over photos. Don't-care pixels are left out.

    The paper weighs all pixels and both terms alike. `balanced` favours small text and the BCE.
    """
    logits, weight = (
        logits.float(),
        targets[:, 1:] / WEIGHT_STEPS if balanced else (targets[:, 1:] > 0).float(),
    )
    truth, predicted = (targets[:, :1] > depths[:, None, None]).float(), logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    shared = (weight * predicted * truth).sum((2, 3))
    total = (weight * (predicted.square() + truth)).sum((2, 3))
    dice = (1 - (2 * shared + 50) / (total + 50)).mean()
    return ((5 if balanced else 1) * entropy + dice) * len(logits)


class DetectorTask(Task[View]):
    metric = "detection F"
    schedule: DetectorSchedule

    def __init__(
        self, views: Views, config: Config, schedule: DetectorSchedule, team: Team
    ) -> None:
        super().__init__(config, schedule, team)
        self.views, self.spec = views, config.detector.spec
        self.encoders = (
            Ensemble(self.spec.encoders, team.device) if isinstance(views, LiveViews) else None
        )
        torch.manual_seed(config.training.seed)
        weights = config.detector.weights
        self.head = load_head(self.spec, locate(weights) if weights else None, team.device)
        self.depths = torch.tensor(
            kernel_depths(self.spec.kernels, self.spec.smallest_ratio), device=team.device
        )

    def engine(self) -> Engine:
        return DataParallel([(self.head, self.schedule.learning_rate)], self.schedule, self.team)

    def sample(self, number: int) -> View:
        return self.views.training(*self.shuffled(number, self.views.training_count))

    def maps(self, views: Sequence[View]) -> list[Tensor]:
        if self.encoders is None:
            return as_maps(
                [view.features for view in views], list(self.spec.encoders), self.team.device
            )
        return list(self.encoders(as_batch([view.photo for view in views], self.team.device)))

    def logits(self, views: Sequence[View]) -> Tensor:
        with self.mixed_precision():
            logits: Tensor = self.head(self.maps(views))
        return logits

    def loss_of(self, logits: Tensor, views: Sequence[View]) -> Tensor:
        targets = torch.from_numpy(np.stack([view.targets for view in views])).to(logits.device)
        return kernel_loss(logits, targets, self.depths, self.schedule.loss == "balanced")

    def loss(self, samples: Sequence[View]) -> Tensor:
        return self.loss_of(self.logits(samples), samples)

    def validate(self) -> float:
        """Also fits `min_score`, which can move F by twenty points, to store with the weights."""
        thresholds = MIN_SCORES if self.schedule.fit_min_score else (self.spec.min_score,)
        detector, lenient = (
            Detector(None, self.head, self.spec),
            self.spec.replace(min_score=min(thresholds)),
        )
        counts = torch.zeros(len(thresholds), 3, dtype=torch.long)
        for photo in range(self.team.rank, self.views.held_out_count, self.team.size):
            view = self.views.held_out(photo)
            rows, columns = view.targets.shape[1:]
            found = decode(
                detector.kernels(self.maps([view]))[0],
                lenient,
                (columns * OUTPUT_STRIDE, rows * OUTPUT_STRIDE),
            )
            for row, least in enumerate(thresholds):
                score = detection(
                    view.labels, [Label(one.outline, "") for one in found if one.score >= least]
                )
                counts[row] += torch.tensor([score.matches, score.predictions, score.truths])
        scores = [Score(*row).f for row in self.team.total(counts).tolist()]
        self.spec = self.spec.replace(min_score=thresholds[int(np.argmax(scores))])
        return max(scores)

    def export(self) -> Export:
        settings = {"detector.weights": DETECTOR_FILE, "detector.min_score": self.spec.min_score}
        return Export({DETECTOR_FILE: weights_file(self.head, self.spec)}, settings)
