"""Finding a weight file and reading its description, without torch."""

import json
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel
from safetensors import SafetensorError, safe_open

from sightread.errors import SightreadError, UsageError, first_line
from sightread.storage.downloads import is_remote, local_copy

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parents[1] / "weights"
SAFETENSORS, ONNX = KINDS = ".safetensors", ".onnx"
WEIGHT_KEYS = ("weights", "inlets")  # the settings that name a weights file
Spec = TypeVar("Spec", bound=BaseModel)


def locate(name: str) -> Path:
    """A shipped file by its name, or any file by its path or URI."""
    if is_remote(name):
        return local_copy(name)
    shipped = [SHIPPED / (name + kind) for kind in KINDS if name.replace("-", "").isalnum()]
    for path in (*shipped, Path(name).expanduser()):
        if path.is_file():
            return path
    raise UsageError(f"There is no weights file {name}. Check the path.")


def is_onnx(weights: str) -> bool:
    return locate(weights).suffix == ONNX


def own_name(stem: str, weights: str) -> str:
    """The name for a copy of the weights: `stem`, with the suffix of their format."""
    return stem + (ONNX if is_onnx(weights) else SAFETENSORS)


def description(spec: BaseModel) -> dict[str, str]:
    """The metadata of a weights file."""
    stored = spec.model_dump_json(exclude=set(WEIGHT_KEYS))
    return {"format_version": str(FORMAT_VERSION), "spec": stored}


@lru_cache(maxsize=8)
def _onnx_metadata(path: Path, *version: int) -> dict[str, str]:
    from sightread.models.onnx_network import onnx_metadata

    return onnx_metadata(path)


def _metadata(path: Path) -> dict[str, str]:
    if path.suffix == ONNX:
        return _onnx_metadata(path, path.stat().st_mtime_ns, path.stat().st_size)
    try:
        with safe_open(path, "np") as file:
            return file.metadata() or {}
    except SafetensorError as error:
        raise SightreadError(f"{path} is not a safetensors file ({first_line(error)}).") from error


def read_description(path: Path, parse: Callable[[Any], Spec], holds: str) -> Spec:
    """The settings that a weights file stores. `holds` is what it should be, for the message."""
    metadata = _metadata(path)
    try:
        if int(metadata["format_version"]) > FORMAT_VERSION:
            raise SightreadError(f"{path} was written by a newer sightread. Upgrade to use it.")
        return parse(json.loads(metadata["spec"]))
    except (KeyError, ValueError) as error:
        raise SightreadError(f"{path} does not hold the weights of a sightread {holds}.") from error
