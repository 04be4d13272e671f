"""The second look: a vision-language model's opinion on words that the compact reader doubts."""

from collections.abc import Sequence
from dataclasses import replace

from sightread.core.arrays import Pixels, Points
from sightread.geometry.ribbons import extent
from sightread.reading.base import Reader, Reading, Region
from sightread.reading.ctc.hypotheses import Hypothesis
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.rescoring import Candidates, rescore
from sightread.reading.ctc.settings import SecondLookSettings
from sightread.reading.vlm.answers import extract_text
from sightread.reading.vlm.reader import VlmReader
from sightread.text.writing_systems import marked_script

SHORTLIST = 6


class SecondLookReader(Reader):
    """Wraps a compact reader. Each model rates the other's readings too, so both must err."""

    def __init__(self, first: CompactReader, vlm: VlmReader, settings: SecondLookSettings) -> None:
        self.first, self.vlm, self.settings = first, vlm, settings
        self.glyphs, self.lines = first.glyphs, first.lines

    def reads(self, script: str) -> bool:
        return self.first.reads(script)

    def crop(self, photo: Pixels, polygon: Points) -> Pixels:
        return self.first.crop(photo, polygon)

    def read_as_given(self, regions: Sequence[Region]) -> list[Reading]:
        return self.first.read_as_given(regions)

    def read_lines(self, regions: Sequence[Region]) -> list[list[Reading]]:
        return self.first.read_lines(regions)

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        return [self._reading(hypothesis) for hypothesis in self.first.hypotheses(regions)]

    def _reading(self, hypothesis: Hypothesis) -> Reading:
        reading, (low, high) = self.first.reading(hypothesis), self.settings.between
        readable = reading.text and not (hypothesis.stacked or marked_script(reading.text))
        if readable and low <= reading.confidence < high:
            reading = self.first.reading(self.reconsider(hypothesis))
            # The calibration is the compact reader's, and the VLM is surer than it is right.
            return replace(reading, confidence=min(reading.confidence, high))
        return reading

    def reconsider(self, hypothesis: Hypothesis) -> Hypothesis:
        """Rank the best candidates and the VLM's own answer by both models' log probabilities."""
        photo, ribbon = hypothesis.region.photo, hypothesis.region.ribbon
        length, height = extent(ribbon)
        answer, rate = self.vlm.consult(self.vlm.crop(photo, ribbon))
        own = self.first.spec.spell(extract_text(answer, length / height, self.vlm.granularity))
        every = rescore(hypothesis.outputs, self.first.spec, self.first.word_prior, [own])
        kept = [
            at
            for at, spelling in enumerate(every.spellings)
            if at < SHORTLIST or (spelling == own and every.seen[at] > 0)
        ]
        few = Candidates([every.spellings[at] for at in kept], every.seen[kept], every.scores[kept])
        opinion = rate([self.first.spec.text(spelling).strip() for spelling in few.spellings])
        return replace(hypothesis, candidates=few.rescored(self.settings.weight * opinion))
