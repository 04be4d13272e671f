"""The compact reader, with a vision-language model's opinion on the words that it doubts."""

from dataclasses import replace

from sightread.config.schema import SecondLookSettings
from sightread.geometry.ribbons import extent
from sightread.reading.base import Reading
from sightread.reading.ctc.hypotheses import Look
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.rescoring import Candidates, rescore
from sightread.reading.vlm.answers import extract_text
from sightread.reading.vlm.canvas import canvas_for
from sightread.reading.vlm.reader import VlmReader

SHORTLIST = 6


class SecondLookReader(CompactReader):
    """Each model rates the other's readings as well as its own, so they err only together."""

    def __init__(self, first: CompactReader, vlm: VlmReader, settings: SecondLookSettings) -> None:
        super().__init__(first.predict, first.spec, first.settings, first.on_gpu)
        self.vlm, self.second = vlm, settings

    def conclude(self, look: Look) -> Reading:
        reading, (low, high) = super().conclude(look), self.second.between
        if reading.text and not look.stacked and low <= reading.confidence < high:
            reading = super().conclude(self.again(look))
            # The calibration is the compact reader's, and the VLM is surer than it is right.
            return replace(reading, confidence=min(reading.confidence, high))
        return reading

    def again(self, look: Look) -> Look:
        photo, ribbon = look.region.photo, look.region.ribbon
        length, height = extent(ribbon)
        answer, rate = self.vlm.consult(canvas_for(photo, ribbon, self.second))
        own = extract_text(answer, length / height, self.vlm.granularity)
        every = rescore(look.views, self.spec, self.word_prior, [own])
        kept = [
            at
            for at, spelling in enumerate(every.spellings)
            if at < SHORTLIST or (spelling == own and every.seen[at] > 0)
        ]
        few = Candidates([every.spellings[at] for at in kept], every.seen[kept], every.scores[kept])
        opinion = rate([spelling.strip() for spelling in few.spellings])
        return replace(look, candidates=few.rescored(self.second.weight * opinion))
