"""The third stage: photos and their detections to records, in a sequence of passes."""

from collections.abc import Sequence

from sightread.config.schema import Config
from sightread.core.arrays import Pixels
from sightread.detection.postprocessing import Detection
from sightread.reading.base import Reader, Reading, Region
from sightread.reading.joining import join_words
from sightread.records import Result
from sightread.stages.assembly import Word, in_reading_order, in_single_words, instances
from sightread.stages.base import SAMPLE_WORD, Stage
from sightread.stages.scripts import in_alphabets, without_marks


class ReadStage(Stage[list[Detection], Result]):
    name = "reader"

    def __init__(self, reader: Reader | None, config: Config) -> None:
        self.reader, self.min_confidence = reader, config.min_confidence
        self.glyphs = bool(reader and reader.glyphs)
        self.splits = config.detector.granularity == "word"
        self.joins_from = config.reader.joins_from if config.reader else None

    @classmethod
    def load(cls, config: Config, device: str) -> "ReadStage":
        settings, granularity = config.reader, config.detector.granularity
        return cls(settings.load(device, granularity, config.compile) if settings else None, config)

    def __call__(self, photos: Sequence[Pixels], given: Sequence[list[Detection]]) -> list[Result]:
        """The records are not named yet. Filtering is last, so it changes nothing that it keeps."""
        results = []
        for photo, words in zip(photos, self._read(photos, given), strict=True):
            height, width = photo.shape[:2]
            words = in_single_words(words) if self.splits else words
            lines = in_reading_order(without_marks(words) if self.glyphs else words)
            lines = in_alphabets(lines) if self.glyphs else lines
            kept = instances(lines, (width, height), self.min_confidence)
            results.append(Result(image="", width=width, height=height, instances=kept))
        return results

    def _read(
        self, photos: Sequence[Pixels], detections: Sequence[list[Detection]]
    ) -> list[list[Word]]:
        """Read, then join words that were cut in two. All photos' regions share the batches."""
        readings = dict[tuple[int, int], Reading]()
        if reader := self.reader:
            shown = {
                (number, at): Region(photo, one.ribbon, one.contour)
                for number, (photo, own) in enumerate(zip(photos, detections, strict=True))
                for at, one in enumerate(own)
                if one.script is None or reader.reads(one.script)
            }
            texts = reader.read(regions := list(shown.values()))
            if self.joins_from is not None:
                texts = join_words(regions, texts, reader.read_as_given, self.joins_from)
            readings = dict(zip(shown, texts, strict=True))
        return [
            [Word.of(one, readings.get((number, at))) for at, one in enumerate(own)]
            for number, own in enumerate(detections)
        ]

    def _run_sample(self, photo: Pixels) -> None:
        self([photo], [[Detection(SAMPLE_WORD, 1)]])
