"""The model files that a config names: fetched ahead of a job, and identified for resuming it."""

import hashlib
from pathlib import Path
from typing import Any

from sightread.config.schema import CompactReaderSettings, Config, VlmReaderSettings
from sightread.hub import model_folder
from sightread.reading.spec import ReaderSpec
from sightread.weights.files import locate, read_spec


def fetch_models(config: Config) -> list[Path]:
    """Download what is not cached, or say what cannot be had. Returns the pretrained folders."""
    names = [encoder.model for encoder in config.detector.spec().encoders]
    match config.reader:
        case CompactReaderSettings(weights=weights):
            read_spec(locate(weights), ReaderSpec)
        case VlmReaderSettings(model=model, adapter=adapter):
            names += filter(None, (model, adapter))
    return [model_folder(name) for name in names]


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
            if "weights" in values:
                values["weights"] = _digest(locate(values["weights"]))
            if values.get("adapter"):
                values["adapter"] = _digest(
                    min(model_folder(values["adapter"]).glob("*.safetensors"))
                )
            described |= {f"{group}.{key}": value for key, value in values.items()}
    return described
