"""The character error rate, for each script."""

import unicodedata
from collections import Counter
from dataclasses import dataclass, field
from functools import cache

from rapidfuzz.distance import Levenshtein

from sightread.datasets.scenes import Label

# MLT's names, by the first word of a letter's name in Unicode. Other scripts keep that word.
MLT_NAMES = {
    "BENGALI": "Bangla",
    "CJK": "Chinese",
    "DEVANAGARI": "Hindi",
    "DIGIT": "Latin",
    "HANGUL": "Korean",
    "HIRAGANA": "Japanese",
    "KATAKANA": "Japanese",
}


@cache
def _script(character: str) -> str | None:
    if unicodedata.category(character) not in ("Lu", "Ll", "Lo", "Nd"):
        return None
    word = unicodedata.name(character, "CJK").replace("-", " ").split()[0]
    return MLT_NAMES.get(word, word.title())


def script_of(text: str) -> str:
    """For labels that name no script. Digits go with the letters beside them."""
    letters = "".join(filter(str.isalpha, text))
    scripts = set(filter(None, map(_script, letters or text)))
    if scripts & {"Japanese", "Korean"}:
        scripts.discard("Chinese")
    return "Mixed" if len(scripts) > 1 else next(iter(scripts), "Symbols")


@dataclass
class CharacterErrors:
    edits: Counter[str] = field(default_factory=Counter)
    characters: Counter[str] = field(default_factory=Counter)

    def add(self, truth: Label, prediction: Label) -> None:
        true, read = (unicodedata.normalize("NFKC", one.text or "") for one in (truth, prediction))
        if true:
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
