"""Train the second look's adapter, on the words that the compact reader doubts."""

from sightread.config.schema import Config
from sightread.config.training import SecondLookSchedule
from sightread.errors import UsageError
from sightread.models.weight_files import locate
from sightread.reading.ctc.spec import ReaderSpec
from sightread.training.sources.base import Source, load_materials
from sightread.training.sources.canvases import Crop, DoubtedWords
from sightread.training.sources.words import WordMixture, words_of
from sightread.training.tasks.compact_reader import compact_reader_of
from sightread.training.tasks.vlm_reader import VlmReaderTask


class SecondLookTask(VlmReaderTask):
    key = "second_look"
    schedule: SecondLookSchedule

    @classmethod
    def check(cls, config: Config) -> None:
        if not compact_reader_of(config).second_look:
            raise UsageError("This config has no second look to train. Use --config accurate.")
        super().check(config)

    def training_source(self) -> Source[Crop]:
        reader = compact_reader_of(self.config)
        mixture = WordMixture(
            words_of(self.data.live.training_photos),
            [(words_of(photos), share) for photos, share in self.data.others],
            self.schedule.synthetic_share,
            load_materials(self.config),
            ReaderSpec.stored_in(locate(reader.weights)),
            self.config.training.seed,
        )
        return DoubtedWords(mixture, reader, self.lora.settings)
