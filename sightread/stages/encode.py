"""The first stage: photos to the feature maps of frozen encoders."""

from collections.abc import Iterable, Sequence
from itertools import islice

from sightread.config.schema import Config
from sightread.core.arrays import Features, Pixels
from sightread.core.settings import Precision
from sightread.detection.scales import global_inputs
from sightread.stages.base import Stage


class EncodeStage(Stage[None, Features]):
    """Runs some of a detector's encoders apart from it, so that each can have a GPU."""

    def __init__(
        self, config: Config, names: Iterable[str], device: str, precision: Precision | None = None
    ) -> None:
        from sightread.encoders.ensemble import Ensemble  # a driver has no use for PyTorch
        from sightread.models.devices import choose_device

        self.settings = config.detector
        self.encoders = Ensemble(
            {name: config.detector.encoders[name] for name in names},
            choose_device(device),
            precision or config.precision,
            config.compile,
        )
        self.name = self.encoders.names[0]

    def __call__(self, photos: Sequence[Pixels], given: Sequence[None] = ()) -> list[Features]:
        return self.encode([global_inputs(photo, self.settings) for photo in photos])

    def encode(self, photos: Sequence[Sequence[Pixels]]) -> list[Features]:
        """From each photo's `global_inputs`. An encoder's maps are listed input after input."""
        found = iter(self.encoders.features([pixels for inputs in photos for pixels in inputs]))
        grouped = (list(islice(found, len(inputs))) for inputs in photos)
        return [
            {name: [level for one in inputs for level in one[name]] for name in self.encoders.names}
            for inputs in grouped
        ]

    def _run_sample(self, photo: Pixels) -> None:
        self([photo])
