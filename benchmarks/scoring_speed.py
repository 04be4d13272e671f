"""CPU time and memory of `sightread evaluate` as the job grows, on generated labels.

usage: python benchmarks/scoring_speed.py [PHOTOSxWORDS ...]
"""

import json
import os
import random
import string
import subprocess
import sys
import tempfile
from pathlib import Path

SIZES = ["1x1", "500x10", "5000x10", "50000x10", "1x5000", "1x50000"]
LEXICON_WORDS = 90_000


def write_job(folder: Path, photos: int, words: int) -> None:
    """Lines of five words. A third of the readings have one wrong letter."""
    rng = random.Random(0)
    lexicon = [
        "".join(rng.choices(string.ascii_uppercase, k=rng.randint(3, 12)))
        for _ in range(LEXICON_WORDS)
    ]
    (folder / "words.txt").write_text("\n".join(lexicon))
    (folder / "truth").mkdir()
    with (folder / "found.jsonl").open("w") as found:
        for photo in range(photos):
            rows, instances = [], []
            for index, word in enumerate(rng.choices(lexicon, k=words)):
                x, y = index % 5 * 110, index // 5 * 30
                corners = [(x, y), (x + 100, y), (x + 100, y + 20), (x, y + 20)]
                rows.append(",".join(f"{x},{y}" for x, y in corners) + f",{word}\n")
                instances.append(
                    {
                        "polygon": [(x + rng.randint(-4, 4), y + 2) for x, y in corners],
                        "text": word[:-1] + "X" if rng.random() < 1 / 3 else word,
                        "confidence": rng.random(),
                        "detection_score": 1,
                        "line": index // 5,
                    }
                )
            (folder / "truth" / f"gt_{photo}.txt").write_text("".join(rows))
            print(json.dumps({"image": f"{photo}.jpg", "instances": instances}), file=found)


def measure(folder: Path, *options: str) -> str:
    command = [sys.executable, "-m", "sightread", "evaluate", "truth", "found.jsonl", *options]
    process = subprocess.Popen(
        command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed.")
    return f"{usage.ru_utime + usage.ru_stime:.1f} s, {usage.ru_maxrss / 1024:.0f} MiB"


def main() -> None:
    for size in sys.argv[1:] or SIZES:
        with tempfile.TemporaryDirectory() as name:
            write_job(folder := Path(name), *map(int, size.split("x")))
            full = measure(folder, "--lexicon", "words.txt", "--report", "report.html")
            print(f"{size}: {measure(folder)}; with a lexicon and a report: {full}", flush=True)


if __name__ == "__main__":
    main()
