"""The character error rate, for each script."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field

from rapidfuzz.distance import Levenshtein

from sightread.datasets.scenes import Label
from sightread.text.writing_systems import script_of


@dataclass
class CharacterErrors:
    edits: Counter[str] = field(default_factory=Counter)
    characters: Counter[str] = field(default_factory=Counter)

    def add(self, truth: Label, prediction: Label) -> None:
        true, read = (unicodedata.normalize("NFKC", one.text or "") for one in (truth, prediction))
        if true and read:
            script = truth.script or script_of(true)
            self.edits[script] += Levenshtein.distance(true, read)
            self.characters[script] += len(true)

    def rates(self) -> dict[str, float]:
        """Edits for each true character: over `all`, then by the true script."""
        if not self.characters:
            return {}
        return {"all": self.edits.total() / self.characters.total()} | {
            script: self.edits[script] / count for script, count in sorted(self.characters.items())
        }
