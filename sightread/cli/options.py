"""Options that several commands share."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

from typer import Option

if TYPE_CHECKING:
    from sightread.config.schema import Config


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"
    mps = "mps"


ConfigName = Annotated[
    str,
    Option("--config", metavar="NAME_OR_FILE", help="A preset, a YAML file or a trained folder."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="Override one setting. May be repeated."),
]
DeviceChoice = Annotated[Device, Option(help="Where the models run.")]
Address = Annotated[
    str | None, Option(help="An existing Ray cluster. Without it, a private one starts.")
]
Drawings = Annotated[
    str | None,
    Option("--draw", metavar="DIR", help="Also save each photo with its words drawn on it."),
]


def config_from(name: str, assignments: list[str] | None) -> "Config":
    from sightread.config.loading import load_config, parse_overrides

    return load_config(name, parse_overrides(assignments or []))
