"""The passes that name each word's script, after a reader that spells in glyphs."""

from collections.abc import Sequence
from dataclasses import replace

from sightread.stages.assembly import Word
from sightread.text.alphabets import LETTERS, alphabets_of, in_alphabet, misfits
from sightread.text.word_prior import latin_prior
from sightread.text.writing_systems import marked_script, script_of

UNDECIDED = 0.5  # the most confidence in a word whose alphabet nothing tells
DISPUTED = 0.8  # the same, where its neighbours and the word list disagree or are mixed
WITNESS = 0.5  # the confidence from which a word tells its neighbours' alphabet
SHORTEST_DOUBTED = 3  # letters; shorter words are taken for Latin where nothing else speaks


def _named(word: Word, text: str, script: str, most: float = 1) -> Word:
    reading = replace(word.reading, text=text, confidence=min(word.reading.confidence, most))
    return Word(reading, replace(word.detection, script=script))


def without_marks(words: Sequence[Word]) -> list[Word]:
    """A word that the reader answered with a script's mark is unread text in that script."""
    return [
        _named(word, "", script) if (script := marked_script(word.reading.text)) else word
        for word in words
    ]


def _witnessed(words: Sequence[Word]) -> set[str]:
    """The alphabets of the words that only one alphabet could have written."""
    sure = (word.reading.text for word in words if word.reading.confidence >= WITNESS)
    fitting = (alphabets_of(text) for text in sure if sum(map(str.isalpha, text)) > 1)
    return {scripts[0] for scripts in fitting if len(scripts) == 1}


def _choose(text: str, in_line: set[str], in_photo: set[str]) -> tuple[str, float]:
    """A word's alphabet and the most confidence that it allows, by the nearest evidence."""
    if not (fitting := alphabets_of(text)):  # a misreading, since a word is in one alphabet
        return min(LETTERS, key=lambda script: misfits(text, script)), UNDECIDED
    letters = sum(map(str.isalpha, text))
    if len(fitting) == 1 or not letters:
        return fitting[0], 1
    known = "Latin" in fitting and latin_prior().knows(in_alphabet(text, "Latin"))
    if likely := [script for script in fitting if script in in_line]:
        if len(likely) > 1:
            return likely[likely[0] == "Latin" and not known], DISPUTED
        return likely[0], DISPUTED if known and likely[0] != "Latin" else 1
    if likely := [script for script in fitting if script in in_photo]:
        others = [script for script in likely if script != "Latin"]
        if not others:
            return "Latin", 1
        return "Latin" if known else others[0], DISPUTED if known or len(likely) > 1 else 1
    plain = known or letters < SHORTEST_DOUBTED or any(map(str.isdigit, text))
    return fitting[0], 1 if plain else UNDECIDED


def in_alphabets(lines: Sequence[Sequence[Word]]) -> list[Word]:
    """Write each word in one alphabet. Where several fit, its line decides, and then its photo."""
    by_line = [_witnessed(line) for line in lines]
    in_photo = set[str]().union(*by_line)

    def spelt(word: Word, in_line: set[str]) -> Word:
        script, most = _choose(word.reading.text, in_line, in_photo)
        text = in_alphabet(word.reading.text, script)
        return _named(word, text, script if any(map(str.isalpha, text)) else script_of(text), most)

    return [
        spelt(word, seen) if word.reading.text else word
        for line, seen in zip(lines, by_line, strict=True)
        for word in line
    ]
