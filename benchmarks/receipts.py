"""F over the exact tokens of SROIE's receipts 100 to 199, in upper case, and what they cost.

usage: python benchmarks/receipts.py SROIE_DATA [--config NAME] [--numbers FIRST END STEP]
"""

import argparse
from collections import Counter
from pathlib import Path

from tools import Tool, add_tool_options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--numbers", type=int, nargs="+", default=(100, 200))
    add_tool_options(parser)
    given = parser.parse_args()
    tool, true, found = Tool(given), Counter(), Counter()
    for number in range(*given.numbers):
        lines = (given.data / f"box/{number:03}.csv").read_text("utf-8").upper().splitlines()
        true.update((number, word) for line in lines for word in line.split(",", 8)[-1].split())
        tokens = tool((given.data / f"img/{number:03}.jpg").read_bytes())
        found.update((number, token.text.upper()) for token in tokens if token.text)
    right = true & found

    def with_digits(tokens: Counter) -> int:
        return sum(count for (_, word), count in tokens.items() if any(map(str.isdigit, word)))

    print(
        f"{tool.photos} receipts: F {2 * right.total() / (true.total() + found.total()):.3f}, "
        f"{with_digits(right) / with_digits(true):.3f} of the tokens with digits, {tool.cost}"
    )


if __name__ == "__main__":
    main()
