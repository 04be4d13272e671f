"""`sightread explain`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from sightread.cli.options import Assignments, ConfigName, Device, DeviceChoice, config_from
from sightread.errors import PhotoError, UsageError


def explain(
    photo: Annotated[Path, Argument(help="The photo to look into.")],
    out: Annotated[Path, Argument(metavar="OUT.png", help="The picture to write.")],
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
) -> None:
    """Draw what each stage makes of one photo."""
    from sightread.imaging.loading import load_photo

    settings = config_from(config, assignments)
    if not photo.exists():
        raise UsageError(f"{photo} does not exist. Check the path.")
    if out.exists() or out.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise UsageError(f"Cannot write {out}. Name a new .png, .jpg or .webp file.")
    try:
        pixels = load_photo(photo, settings.limits)
    except PhotoError as error:
        raise PhotoError(f"{photo}: {error}.") from error

    from sightread.explaining import figure
    from sightread.spotter import Spotter

    sheet = figure.explain(Spotter.load(settings, device=device), pixels)
    out.parent.mkdir(parents=True, exist_ok=True)
    sheet.save(out)
