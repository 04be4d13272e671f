"""What becomes of the Devanagari words in the IndicPhotoOCR sample's real street photos.

usage: python benchmarks/other_scripts.py INDICPHOTOOCR [--config NAME]
"""

import argparse
import json
from collections import Counter
from pathlib import Path

import shapely
from tools import Tool, add_tool_options

from sightread.text.writing_systems import script_of


def shape(points) -> shapely.Geometry:
    return shapely.make_valid(shapely.Polygon(points))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    add_tool_options(parser)
    given = parser.parse_args()
    tool, counts = Tool(given), Counter()
    labels = json.loads((given.data / "Annotations/annotated_files.json").read_text("utf-8"))
    for path in sorted((given.data / "Original_photos").iterdir()):
        tokens = tool(path.read_bytes())
        shapes = [shape(token.polygon) for token in tokens]
        for word in labels.get(path.name, {}).get("annotations", {}).values():
            if len(word["coordinates"]) < 3 or script_of(word["text"]) != "Hindi":
                continue
            counts["words"] += 1
            shared = [one & (true := shape(word["coordinates"])) for one in shapes]
            if shared and shapely.union_all(shared).area > true.area / 2:
                token = tokens[shapely.area(shared).argmax()]
                counts["covered"] += 1
                counts["named"] += token.script == "Hindi"
                counts["latin"] += bool(token.text) and script_of(token.text) == "Latin"
    print(
        f"{counts['words']} words in {tool.photos} photos: {counts['covered']} are covered by half "
        f"or more, {counts['named']} with their script and {counts['latin']} with Latin text. "
        f"{tool.cost}"
    )


if __name__ == "__main__":
    main()
