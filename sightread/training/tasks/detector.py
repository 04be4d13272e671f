"""The detector's training step."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from functools import cached_property

import numpy as np
import torch
from torch import Tensor, nn

from sightread.config.loading import DETECTOR_FILE
from sightread.config.models import fetch_encoders
from sightread.config.schema import Config
from sightread.config.training import DetectorSchedule
from sightread.core.arrays import Array
from sightread.datasets.scenes import Label
from sightread.detection.networks.head_settings import HeadSettings
from sightread.detection.networks.heads import load_head, probabilities
from sightread.detection.postprocessing import decode
from sightread.detection.settings import OUTPUT_STRIDE, DetectorSettings
from sightread.encoders.ensemble import Ensemble, as_batch, as_maps
from sightread.errors import UsageError
from sightread.evaluation.scores import detection
from sightread.models.devices import placed
from sightread.models.tensors import weights_file
from sightread.training.engines import DataParallel, Engine
from sightread.training.losses import SCRIPT_WEIGHT, drift_loss, kernel_loss, script_loss
from sightread.training.process_group import ProcessGroup
from sightread.training.sources.base import TrainingData
from sightread.training.sources.scenes import LAP, SYNTHETIC, SceneSource
from sightread.training.targets import kernel_depths, with_scripts
from sightread.training.tasks.base import Export, Task
from sightread.training.thresholds import MIN_SCORES, clearly_better, f_scores, harmless
from sightread.training.views import LiveViews, View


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
        self.first_min_score = self.spec.min_score
        # Synthetic scenes are labelled by words, and have no features in a store.
        self.can_draw = isinstance(data.views, LiveViews) and self.spec.granularity == "word"
        replay = self.schedule.replayed if self.can_draw and self.is_fine_tuning else 0
        mixed = self.schedule.replace(synthetic_share=replay or self.schedule.synthetic_share)
        self.source = SceneSource(data, config, mixed)
        self.echoed: dict[tuple[bytes, ...], list[Tensor]] = {}
        torch.manual_seed(config.training.seed)
        self.head = placed(self.starting_head(), process_group.device).train()
        self.earlier = deepcopy(self.head).requires_grad_(False).eval() if replay else None
        self.depths = torch.tensor(
            kernel_depths(self.spec.kernels, self.spec.smallest_ratio), device=process_group.device
        )

    @property
    def is_fine_tuning(self) -> bool:
        return bool(self.spec.weights)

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

    def logits(self, maps: Sequence[Tensor], head: nn.Module | None = None) -> Tensor:
        if not self.half:  # a GPU without bfloat16 still encodes in float16
            maps = [level.float() for level in maps]
        with self.mixed_precision():
            logits: Tensor = (head or self.head)(maps)
        return logits

    def loss_of(self, logits: Tensor, targets: Tensor) -> Tensor:
        kernels = self.spec.kernels
        loss = kernel_loss(logits[:, :kernels], targets, self.depths, self.schedule.loss)
        if self.spec.scripts:
            return loss + SCRIPT_WEIGHT * script_loss(logits[:, kernels:], targets)
        return loss

    def labelled_loss(self, logits: Tensor, maps: Sequence[Tensor], targets: Tensor) -> Tensor:
        return self.loss_of(logits, targets)

    def loss(self, samples: Sequence[View]) -> Tensor:
        """In replay, a synthetic view's target is what the starting weights make of it."""
        own = [view for view in samples if not (self.earlier and view.image == SYNTHETIC)]
        samples = own + [view for view in samples if self.earlier and view.image == SYNTHETIC]
        maps = self._echoed_maps(samples) if self.schedule.echoes else self.maps(samples)
        logits, count = self.logits(maps), len(own)
        loss = logits.new_zeros((), dtype=torch.float32)
        if own:
            first = [level[:count] for level in maps]
            loss = loss + self.labelled_loss(logits[:count], first, self.targets(own))
        if count < len(samples):
            with torch.no_grad():
                earlier = self.logits([level[count:] for level in maps], self.earlier)
            now, kernels = logits[count:], self.spec.kernels
            # The map after the kernels is for the prompts, which training draws at random.
            now, earlier = (
                torch.cat([one[:, :kernels], one[:, kernels + 1 :]], 1) for one in (now, earlier)
            )
            loss = loss + drift_loss(now, earlier.float().sigmoid())
        return loss

    def _echoed_maps(self, views: Sequence[View]) -> list[Tensor]:
        """`maps`, kept for one lap of steps, after which the source repeats these views."""
        key = tuple(view.jpeg for view in views)
        self.echoed[key] = maps = self.echoed.pop(key, None) or self.maps(views)
        shares = self.process_group.share(range(self.schedule.batch), self.schedule.micro_batch)
        if len(self.echoed) > LAP * len(shares):
            del self.echoed[next(iter(self.echoed))]
        return maps

    def result(self) -> nn.Module:
        """The network to score and store.

        Under replay its weights lie between the starting and the trained ones (WiSE-FT).
        """
        if not self.earlier or self.schedule.blend == 1:
            return self.head
        blended = deepcopy(self.earlier)
        for start, trained in zip(blended.parameters(), self.head.parameters(), strict=True):
            start.lerp_(trained.detach(), self.schedule.blend)
        return blended

    def _counts(self, view_at: Callable[[int], View], photos: int, least: Sequence[float]) -> Array:
        """Photos × thresholds × (matches, predictions, truths). The workers share the photos."""
        lenient, workers = self.spec.replace(min_score=min(least)), self.process_group
        counts = torch.zeros(photos, len(least), 3, dtype=torch.long)
        head = self.result().eval()
        for photo in range(workers.rank, photos, workers.size):
            view = view_at(photo)
            rows, columns = view.targets.shape[1:]
            with torch.inference_mode():
                kernels = probabilities(self.logits(self.maps([view]), head))[0]
            found = decode(kernels, lenient, (columns * OUTPUT_STRIDE, rows * OUTPUT_STRIDE))
            for row, threshold in enumerate(least):
                kept = [Label(one.outline, "") for one in found if one.score >= threshold]
                score = detection(view.labels, kept)
                counts[photo, row] = torch.tensor([score.matches, score.predictions, score.truths])
        self.head.train()
        return workers.total(counts).cpu().numpy()

    def validate(self) -> float:
        """Detection F at the best `min_score`.

        A trained detector keeps its own unless another is clearly better, and harms nothing else.
        """
        fits = self.schedule.fit_min_score and self.holds_out
        least = (self.first_min_score, *(MIN_SCORES if fits else ()))
        counts = self._counts(self.views.held_out, self.views.held_out_count, least)
        scores = f_scores(counts.sum(0))
        allowed = clearly_better(counts) if self.is_fine_tuning else np.ones(len(least), bool)
        if self.earlier and allowed.any():
            allowed &= harmless(self._counts(self.general.view, self.general.photos, least))
        best = int(np.argmax(scores * allowed))
        self.spec = self.spec.replace(min_score=least[best])
        return float(scores[best])

    def general_score(self) -> float | None:
        if not self.can_draw:
            return None
        counts = self._counts(self.general.view, self.general.photos, [self.spec.min_score])
        return float(f_scores(counts.sum(0))[0])

    def fitted(self) -> dict[str, tuple[float, float]]:
        first, now = self.first_min_score, self.spec.min_score
        return {} if first == now else {"detector.min_score": (first, now)}

    def export(self) -> Export:
        settings: dict[str, object] = {
            "detector.weights": DETECTOR_FILE,
            "detector.inlets": None,
            "detector.min_score": self.spec.min_score,
        }
        return Export({DETECTOR_FILE: weights_file(self.result(), self.spec)}, settings)
