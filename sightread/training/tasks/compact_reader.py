"""The compact reader's training step."""

from collections import defaultdict
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from sightread.config.loading import READER_FILE
from sightread.config.models import fetch_reader
from sightread.config.schema import Config
from sightread.config.training import CompactSchedule
from sightread.encoders.ensemble import as_batch
from sightread.errors import UsageError
from sightread.evaluation.scores import same_text
from sightread.models.devices import placed
from sightread.models.tensors import weights_file
from sightread.models.weight_files import is_onnx
from sightread.reading.base import Region
from sightread.reading.ctc.network import ReaderNetwork
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.settings import CompactReaderSettings
from sightread.reading.ctc.spec import STACKED
from sightread.training.engines import DataParallel, Engine
from sightread.training.process_group import ProcessGroup
from sightread.training.reader_start import grown, starting_spec
from sightread.training.sources.base import TrainingData, load_materials
from sightread.training.sources.words import Strip, StripSource, WordMixture, words_of
from sightread.training.strips import Word, real_words
from sightread.training.tasks.base import Export, Task

OUTLET_RATE = 10  # times the learning rate: a new character's weights start from nothing


def compact_reader_of(config: Config) -> CompactReaderSettings:
    if not isinstance(config.reader, CompactReaderSettings):
        raise UsageError("This config has no compact reader to train. Use --config default.")
    return config.reader


class CompactReaderTask(Task[Strip]):
    """Unless `train_norms` is set, batch norms keep their statistics: no sample affects another."""

    metric = "word accuracy"
    key = "compact_reader"
    schedule: CompactSchedule

    @classmethod
    def check(cls, config: Config) -> None:
        if config.reader is None:
            raise UsageError("This config has no reader to train. Leave out reader=null.")
        if is_onnx(weights := compact_reader_of(config).weights):
            raise UsageError(
                "An ONNX reader cannot be trained. Train with --config default; "
                "`train student` then converts the reader too."
            )
        starting_spec(weights, config.training.compact_reader)
        fetch_reader(config)

    def __init__(
        self, data: TrainingData, config: Config, steps: int, process_group: ProcessGroup
    ) -> None:
        super().__init__(data, config, steps, process_group)
        schedule, weights = self.schedule, compact_reader_of(config).weights
        lines = starting_spec(weights, schedule).lines
        found = [
            words_of(data.live.training_photos, lines),
            words_of(data.live.held_out_photos),
            *(words_of(photos, lines) for photos, _ in data.others),
        ]
        self.spec = starting_spec(weights, schedule, (one.text for words in found for one in words))
        own, self.held_out, *others = map(self._spelt, found)
        mixture = WordMixture(
            own,
            list(zip(others, (share for _, share in data.others), strict=True)),
            schedule.synthetic_share,
            load_materials(config, schedule.fonts),
            self.spec,
            config.training.seed,
            schedule.reuse,
        )
        self.source = StripSource(mixture, schedule)
        torch.manual_seed(config.training.seed)
        network = ReaderNetwork(self.spec) if schedule.from_scratch else grown(weights, self.spec)
        self.network = placed(network, process_group.device).train(schedule.train_norms)

    def _spelt(self, words: Sequence[Word]) -> list[Word]:
        """The words that the alphabet can spell."""
        if not (kept := [word for word in words if self.spec.knows(word.text)]):
            raise UsageError(
                f"The alphabet spells no word of a dataset, such as {words[0].text!r}. "
                "Set training.compact_reader.grow_alphabet=true."
            )
        return kept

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

    def strips_loss(self, strips: Tensor, texts: Sequence[str]) -> Tensor:
        """The summed CTC loss of B × 3 × H × W strips from 0 to 1."""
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

    def loss(self, samples: Sequence[Strip]) -> Tensor:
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

    def _spelling(self, text: str) -> str:
        """In the reader's own classes, where look-alike letters of two alphabets are one."""
        return self.spec.spell(text.removeprefix(STACKED))

    def validate(self) -> float:
        workers = self.process_group
        return self._right(self.held_out[workers.rank :: workers.size]) / len(self.held_out)

    def general_score(self) -> float:
        own = range(self.process_group.rank, self.general.words, self.process_group.size)
        words = [word for index in own for word in real_words(self.general.word(index))]
        return self._right(words) / self.general.words

    def _right(self, own: Sequence[Word]) -> float:
        """How many of all workers' words are read right, given this worker's."""
        reader, right = CompactReader(self.network.eval().predict, self.spec), 0
        for start in range(0, len(own), 512):
            words = own[start : start + 512]
            readings = reader.read_greedily([Region(word.photo, word.ribbon) for word in words])
            right += sum(
                same_text(self._spelling(word.text), self._spelling(reading.text))
                for word, reading in zip(words, readings, strict=True)
            )
        self.network.train(self.schedule.train_norms)
        return float(self.process_group.total(torch.tensor(right)))

    def export(self) -> Export:
        # Training on from the folder starts from its weights, whose file now holds the spec.
        done = self.schedule.replace(from_scratch=False, spec={}).model_dump(mode="json")
        settings: dict[str, object] = {
            "reader.weights": READER_FILE,
            "training.compact_reader": done,
        }
        return Export({READER_FILE: weights_file(self.network, self.spec)}, settings)
