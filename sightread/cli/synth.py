"""`sightread synth`."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

log = logging.getLogger(__name__)


def synth(
    out: Annotated[str, Argument(help="A new folder for the photos and their labels.")],
    count: Annotated[int, Option(min=1, help="How many to make.")] = 100,
    crops: Annotated[
        bool, Option("--crops", help="Make word crops in place of whole scenes.")
    ] = False,
    width: Annotated[int, Option(min=64, max=4096, help="Of a scene, in pixels.")] = 1024,
    height: Annotated[int, Option(min=64, max=4096)] = 768,
    seed: Annotated[int, Option(help="The same seed and materials give the same photos.")] = 0,
    fonts: Annotated[
        Path | None, Option(help="A folder of fonts. Default: this machine's.")
    ] = None,
    words: Annotated[
        Path | None, Option(help="A text file of words. Default: common words on signs.")
    ] = None,
    backgrounds: Annotated[
        Path | None, Option(help="A folder of photos with no text. Default: generated textures.")
    ] = None,
    scripts: Annotated[
        str,
        Option(help="`all`, or names such as Latin,Arabic, or with shares: Latin=3,Greek=1."),
    ] = "Latin",
) -> None:
    """Make labelled synthetic photos."""
    from sightread.core.progress import progress_bar
    from sightread.storage.files import Folder
    from sightread.synth import writing
    from sightread.synth.materials import Materials, scripts_named

    folder = Folder.at(out)
    writing.check_empty(folder)
    materials = Materials.load(fonts, words, backgrounds, scripts_named(scripts))
    if crops:
        written = writing.write_crops(folder, count, materials, seed)
    else:
        written = writing.write_scenes(folder, count, (width, height), materials, seed)
    with progress_bar("Drawing", count) as advance:
        for _ in written:
            advance(1)
    log.info(
        "%d %s are in %s, in %d fonts.",
        count,
        "crops" if crops else "scenes",
        folder.uri,
        sum(len(one.fonts) for one in materials.writings.values()) or len(materials.fonts),
    )
