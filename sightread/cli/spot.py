"""`sightread spot`."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from sightread.cli.options import (
    Assignments,
    ConfigName,
    Device,
    DeviceChoice,
    Drawings,
    config_from,
)
from sightread.cli.terminal import printable

if TYPE_CHECKING:
    from sightread.imaging.loading import Photo
    from sightread.records import Result

log = logging.getLogger(__name__)


def spot(
    photos: Annotated[
        list[str], Argument(metavar="PHOTO_OR_DIR...", help="Photos, and folders to search.")
    ],
    as_json: Annotated[bool, Option("--json", help="Print one record a line.")] = False,
    draw: Drawings = None,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
) -> None:
    """Read the text in photos, in this process."""
    from sightread.core.progress import progress_bar
    from sightread.imaging.drawing import save_drawing
    from sightread.storage.files import Folder

    settings, named = config_from(config, assignments), _named(photos)
    drawings = Folder.at(draw) if draw else None

    from sightread.spotter import Spotter

    spotter, unreadable = Spotter.load(settings, device=device), 0
    with progress_bar("Spotting", len(named), shown=not sys.stdout.isatty()) as advance:
        for result in spotter.spot_named(named.items()):
            if result.error:
                unreadable += 1
                log.error("%s: %s", result.image, result.error)
            if as_json:
                sys.stdout.buffer.write(result.model_dump_json().encode() + b"\n")
            elif not result.error:
                print(_plain(result, read=settings.reader is not None))
            sys.stdout.flush()
            if drawings:
                save_drawing(named[result.image], result, drawings, settings.limits)
            advance(1)
    raise Exit(1 if unreadable else 0)


def _named(locations: list[str]) -> dict[str, "Photo"]:
    """A lone folder's photos are named as `annotate` names them; otherwise the folder is kept."""
    from sightread.storage.files import Folder
    from sightread.storage.listing import legible_name
    from sightread.storage.photo_folders import photos_in

    named: dict[str, Photo] = {}
    for location in locations:
        if Path(location).exists() and not Path(location).is_dir():
            named[legible_name(location)] = Path(location)
            continue
        folder = Folder.open(location)
        prefix = (
            ""
            if len(locations) == 1
            else f"{location.rstrip('/') if folder.is_local else folder.uri}/"
        )
        named |= {prefix + name: folder / name for name in photos_in(folder)}
    return named


def _plain(result: "Result", read: bool) -> str:
    lines = result.text.splitlines() or [
        "(no text)" if read else f"({len(result.instances)} regions)"
    ]
    return "\n  ".join(map(printable, [result.image, *lines]))
