"""The quickest real spotter, with random weights, for jobs where only the plumbing counts.

usage: python -m tests.support.smallest FOLDER
"""

import json
import sys
from pathlib import Path

from sightread.detection.networks.fusion.settings import FusionSettings
from sightread.detection.networks.heads import load_head
from sightread.models.tensors import weights_file
from tests.support.tiny import tiny_convnext


def smallest_spotter(folder):
    (folder / "convnext").mkdir(parents=True)
    encoder = {"kind": "convnext", "model": str(tiny_convnext(folder / "convnext")), "stages": [1]}
    spec = FusionSettings(encoders={"convnext": encoder}, widths=[16], kernels=2, max_zoom=1)
    head = load_head(spec)
    (folder / "head.safetensors").write_bytes(weights_file(head, spec))
    settings = {"extends": None, "detector": {"weights": "head.safetensors"}, "reader": None}
    (folder / "config.yaml").write_text(json.dumps(settings | {"min_confidence": 0}))
    return folder


if __name__ == "__main__":
    smallest_spotter(Path(sys.argv[1]).resolve())
