"""Count the instances, read or unread, in the photos of a folder in which PP-OCRv6 finds no text.

usage: python benchmarks/false_words.py FOLDER [--config NAME]
"""

import argparse
from pathlib import Path

from rapidocr import RapidOCR
from tools import Tool, add_tool_options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    add_tool_options(parser)
    given = parser.parse_args()
    tool, count = Tool(given), 0
    screen = RapidOCR(params={"Det.limit_side_len": 448, "Global.text_score": 0.6})
    for path in sorted(given.folder.iterdir()):
        if not any(len(text) > 1 for text in screen(path).txts or ()):
            for token in tool(path.read_bytes()):
                count += 1
                print(f"{path.name}: {token.text} {token.confidence:.2f}")
    print(f"{count} false words in {tool.photos} photos")


if __name__ == "__main__":
    main()
