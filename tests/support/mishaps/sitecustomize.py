"""Loaded by each process of a test job: some photos crash it, and the test sets the pace."""

import os
import time
from pathlib import Path

from PIL import Image

CONTROLS = Path(os.environ["MISHAPS"])
really_open = Image.open


def open_with_mishaps(file, *arguments, **options):
    image = really_open(file, *arguments, **options)
    (CONTROLS / f"raylet-{os.getppid()}").touch()
    (CONTROLS / f"width-{image.width}").touch()
    if (CONTROLS / "slow").exists():
        time.sleep(0.25)
    if image.width == 666:
        os._exit(139)
    return image


Image.open = open_with_mishaps
