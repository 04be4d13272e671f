"""The detector's training step."""

from collections.abc import Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from sightread.datasets.scenes import Label, Scene
from sightread.detection.detector import Detector
from sightread.detection.network import DetectorNetwork
from sightread.detection.spec import DetectorSpec
from sightread.detection.targets import WEIGHT_STEPS, kernel_depths
from sightread.devices import has_bfloat16
from sightread.evaluation.scores import score
from sightread.training.colour import jitter_colours
from sightread.training.detector_data import DetectorCrops
from sightread.training.loop import Schedule, single_threaded


def kernel_loss(logits: Tensor, targets: Tensor, depths: Tensor) -> Tensor:
    """Weighted BCE and Dice over B × K × H × W logits, as a mean over photos."""
    logits, weight = logits.float(), targets[:, 1:] / WEIGHT_STEPS
    truth, predicted = (targets[:, :1] > depths[:, None, None]).float(), logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    shared = (weight * predicted * truth).sum((2, 3))
    total = (weight * (predicted.square() + truth)).sum((2, 3))
    return 5 * entropy + (1 - (2 * shared + 50) / (total + 50)).mean()


class DetectorTraining:
    def __init__(
        self,
        network: DetectorNetwork,
        spec: DetectorSpec,
        crops: DetectorCrops,
        held_out: Sequence[Scene],
    ) -> None:
        self.network, self.spec, self.crops, self.held_out = network, spec, crops, held_out
        self.trained = network.head
        self.device = next(network.parameters()).device
        self.bfloat16 = has_bfloat16(self.device)
        self.depths = torch.tensor(
            kernel_depths(spec.kernels, spec.smallest_ratio), device=self.device
        )

    def loss(self, photos: Tensor, targets: Tensor) -> Tensor:
        """B × H × W × 3 uint8 photos, and their targets."""
        photos = jitter_colours(photos.permute(0, 3, 1, 2) / 255, invert=0.04)
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            logits = self.network(photos.contiguous(memory_format=torch.channels_last))
        return kernel_loss(logits, targets, self.depths)

    def losses(self, schedule: Schedule) -> Iterator[Tensor]:
        loss = torch.compile(self.loss) if schedule.compile else self.loss
        for batch in DataLoader(
            self.crops,
            schedule.batch,
            num_workers=schedule.loaders,
            pin_memory=self.device.type == "cuda",
            worker_init_fn=single_threaded,
        ):
            yield loss(*(part.to(self.device, non_blocking=True) for part in batch))

    def validate(self) -> float:
        """Detection F."""
        found = Detector(self.network, self.spec).detect([scene.photo for scene in self.held_out])
        predictions = ([Label(detection.ribbon, "") for detection in photo] for photo in found)
        return score(
            "detection", zip((scene.labels for scene in self.held_out), predictions, strict=True)
        ).f
