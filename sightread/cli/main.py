"""`sightread`: the commands, and how their failures reach the user."""

import io
import logging
import os
import sys

import typer

from sightread.cli.annotate import annotate
from sightread.cli.bundle import bundle
from sightread.cli.evaluate import evaluate
from sightread.cli.explain import explain
from sightread.cli.export import export
from sightread.cli.features import features
from sightread.cli.redact import redact
from sightread.cli.select import select
from sightread.cli.serve import serve
from sightread.cli.spot import spot
from sightread.cli.synth import synth
from sightread.cli.terminal import StandardError
from sightread.cli.train import train
from sightread.core.installs import naming_the_install
from sightread.errors import SightreadError, UsageError, first_line

app = typer.Typer(
    help="Find text of any shape in photos, and read it.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    spot,
    annotate,
    redact,
    select,
    export,
    serve,
    evaluate,
    synth,
    features,
    train,
    explain,
    bundle,
):
    app.command()(command)


def main() -> None:
    log = logging.getLogger("sightread")
    log.addHandler(StandardError())
    log.setLevel(logging.INFO)
    log.propagate = False
    os.environ.setdefault("HF_HUB_VERBOSITY", "error")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with naming_the_install():
            app(prog_name="sightread")
    except (SightreadError, OSError) as error:
        log.error("sightread: %s", first_line(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
