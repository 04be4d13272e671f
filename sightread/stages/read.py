"""The third stage: photos and their detections to records, in a sequence of passes."""

from collections.abc import Mapping, Sequence
from functools import cache

from sightread.config.schema import Config
from sightread.core.arrays import Pixels
from sightread.detection.postprocessing import Detection
from sightread.reading.base import Reader, ReaderSettings, Reading, Region
from sightread.reading.joining import join_words
from sightread.reading.lines import read_lines
from sightread.records import Result
from sightread.stages.assembly import (
    Word,
    doubts_as_unread,
    in_reading_order,
    in_single_words,
    instances,
)
from sightread.stages.base import SAMPLE_WORD, Stage
from sightread.stages.routing import read_by_script
from sightread.stages.scripts import in_alphabets, without_marks


class ReadStage(Stage[list[Detection], Result]):
    name = "reader"

    def __init__(
        self, reader: Reader | None, config: Config, by_script: Mapping[str, Reader] | None = None
    ) -> None:
        self.reader, self.by_script = reader, by_script or {}
        self.min_confidence, self.glyphs = config.min_confidence, bool(reader and reader.glyphs)
        self.min_unread_score = config.min_unread_score
        self.in_words = config.detector.granularity == "word"
        self.joins_from = config.reader.joins_from if config.reader else None

    @classmethod
    def load(cls, config: Config, device: str) -> "ReadStage":
        @cache  # scripts with the same settings share one reader
        def load(settings: ReaderSettings) -> Reader:
            return settings.load(device, config.detector.granularity, config.compile)

        by_script = {str(script): load(one) for script, one in config.script_readers.items()}
        return cls(load(config.reader) if config.reader else None, config, by_script)

    def __call__(self, photos: Sequence[Pixels], given: Sequence[list[Detection]]) -> list[Result]:
        """The records are not named yet."""
        return list(map(self._record, photos, self._read(photos, given)))

    def _record(self, photo: Pixels, words: list[Word]) -> Result:
        """The passes after reading. Filtering is last, so it changes nothing that it keeps."""
        if self.in_words:
            words = in_single_words(words)
        if self.glyphs:
            words = without_marks(words)
            words = in_alphabets(in_reading_order(words))
        if self.by_script:
            words = read_by_script(photo, words, self.by_script, self.min_confidence)
            words = in_single_words(words) if self.in_words else words
        if self.min_unread_score is not None:
            words = doubts_as_unread(words, self.min_confidence, self.min_unread_score)
        lines, (height, width) = in_reading_order(words), photo.shape[:2]
        if not self.in_words:  # the detector has said where each line ends
            lines = [[word] for line in lines for word in line]
        kept = instances(lines, (width, height), self.min_confidence)
        return Result(image="", width=width, height=height, instances=kept)

    def _read(
        self, photos: Sequence[Pixels], detections: Sequence[list[Detection]]
    ) -> list[list[Word]]:
        """All photos' regions go to the reader together, so that they fill its batches."""
        shown = {
            (number, at): Region(photo, one.ribbon, one.contour)
            for number, (photo, own) in enumerate(zip(photos, detections, strict=True))
            for at, one in enumerate(own)
            if self._is_for_the_reader(one.script)
        }
        readings = dict(zip(shown, self._readings(list(shown.values())), strict=True))
        return [
            [
                Word.of(one, reading)
                for at, one in enumerate(own)
                for reading in readings.get((number, at), [None])
            ]
            for number, own in enumerate(detections)
        ]

    def _is_for_the_reader(self, script: str | None) -> bool:
        if not self.reader or script in self.by_script:
            return False
        return script is None or self.reader.reads(script)

    def _readings(self, regions: Sequence[Region]) -> list[Sequence[Reading | None]]:
        """Each region's words: from its line, or else on its own and then joined to a neighbour."""
        if not (reader := self.reader):
            return []
        read = read_lines(regions, reader) if reader.lines and self.in_words else {}
        left = {at: region for at, region in enumerate(regions) if at not in read}
        singly = reader.read(alone := list(left.values()))
        words = [[reading] for reading in singly]
        if self.joins_from is not None:
            words = join_words(alone, singly, reader.read_as_given, self.joins_from)
        read |= dict(zip(left, words, strict=True))
        return [read[at] for at in range(len(regions))]

    def _run_sample(self, photo: Pixels) -> None:
        self([photo], [[Detection(SAMPLE_WORD, 1)]])
