"""The model files that a config names: fetched before a job, and identified for resuming it."""

import hashlib
from collections.abc import Container
from pathlib import Path
from typing import Any

from sightread.config.schema import CompactReaderSettings, Config, VlmReaderSettings
from sightread.errors import UsageError
from sightread.hub import model_folder
from sightread.reading.spec import ReaderSpec
from sightread.weights.files import locate, read_spec


def detector_weights(config: Config) -> Path:
    if config.detector.weights is None:
        raise UsageError(
            "This config's detector has no weights. Run `sightread train detector DATA OUT` "
            "with the same --config, then use --config OUT."
        )
    return locate(config.detector.weights)


def fetch_encoders(config: Config, only: Container[str] | None = None) -> list[Path]:
    specs = (
        spec for name, spec in config.detector.encoders.items() if only is None or name in only
    )
    return [model_folder(spec.model) for spec in specs if spec.model]


def fetch_reader(config: Config) -> list[Path]:
    match config.reader:
        case CompactReaderSettings(weights=weights):
            read_spec(locate(weights), ReaderSpec)
        case VlmReaderSettings(model=model, adapter=adapter):
            return [model_folder(name) for name in (model, adapter) if name]
    return []


def fetch_models(config: Config) -> list[Path]:
    """Download what is not cached, or say what cannot be had. Returns the pretrained folders."""
    detector_weights(config)
    return fetch_encoders(config) + fetch_reader(config)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()[:16]


def identity(config: Config) -> dict[str, Any]:
    """Everything that decides a result, by dotted key. Trained weights count by their content."""
    described = {
        "reader": config.reader and config.reader.kind,
        "min_confidence": config.min_confidence,
    }
    for group in ("detector", "reader", "limits"):
        if settings := getattr(config, group):
            values = settings.model_dump(mode="json", exclude={"kind", "batch_size"})
            if values.get("weights"):
                values["weights"] = _digest(locate(values["weights"]))
            if values.get("adapter"):
                values["adapter"] = _digest(
                    min(model_folder(values["adapter"]).glob("*.safetensors"))
                )
            described |= {f"{group}.{key}": value for key, value in values.items()}
    return described
