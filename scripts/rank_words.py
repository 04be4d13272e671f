"""Write the reader's word prior: the words of signs, then the whole words that two BERTs know.

Their vocabularies are in order of frequency. usage: python scripts/rank_words.py OUT
"""

import sys
from pathlib import Path

from huggingface_hub import hf_hub_download

from sightread.synth.materials import COMMON_WORDS
from sightread.text.alphabets import LATIN

MODELS = ("google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased")


def main(out: Path) -> None:
    words = list(COMMON_WORDS)
    for model in MODELS:
        tokens = Path(hf_hub_download(model, "vocab.txt")).read_text("utf-8").lower().split()
        words += [word for word in tokens if len(word) > 1 and set(word) <= set(LATIN)]
    out.write_text("".join(f"{word}\n" for word in dict.fromkeys(words) if word.isalpha()), "utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
