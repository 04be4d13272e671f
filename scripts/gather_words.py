"""Write the word list that the shipped reader was trained on; a word repeats to gain weight.

BERT's vocabulary gives the commonest English words and names, in order of frequency. Debian's
dictionaries give rare words and accented ones.

usage: python scripts/gather_words.py DICTIONARY_FOLDER OUT
"""

import random
import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from sightread.text.alphabets import LATIN

SAMPLED = {"american-english-large": 35_000, "french": 4000, "ngerman": 3000, "spanish": 4000}
SAMPLED |= {"italian": 4000, "swedish": 1000}


def main(dictionaries: Path, out: Path) -> None:
    rng = random.Random(0)
    vocabulary = Path(hf_hub_download("google-bert/bert-base-uncased", "vocab.txt")).read_text()
    common = [word for word in vocabulary.split() if word.isalpha() and word.isascii()][26:]
    words = common * 3 + common[:8000] * 6 + common[:2000] * 12
    for name, count in SAMPLED.items():
        text = (dictionaries / name).read_text("latin-1" if name == "swedish" else "utf-8")
        usable = [w for w in text.split() if set(w) <= set(LATIN) and len(w) < 15 and "'" not in w]
        words += rng.sample(usable, count)
    out.write_text("\n".join(words), "utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
