"""Settings of the compact reader and its second look."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from sightread.models.weight_files import is_onnx, locate
from sightread.reading.base import Reader, ReaderSettings
from sightread.reading.ctc.spec import ReaderSpec
from sightread.reading.vlm.settings import VlmSettings

Share = Annotated[float, Field(ge=0, le=1)]
SURE = 0.9  # a word that is read with this probability gets no other crop


@dataclass(frozen=True)
class CropVariant:
    """A change to the usual strip: more margin, in text heights, and more width."""

    along: float = 0
    across: float = 0
    stretch: float = 1


USUAL = CropVariant()
WIDER, CLOSER = CropVariant(0.15, 0.06, 1.4), CropVariant(-0.1, -0.08, 1.25)


@dataclass(frozen=True)
class Effort:
    """The work that a doubtful word gets. The limits are on its first reading's probability."""

    variants: tuple[CropVariant, ...]
    hopeless: float  # below it, no other crop is tried
    upright: float  # from it on, a level word is not tried the other way up
    unjoined: float  # two neighbours of less confidence are not tried as one word


EFFORTS = {"full": Effort((WIDER, CLOSER), 0, SURE, 0), "light": Effort((WIDER,), 0.02, 0.1, 0.3)}


class SecondLookSettings(VlmSettings):
    key = "reader.second_look"
    between: tuple[Share, Share] = (0.1, 0.7)  # the confidences that get one
    weight: float = Field(1.5, gt=0)  # of the VLM's opinion, where the compact reader's is 1


class CompactReaderSettings(ReaderSettings):
    kind: Literal["compact"]
    weights: str = "reader-latin"
    word_prior: float = Field(0.6, ge=0, le=2)  # its weight where the reader is in doubt
    join_words: bool = True  # that the detector cut in two
    read_lines: bool = True  # at once, if the weights have learnt that
    effort: Literal["full", "light"] = "full"  # spent on the words that it doubts
    second_look: SecondLookSettings | None = None

    @property
    def vlm(self) -> VlmSettings | None:
        return self.second_look

    @property
    def needs_torch(self) -> bool:
        return bool(self.second_look) or not is_onnx(self.weights)

    @property
    def joins_from(self) -> float | None:
        return EFFORTS[self.effort].unjoined if self.join_words else None

    def fetch(self) -> list[Path]:
        ReaderSpec.stored_in(locate(self.weights))
        return self.second_look.fetch() if self.second_look else []

    def load(self, device: str, granularity: str, compiled: bool = False) -> Reader:
        from sightread.reading.ctc.reader import CompactReader

        if not self.second_look:
            return CompactReader.load(self, device)

        from sightread.reading.ctc.second_look import SecondLookReader
        from sightread.reading.vlm.reader import VlmReader

        vlm = VlmReader.load(self.second_look, granularity, device, compiled)
        return SecondLookReader(CompactReader.load(self, device), vlm, self.second_look)
