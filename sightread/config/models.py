"""The model files that a config names: fetched before a job, and identified for resuming it."""

import hashlib
from collections.abc import Container
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from sightread.config.schema import Config
from sightread.detection.networks import ARCHITECTURES
from sightread.errors import UsageError
from sightread.imaging.limits import Limits
from sightread.models.hub import adapter_folder, model_folder, model_name
from sightread.models.weight_files import WEIGHT_KEYS, locate
from sightread.reading.ctc.settings import CompactReaderSettings, SecondLookSettings
from sightread.reading.vlm.settings import VlmReaderSettings

GROUPS: dict[str, tuple[type[BaseModel], ...]] = {  # of the keys in an identity
    "": (Config,),
    "detector": ARCHITECTURES,
    "reader": (CompactReaderSettings, VlmReaderSettings),
    "reader.second_look": (SecondLookSettings,),
    "limits": (Limits,),
}


def device_for(config: Config, device: str) -> str:
    """The device to load on. ONNX models run on the CPU, and must claim no GPU."""
    if config.needs_torch:
        return device
    if device not in ("auto", "cpu"):
        raise UsageError(f"This config runs on CPUs alone. For {device}, use --config default.")
    return "cpu"


def fetch_encoders(config: Config, only: Container[str] | None = None) -> list[Path]:
    specs = (
        spec for name, spec in config.detector.encoders.items() if only is None or name in only
    )
    return [model_folder(spec.model) for spec in specs if spec.model]


def fetch_reader(config: Config) -> list[Path]:
    readers = filter(None, (config.reader, *config.script_readers.values()))
    return list(dict.fromkeys(folder for reader in readers for folder in reader.fetch()))


def fetch_models(config: Config) -> list[Path]:
    """Download what is not cached, or say what cannot be had. Returns the pretrained folders."""
    config.detector.weight_files()
    return fetch_encoders(config) + fetch_reader(config)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()[:16]


def identity(config: Config) -> dict[str, Any]:
    """Everything that decides a result, by dotted key. Trained weights count by their content."""
    described: dict[str, Any] = {
        "reader": config.reader and config.reader.kind,
        "min_confidence": config.min_confidence,
        "min_unread_score": config.min_unread_score,
        "precision": config.precision,
    }
    groups: dict[str, Any] = {key: getattr(config, key) for key in ("detector", "reader", "limits")}
    for script, reader in config.script_readers.items():
        described[f"script_readers.{script}"] = reader.kind
        groups[f"script_readers.{script}"] = reader
    for group, settings in list(groups.items()):
        groups[f"{group}.second_look"] = getattr(settings, "second_look", None)
    for group, settings in groups.items():
        if settings:
            values = settings.model_dump(mode="json", exclude={"kind", "batch_size", "second_look"})
            for key in filter(values.get, WEIGHT_KEYS):
                values[key] = _digest(locate(values[key]))
            if values.get("adapter"):
                values["adapter"] = _digest(
                    min(adapter_folder(values["adapter"]).glob("*.safetensors"))
                )
            for holder in (values, *values.get("encoders", {}).values()):
                if holder.get("model"):
                    holder["model"] = model_name(holder["model"])
            described |= {f"{group}.{key}": value for key, value in values.items()}
    return described


def is_default(key: str, value: object) -> bool:
    """Whether a key of an `identity` has the value that an identity without that key means.

    A key that is no part of an identity, such as a schedule's, always counts as having it.
    """
    group, _, name = key.rpartition(".")
    if value is None or group not in GROUPS or not (group or name in Config.model_fields):
        return value is None or not key.startswith("script_readers.")
    fields = (settings.model_fields.get(name) for settings in GROUPS[group])
    return any(
        value == to_jsonable_python(field.get_default(call_default_factory=True))
        for field in fields
        if field and not field.is_required()
    )
