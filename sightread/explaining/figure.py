"""The paper's figures for one photo: encoder responses, kernels, expansion and crops."""

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps

from sightread.core.arrays import Array, Pixels
from sightread.detection.postprocessing import instance_map, kernel_maps
from sightread.detection.scales import overview_of
from sightread.imaging.drawing import draw
from sightread.imaging.fonts import font_for
from sightread.imaging.loading import Photo, load_photo, resized
from sightread.spotter import Spotter
from sightread.text.writing_systems import script_of

COLUMNS, PANEL_WIDTH, CAPTION = 6, 320, 24
MOST_CROPS = 18
Panel = tuple[str, Pixels]


def _response(features: Array) -> Pixels:
    """How far each cell's features lie from the photo's typical ones."""
    cells = torch.nn.functional.normalize(torch.from_numpy(features).float(), dim=0)
    distance = (cells - cells.flatten(1).median(1).values[:, None, None]).norm(dim=0).numpy()
    low, high = np.percentile(distance, (2, 99))
    shades = (255 * ((distance - low) / max(high - low, 1e-6)).clip(0, 1)).astype(np.uint8)
    return cv2.applyColorMap(shades, cv2.COLORMAP_INFERNO)[..., ::-1]


def _grey(probabilities: Array) -> Pixels:
    return np.dstack([(probabilities * 255).astype(np.uint8)] * 3)


def _coloured(instances: Array) -> Pixels:
    colours = np.random.default_rng(0).integers(70, 256, (int(instances.max()) + 1, 3), np.uint8)
    colours[0] = 0
    return np.asarray(colours[instances])


def explain(spotter: Spotter, photo: Photo) -> Image.Image:
    pixels = load_photo(photo, spotter.config.limits)
    detector, result = spotter.detect.detector, spotter.spot(pixels)
    overview = overview_of(pixels, detector.settings)
    maps = detector.network.predict([overview])[0]
    kernels = kernel_maps(maps, detector.settings)

    size = (
        PANEL_WIDTH,
        round(np.clip(PANEL_WIDTH * pixels.shape[0] / pixels.shape[1], 32, 2 * PANEL_WIDTH)),
    )
    responses = [
        (f"{name}, {level.shape[2]} x {level.shape[1]}", _response(level))
        for name, levels in detector.network.features(overview).items()
        for level in levels
    ]
    greys = [(f"kernel {k}", _grey(kernel)) for k, kernel in enumerate(kernels, 1)]
    prompted = [
        (name, _grey(match * kernels[-1]))
        for name, match in zip(
            ("prompts", *detector.settings.scripts), maps[len(kernels) :], strict=False
        )
    ]
    stages = [
        (f"expanded to kernel {k}", _coloured(instance_map(maps, detector.settings, k)))
        for k in range(1, len(kernels) + 1)
    ]
    sections = [
        [(title, resized(panel, size)) for title, panel in section]
        for section in (responses, greys, prompted, stages)
    ]
    if reader := spotter.read.reader:
        words = result.instances[:MOST_CROPS]
        sections.append(
            [
                (
                    f"{word.text or '(unread)'}  {word.confidence or 0:.2f}  {word.script or ''}",
                    reader.crop(pixels, np.array(word.polygon)),
                )
                for word in words
            ]
        )

    rows = [
        ImageOps.contain(draw(pixels, result, spotter.config.limits), (COLUMNS * PANEL_WIDTH, 900))
    ]
    rows += [
        _row(section[at : at + COLUMNS])
        for section in sections
        for at in range(0, len(section), COLUMNS)
    ]
    sheet, top = (
        Image.new("RGB", (COLUMNS * PANEL_WIDTH, sum(row.height for row in rows)), "white"),
        0,
    )
    for row in rows:
        sheet.paste(row, ((sheet.width - row.width) // 2, top))
        top += row.height
    return sheet


def _row(panels: list[Panel]) -> Image.Image:
    pictures = [
        ImageOps.contain(Image.fromarray(panel), (PANEL_WIDTH - 4, max(len(panel), 64)))
        for _, panel in panels
    ]
    row = Image.new(
        "RGB",
        (COLUMNS * PANEL_WIDTH, CAPTION + 4 + max(picture.height for picture in pictures)),
        "white",
    )
    for column, ((title, _), picture) in enumerate(zip(panels, pictures, strict=True)):
        row.paste(picture, (column * PANEL_WIDTH + 2, CAPTION))
        font = font_for(title, script_of(title.split()[0]), 16)
        ImageDraw.Draw(row).text((column * PANEL_WIDTH + 4, 3), title, "black", font)
    return row
