"""The paper's figures for one photo: encoder responses, kernels, expansion and crops."""

import cv2
import numpy as np
import torch
from PIL import Image, ImageDraw, ImageOps

from sightread.config.schema import VlmReaderSettings
from sightread.core.arrays import Array, Pixels
from sightread.detection.networks.torch_network import TorchNetwork
from sightread.detection.postprocessing import instance_map, kernel_maps
from sightread.detection.scales import network_input
from sightread.geometry.fitting import as_ribbon
from sightread.imaging.drawing import draw, tag_font
from sightread.imaging.loading import Photo, load_photo, resized
from sightread.reading.ctc.hypotheses import strip
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.vlm.canvas import canvas_for
from sightread.records import Instance
from sightread.spotter import Spotter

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


def _crop(spotter: Spotter, photo: Pixels, word: Instance) -> Pixels:
    polygon, settings = np.array(word.polygon), spotter.config.reader
    if isinstance(spotter.reader, CompactReader):
        return strip(photo, as_ribbon(polygon), spotter.reader.spec)
    assert isinstance(settings, VlmReaderSettings)
    return canvas_for(photo, polygon, settings)


def explain(spotter: Spotter, photo: Photo) -> Image.Image:
    pixels = load_photo(photo, spotter.config.limits)
    detector, result = spotter.detector, spotter.spot(pixels)
    view = network_input(pixels, detector.spec)
    maps = detector.network.predict([view])[0]
    kernels = kernel_maps(maps, detector.spec)

    size = (
        PANEL_WIDTH,
        round(np.clip(PANEL_WIDTH * pixels.shape[0] / pixels.shape[1], 32, 2 * PANEL_WIDTH)),
    )
    features = {}
    if isinstance(detector.network, TorchNetwork):
        features = detector.network.encoders.features([view])[0]
    responses = [
        (f"{name}, {level.shape[2]} x {level.shape[1]}", _response(level))
        for name, levels in features.items()
        for level in levels
    ]
    greys = [(f"kernel {k}", _grey(kernel)) for k, kernel in enumerate(kernels, 1)]
    prompted = [
        (name, _grey(match * kernels[-1]))
        for name, match in zip(
            ("prompts", *detector.spec.scripts), maps[len(kernels) :], strict=False
        )
    ]
    stages = [
        (f"expanded to kernel {k}", _coloured(instance_map(maps, detector.spec, k)))
        for k in range(1, len(kernels) + 1)
    ]
    sections = [
        [(title, resized(panel, size)) for title, panel in section]
        for section in (responses, greys, prompted, stages)
    ]
    if spotter.reader:
        words = result.instances[:MOST_CROPS]
        sections.append(
            [
                (
                    f"{word.text or '(unread)'}  {word.confidence or 0:.2f}  {word.script or ''}",
                    _crop(spotter, pixels, word),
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
        ImageDraw.Draw(row).text((column * PANEL_WIDTH + 4, 3), title, "black", tag_font(16))
    return row
