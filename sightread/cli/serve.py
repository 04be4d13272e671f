"""`sightread serve`."""

from typing import Annotated

from typer import Option

from sightread.cli.options import (
    Address,
    Assignments,
    ConfigName,
    Device,
    DeviceChoice,
    config_from,
)


def serve(
    host: Annotated[
        str, Option(help="Any but loopback needs SIGHTREAD_TOKEN in the environment.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 8000,
    config: ConfigName = "default",
    assignments: Assignments = None,
    device: DeviceChoice = Device.auto,
    address: Address = None,
) -> None:
    """Serve the spotter over HTTP with Ray Serve."""
    settings = config_from(config, assignments)

    from sightread.pipelines.serve import run_service

    run_service(settings, host, port, device.value, address)
