"""Count the words returned for photos that hold no text.

usage: python benchmarks/false_words.py FOLDER [CONFIG]
"""

import sys
from pathlib import Path

from sightread import Spotter


def main(folder: str, config: str = "default") -> None:
    paths, count = sorted(Path(folder).iterdir()), 0
    for result in Spotter.load(config).spot_many(paths):
        assert not result.error, result.error
        for word in result.instances:
            count += 1
            print(f"{Path(result.image).name}: {word.text} {word.confidence:.2f}")
    print(f"{count} false words in {len(paths)} photos")


if __name__ == "__main__":
    main(*sys.argv[1:])
