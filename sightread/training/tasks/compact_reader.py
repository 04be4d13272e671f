"""The compact reader's training step."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from sightread.config.loading import READER_FILE
from sightread.config.schema import Config
from sightread.config.training import CompactSchedule
from sightread.core.arrays import Pixels
from sightread.core.rng import Rng
from sightread.encoders.ensemble import as_batch
from sightread.evaluation.scores import same_text
from sightread.models.devices import placed
from sightread.models.tensors import weights_file
from sightread.reading.base import Region
from sightread.reading.ctc.network import ReaderNetwork, load_network
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.spec import STACKED, ReaderSpec
from sightread.synth.materials import Materials
from sightread.training.augmentation.colour import jitter_photo
from sightread.training.engines import DataParallel, Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.strips import Word, synthetic_words, training_strip
from sightread.training.tasks.base import Export, Task

OUTLET_RATE = 10  # times the learning rate: a new character's weights start from nothing


def with_characters(weights: Path, words: Sequence[Word]) -> tuple[ReaderNetwork, ReaderSpec]:
    """The reader with a class for every character of the words. It reads the old ones as before."""
    old = ReaderSpec.stored_in(weights)
    new = sorted({character for word in words for character in word.text} - set(old.alphabet))
    # The calibration will not fit the weights that training makes.
    spec = old.replace(alphabet=old.alphabet + "".join(new), calibration=None)
    state, network = load_network(weights).state_dict(), ReaderNetwork(spec)
    for name in ("outlet.1.weight", "outlet.1.bias"):
        typical = state[name][1:].mean(0, keepdim=True)
        state[name] = torch.cat([state[name], *[typical] * len(new)])
    network.load_state_dict(state)
    return network, spec


class CompactReaderTask(Task[tuple[Pixels, str]]):
    """Batch norms keep their statistics, so no sample affects another."""

    metric = "word accuracy"
    schedule: CompactSchedule

    def __init__(
        self,
        reader: tuple[ReaderNetwork, ReaderSpec],
        words: tuple[Sequence[Word], Sequence[Word]],
        materials: Materials,
        config: Config,
        process_group: ProcessGroup,
    ) -> None:
        super().__init__(config, config.training.compact_reader, process_group)
        (network, self.spec), (self.words, self.held_out), self.materials = reader, words, materials
        self.network = placed(network, process_group.device).eval()

    def engine(self) -> Engine:
        body = nn.ModuleList(
            part for part in self.network.children() if part is not self.network.outlet
        )
        rate = self.schedule.learning_rate
        return DataParallel(
            [(body, rate), (self.network.outlet, OUTLET_RATE * rate)],
            self.schedule,
            self.process_group,
        )

    def sample(self, number: int) -> tuple[Pixels, str]:
        rng = Rng(f"{self.config.training.seed}/{number}")
        word = self.words[self.shuffled(number, len(self.words))[0]]
        if rng.chance(self.schedule.synthetic_share):  # so that it forgets nothing
            word = rng.choice(list(synthetic_words(self.materials, self.spec, rng)) or [word])
        strip, text = training_strip(word, self.spec, rng)
        return jitter_photo(
            strip, torch.Generator().manual_seed(rng.getrandbits(63)), invert=0.3
        ), text

    def strips_loss(self, strips: Tensor, texts: Sequence[str]) -> Tensor:
        """B × 3 × H × W from 0 to 1, and what they say."""
        with self.mixed_precision():
            predicted = self.network(strips)
        classes = torch.tensor(self.spec.encode("".join(texts)), dtype=torch.long)
        return functional.ctc_loss(
            predicted.transpose(0, 1),
            classes.to(predicted.device, non_blocking=True),
            torch.full((len(texts),), predicted.shape[1]),
            torch.tensor([len(text) for text in texts]),
            reduction="sum",
            zero_infinity=True,
        )

    def loss(self, samples: Sequence[tuple[Pixels, str]]) -> Tensor:
        by_width = defaultdict(list)
        for strip, text in samples:
            by_width[strip.shape[1]].append((strip, text))
        groups = (zip(*group, strict=True) for group in by_width.values())
        return torch.stack(
            [
                self.strips_loss(as_batch(strips, self.process_group.device), texts)
                for strips, texts in groups
            ]
        ).sum()

    def validate(self) -> float:
        was_training, own = (
            self.network.training,
            self.held_out[self.process_group.rank :: self.process_group.size],
        )
        reader, right = CompactReader(self.network.eval().predict, self.spec), 0
        for start in range(0, len(own), 512):
            words = own[start : start + 512]
            readings = reader.read_greedily([Region(word.photo, word.ribbon) for word in words])
            right += sum(
                same_text(word.text.removeprefix(STACKED), reading.text)
                for word, reading in zip(words, readings, strict=True)
            )
        self.network.train(was_training)
        return float(self.process_group.total(torch.tensor(right))) / len(self.held_out)

    def export(self) -> Export:
        return Export(
            {READER_FILE: weights_file(self.network, self.spec)}, {"reader.weights": READER_FILE}
        )
