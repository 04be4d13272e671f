"""The compact reader's architecture, alphabet and preprocessing, which its weights file stores."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from sightread.core.settings import Settings
from sightread.models.weight_files import read_description
from sightread.text.alphabets import LATIN

BLANK = 0
# The reader starts with this mark when upright letters stand one under another.
STACKED = "\v"


class ReaderSpec(Settings):
    network: Literal["ctc"] = "ctc"
    alphabet: str = STACKED + LATIN  # class 0 is CTC's blank; these follow
    channels: tuple[int, int, int] = (64, 128, 192)
    width: int = 256
    layers: int = 4
    strip_height: int = 32
    strip_widths: tuple[int, ...] = (64, 96, 128, 192, 288, 448)
    margin_along: float = 0.2  # around the ribbon, in text heights
    margin_across: float = 0.06
    # Logistic weights on `Candidates.features`. Without them, confidence is the network's own.
    calibration: tuple[float, ...] | None = None

    @classmethod
    def stored_in(cls, weights: Path) -> "ReaderSpec":
        return read_description(weights, cls.model_validate, "reader")

    def strip_width(self, aspect: float) -> int:
        """Strips are stretched to one of a few widths and never padded, whatever the batch."""
        wanted = self.strip_height * aspect * 1.2
        return next(
            (width for width in self.strip_widths if width >= wanted), self.strip_widths[-1]
        )

    def encode(self, text: str) -> list[int]:
        return [self.alphabet.index(character) + 1 for character in text]

    def decode(self, classes: Iterable[int]) -> str:
        return "".join(self.alphabet[index - 1] for index in classes)
