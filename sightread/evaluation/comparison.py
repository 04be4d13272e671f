"""Compare sets of predictions with one truth, as `sightread evaluate` does."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from sightread.core.progress import progress_bar
from sightread.datasets.scenes import Label
from sightread.errors import UsageError
from sightread.evaluation.lexicons import Lexicon, Lexicons
from sightread.evaluation.lines import join_lines
from sightread.evaluation.matching import Overlaps
from sightread.evaluation.predictions import Prediction, read_predictions
from sightread.evaluation.scores import PROTOCOLS, RULES
from sightread.evaluation.totals import PhotoOverlaps
from sightread.evaluation.truth import Truth

log = logging.getLogger(__name__)


def _corrected(prediction: Label, lexicon: Lexicon) -> Label | None:
    word = lexicon.correct(prediction.text)
    return replace(prediction, text=word) if word else None


class Comparison:
    """The truth and the sets. `protocol` and `lines` are inferred from the labels by default."""

    def __init__(
        self,
        truth: Truth,
        locations: Sequence[str],
        protocol: str | None = None,
        lexicon: Path | None = None,
        lines: bool | None = None,
    ) -> None:
        self.truth, self.lexicon = truth, lexicon
        self.lexicons = Lexicons(lexicon, truth.labels) if lexicon else None
        self.sets = {name: read_predictions(name, truth) for name in dict.fromkeys(locations)}
        self.lines = truth.has_lines if lines is None else lines
        if self.lines and lines is None:
            log.info("The labels are lines, so predicted words are joined. --words stops that.")
        self.protocols = [protocol] if protocol else self._possible()
        self._check()

    def _possible(self) -> list[str]:
        protocols = ["detection"] if self.truth.lacks_text else list(PROTOCOLS)
        return protocols + ["script"] * self.truth.has_scripts

    def _check(self) -> None:
        reads = any(RULES[protocol].reads for protocol in self.protocols)
        if reads and self.truth.lacks_text:
            raise UsageError(f"{self.truth.source} has no text. Use --protocol detection.")
        if self.lexicon and not reads:
            raise UsageError(f"A lexicon plays no part in {self.protocols[0]}. Leave it out.")
        if "script" not in self.protocols:
            return
        if not self.truth.has_scripts:
            raise UsageError(f"{self.truth.source} names no scripts. Use labels in MLT's format.")
        for name in self.sets:
            if not any(one.script for one in self.sets[name]):
                log.warning("%s names no scripts, so it scores 0 by that rule.", name)

    def _overlaps(
        self, photo: str, found: list[Prediction], lexicon: Lexicon | None
    ) -> PhotoOverlaps:
        found = join_lines(found) if self.lines else found
        plain = Overlaps.of(self.truth.labels[photo], found)
        if not lexicon:
            return PhotoOverlaps(plain, plain)
        return PhotoOverlaps(
            plain, replace(plain, predictions=[_corrected(one, lexicon) for one in found])
        )

    def photos(self) -> Iterator[tuple[str, dict[str, PhotoOverlaps]]]:
        """Each labelled photo, with each set's overlaps. No prediction means all misses."""
        with progress_bar("Scoring", len(self.truth.labels)) as advance:
            for photo in self.truth.labels:
                lexicon = self.lexicons[photo] if self.lexicons else None
                yield (
                    photo,
                    {
                        name: self._overlaps(photo, found.photos.get(photo, []), lexicon)
                        for name, found in self.sets.items()
                    },
                )
                advance(1)
