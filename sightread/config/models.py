"""The model files that a config names: fetched before a job, and identified for resuming it."""

import hashlib
from collections.abc import Container
from pathlib import Path
from typing import Any

from sightread.config.schema import CompactReaderSettings, Config
from sightread.errors import UsageError
from sightread.models.hub import model_folder, model_name
from sightread.models.weight_files import ONNX, SHIPPED, locate, read_spec
from sightread.reading.ctc.spec import ReaderSpec

WEIGHT_KEYS = ("weights", "inlets")  # the settings that name a weights file


def head_files(config: Config) -> list[Path]:
    inlets = config.detector.inlets
    return [detector_weights(config), *([locate(inlets)] if inlets else [])]


def detector_weights(config: Config) -> Path:
    if config.detector.weights is None:
        raise UsageError(
            "This config's detector has no weights. Run `sightread train detector DATA OUT` "
            "with the same --config, then use --config OUT."
        )
    if is_onnx(config.detector.weights) != (config.detector.network == "student"):
        raise UsageError(
            f"{config.detector.weights} holds no {config.detector.network} network. "
            "Leave detector.network to the weights."
        )
    return locate(config.detector.weights)


def is_onnx(weights: str) -> bool:
    return locate(weights).suffix == ONNX


def needs_torch(config: Config) -> bool:
    reader = config.reader
    plain = isinstance(reader, CompactReaderSettings) and not config.vlm and is_onnx(reader.weights)
    return not (config.detector.network == "student" and (reader is None or plain))


def device_for(config: Config, device: str) -> str:
    """ONNX models run on the CPU, and must claim no GPU."""
    if needs_torch(config):
        return device
    if device not in ("auto", "cpu"):
        raise UsageError(f"This config runs on CPUs alone. For {device}, use --config default.")
    return "cpu"


def adapter_folder(name: str) -> Path:
    """A shipped adapter by its name, or any other as `model_folder` finds it."""
    shipped = name.replace("-", "").isalnum() and (SHIPPED / name).is_dir()
    return SHIPPED / name if shipped else model_folder(name)


def fetch_encoders(config: Config, only: Container[str] | None = None) -> list[Path]:
    specs = (
        spec for name, spec in config.detector.encoders.items() if only is None or name in only
    )
    return [model_folder(spec.model) for spec in specs if spec.model]


def fetch_reader(config: Config) -> list[Path]:
    if isinstance(config.reader, CompactReaderSettings):
        read_spec(locate(config.reader.weights), ReaderSpec)
    if not (vlm := config.vlm):
        return []
    return [model_folder(vlm.model), *([adapter_folder(vlm.adapter)] if vlm.adapter else [])]


def fetch_models(config: Config) -> list[Path]:
    """Download what is not cached, or say what cannot be had. Returns the pretrained folders."""
    head_files(config)
    return fetch_encoders(config) + fetch_reader(config)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()[:16]


def identity(config: Config) -> dict[str, Any]:
    """Everything that decides a result, by dotted key. Trained weights count by their content."""
    described = {
        "reader": config.reader and config.reader.kind,
        "min_confidence": config.min_confidence,
        "precision": config.precision,
    }
    groups = {"detector": config.detector, "reader": config.reader, "limits": config.limits}
    groups["reader.second_look"] = getattr(config.reader, "second_look", None)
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
