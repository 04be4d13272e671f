"""Which instances of a batch hold a word, fit a pattern or are in a script.

Each function gives a mask over the instances, and looks at each distinct text once.
"""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence

import numpy as np
import pyarrow as pa
from pyarrow import compute
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from sightread.core.arrays import Array
from sightread.selecting.measures import RecordBatch
from sightread.text.writing_systems import script_of

OUTER_MARKS = ".,:;!?¡¿*·'\"«»“”„()[]"
STRAIGHT = str.maketrans("\u2018\u2019", "''")
UNSPACED_SCRIPTS = ("Chinese", "Japanese", "Thai")


def _folded(word: str) -> str:
    """A word without its case and its outer punctuation, unless it is nothing but that."""
    if not word.isascii():
        word = unicodedata.normalize("NFKC", word).translate(STRAIGHT)
    return word.casefold().strip(OUTER_MARKS) or word


def _distinct(texts: pa.Array) -> tuple[list[str], Array]:
    """The distinct texts, with "" for null, and the index of each text among them."""
    encoded = texts.fill_null("").dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _where(texts: pa.Array, holds: Callable[[str], object]) -> Array:
    distinct, indices = _distinct(texts)
    return np.array([bool(text and holds(text)) for text in distinct], bool)[indices]


def _edits_to(word: str, tokens: list[str], most: int) -> Array:
    """Each token's edit distance to the word, or `most` + 1 if it is more."""
    distances = process.cdist([word], tokens, scorer=Levenshtein.distance, score_cutoff=most)[0]
    if script_of(word) in UNSPACED_SCRIPTS:
        distances[[word in token for token in tokens]] = 0
    return distances.astype(int)


def holding_words(batch: RecordBatch, phrases: Sequence[str], edits: int) -> Array:
    """A phrase's words must follow each other on one line, with at most `edits` edits in all."""
    split = compute.utf8_split_whitespace(batch.instances.field("text").fill_null(""))
    owners = compute.list_parent_indices(split).to_numpy()  # the instance of each token
    distinct, indices = _distinct(split.flatten())
    tokens, found = list(map(_folded, distinct)), np.zeros(len(batch.instances), bool)
    unread, lines = np.array([not token for token in tokens], bool), batch.numbers("line")
    for phrase in phrases:
        words = phrase.split()
        starts = np.arange(len(owners) - len(words) + 1)
        spent = np.zeros(len(starts), int)
        for step, word in enumerate(words):
            distances = np.where(unread, edits + 1, _edits_to(_folded(word), tokens, edits))
            spent += distances[indices[starts + step]]
            starts, spent = starts[spent <= edits], spent[spent <= edits]
        first, last = owners[starts], owners[starts + len(words) - 1]
        starts = starts[(batch.rows[first] == batch.rows[last]) & (lines[first] == lines[last])]
        found[owners[starts[:, None] + np.arange(len(words))]] = True
    return found


def fitting_patterns(batch: RecordBatch, patterns: Sequence[re.Pattern[str]]) -> Array:
    texts = batch.instances.field("text")
    return np.any([_where(texts, pattern.search) for pattern in patterns], axis=0)


def in_scripts(batch: RecordBatch, scripts: Collection[str]) -> Array:
    """By an instance's `script` or, where that is null, by its letters."""
    named, texts = batch.instances.field("script"), batch.instances.field("text")
    unnamed = compute.if_else(named.is_null(), texts, None)
    by_letters = _where(unnamed, lambda text: script_of(text) in scripts)
    return by_letters | _where(named, scripts.__contains__)
