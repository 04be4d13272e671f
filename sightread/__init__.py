"""Finds text of any shape in photos and reads it."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sightread.actors.spot_text import SpotText
    from sightread.errors import SightreadError
    from sightread.records import Instance, Result
    from sightread.spotter import Spotter

# Feature maps are large and short-lived. On Linux, huge pages save most of the time that the
# kernel would spend handing them out. torch reads this once, at its first allocation.
os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
# ONNX Runtime would report to its makers, and keep an identifier in the home folder.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__all__ = ["Instance", "Result", "SightreadError", "SpotText", "Spotter"]

# Imported on first use, so that the command line starts at once.
_HOMES = {
    "Instance": "records",
    "Result": "records",
    "SightreadError": "errors",
    "SpotText": "actors.spot_text",
    "Spotter": "spotter",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'sightread' has no attribute '{name}'")
    return getattr(import_module(f"sightread.{_HOMES[name]}"), name)
