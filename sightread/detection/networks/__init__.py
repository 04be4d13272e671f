"""Detector architectures, a folder each. To add one, name its settings class in `Architecture`."""

from pathlib import Path
from typing import Annotated, get_args

from pydantic import BeforeValidator, Field, TypeAdapter

from sightread.detection.networks.fusion.settings import FusionSettings
from sightread.detection.networks.pyramid.settings import PyramidSettings
from sightread.detection.networks.savil.settings import SavilSettings
from sightread.detection.networks.student.settings import StudentSettings
from sightread.detection.settings import DetectorSettings
from sightread.models.weight_files import read_description

Architecture = FusionSettings | PyramidSettings | SavilSettings | StudentSettings
ARCHITECTURES: tuple[type[DetectorSettings], ...] = get_args(Architecture)


def _fusion_if_unsaid(values: object) -> object:
    return {"network": "fusion", **values} if isinstance(values, dict) else values


AnyDetector = Annotated[
    Architecture, Field(discriminator="network"), BeforeValidator(_fusion_if_unsaid)
]
_ADAPTER = TypeAdapter[DetectorSettings](AnyDetector)


def stored_settings(weights: Path) -> DetectorSettings:
    return read_description(weights, _ADAPTER.validate_python, "detector")
