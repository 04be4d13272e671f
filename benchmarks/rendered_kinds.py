"""The share of rendered pictures that a tool reads exactly: numbers, codes, addresses and signs.

usage: python benchmarks/rendered_kinds.py HELD_OUT_FONTS DSEG7_FONT [--config NAME] [--seed N]
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

from rendered_cases import KINDS, REPORTED_APART, SIGN_LANGUAGES, Cases, drawn
from tools import Tool, add_tool_options

SURE = 0.9


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("fonts", type=Path)
    parser.add_argument("segments", type=Path)
    parser.add_argument("--count", type=int, default=12, help="of each kind")
    parser.add_argument("--seed", type=int, default=0, help="0 is reported; tune on any other")
    parser.add_argument("--errors", action="store_true", help="print each wrong reading")
    add_tool_options(parser)
    given = parser.parse_args()
    tool, cases = Tool(given), Cases(given.fonts, given.segments, given.seed)
    groups = {
        "kinds": {kind: getattr(cases, kind) for kind in KINDS if kind not in REPORTED_APART},
        "apart": {kind: getattr(cases, kind) for kind in REPORTED_APART},
        "signs": {code: partial(cases.sign, code) for code in SIGN_LANGUAGES},
    }
    for group, kinds in groups.items():
        exact, sure = Counter(), Counter()
        for kind, draw in kinds.items():
            for content, expected in drawn(draw, given.count):
                tokens = [token for token in tool(content) if token.text]
                text = " ".join(token.text for token in tokens)
                exact[kind] += text == expected
                sure.update(t.text in expected.split() for t in tokens if t.confidence >= SURE)
                if given.errors and text != expected:
                    print(f"  {expected!r}:", *(f"{t.text}({t.confidence:.2f})" for t in tokens))
        print(", ".join(f"{kind} {exact[kind]}" for kind in kinds), f"of {given.count} each")
        print(
            f"{group}: {exact.total() / given.count / len(kinds):.3f} exact; "
            f"{sure[True]} of {sure.total()} tokens at {SURE} or more are right"
        )


if __name__ == "__main__":
    main()
