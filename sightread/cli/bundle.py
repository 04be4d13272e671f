"""`sightread bundle`."""

import logging
from typing import Annotated

from typer import Argument

from sightread.cli.options import Assignments, ConfigName, config_from

log = logging.getLogger(__name__)


def bundle(
    out: Annotated[str, Argument(help="A new folder, on disk or in a bucket.")],
    config: ConfigName = "default",
    assignments: Assignments = None,
) -> None:
    """Gather every weight of a config in one movable folder, for use without a hub."""
    from rich.filesize import decimal

    from sightread.config.bundles import write_bundle
    from sightread.storage.files import Folder

    folder = Folder.at(out)
    size = write_bundle(config_from(config, assignments), folder)
    log.info("%s holds %s. Give it to --config.", folder.uri, decimal(size))
