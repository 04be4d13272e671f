"""The compact reader's training step."""

import random
from collections import defaultdict, deque
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.data import DataLoader

from sightread.devices import has_bfloat16
from sightread.evaluation.scores import same_text
from sightread.reading.base import Region
from sightread.reading.compact import CompactReader
from sightread.reading.ctc import text_log_probabilities
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import STACKED, ReaderSpec
from sightread.training.colour import jitter_colours
from sightread.training.loop import Schedule, single_threaded
from sightread.training.reader_data import CHUNK, ReaderStrips, Word

KEPT_CHUNKS = 3000  # of each width
WIDTH_OF_A_FULL_BATCH = 128  # wider strips come in smaller batches


def _warped(strips: Tensor) -> Tensor:
    """A slight smooth warp, so that a strip that is used again is never the same."""
    count, _, height, width = strips.shape
    pixels = torch.randn(count, 2, 2, width // 24 + 2, device=strips.device) * 0.7
    pixels = functional.interpolate(pixels, (height, width), mode="bilinear", align_corners=True)
    x = torch.linspace(-1, 1, width, device=strips.device) + pixels[:, 0] * (2 / width)
    y = torch.linspace(-1, 1, height, device=strips.device)[:, None] + pixels[:, 1] * (2 / height)
    return functional.grid_sample(
        strips, torch.stack([x, y], -1), padding_mode="border", align_corners=True
    )


class ReaderTraining:
    def __init__(
        self,
        network: ReaderNetwork,
        spec: ReaderSpec,
        strips: ReaderStrips,
        held_out: Sequence[Word],
    ) -> None:
        self.trained, self.spec, self.strips, self.held_out = network, spec, strips, held_out
        self.device = next(network.parameters()).device
        self.forward: Callable[[Tensor], Tensor] = network
        self.bfloat16 = has_bfloat16(self.device)

    def loss(self, strips: Tensor, texts: Sequence[str]) -> Tensor:
        """B × H × W × 3 uint8 strips, and what they say."""
        strips = jitter_colours(_warped(strips.permute(0, 3, 1, 2) / 255), invert=0.3)
        strips = strips.contiguous(memory_format=torch.channels_last)
        for varying in (0, 3):
            torch._dynamo.maybe_mark_dynamic(strips, varying)
        with torch.autocast(self.device.type, torch.bfloat16, self.bfloat16):
            predicted = self.forward(strips)
        return -text_log_probabilities(
            predicted, [self.spec.encode(text) for text in texts], impossible_is_zero=True
        ).mean()

    def losses(self, schedule: Schedule) -> Iterator[Tensor]:
        """A GPU reads faster than processors can draw, so recent chunks are kept and used again."""
        loader = DataLoader(
            self.strips,
            None,
            num_workers=schedule.loaders,
            worker_init_fn=single_threaded,
            prefetch_factor=16 if schedule.loaders else None,
            in_order=schedule.reuse == 1,
        )
        if schedule.compile:
            self.forward = torch.compile(self.trained)
        kept = defaultdict[int, deque[tuple[Tensor, list[str]]]](lambda: deque(maxlen=KEPT_CHUNKS))
        credit, rng = defaultdict[int, float](float), random.Random(torch.initial_seed())
        for strips, texts in loader:
            width = strips.shape[2]
            kept[width].append(
                (
                    (strips.pin_memory() if self.device.type == "cuda" else strips).to(
                        self.device, non_blocking=True
                    ),
                    texts,
                )
            )
            credit[width] += schedule.reuse
            count = max(
                schedule.batch
                * WIDTH_OF_A_FULL_BATCH
                // max(width, WIDTH_OF_A_FULL_BATCH)
                // CHUNK,
                1,
            )
            while credit[width] >= count:
                credit[width] -= count
                chunks = [kept[width][-1], *rng.choices(kept[width], k=count - 1)]
                batch = torch.cat([strips for strips, _ in chunks])
                yield self.loss(batch, [text for _, texts in chunks for text in texts])

    def validate(self) -> float:
        """Word accuracy."""
        regions = [Region(photo, ribbon) for photo, ribbon, _ in self.held_out]
        readings = CompactReader(self.trained, self.spec).read_as_given(regions)
        truths = [text.removeprefix(STACKED) for *_, text in self.held_out]
        return sum(map(same_text, truths, (reading.text for reading in readings))) / len(truths)
