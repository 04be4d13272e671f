"""Reading and writing weight files."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file, save
from torch import Tensor, nn

from sightread.errors import SightreadError, UsageError, first_line

FORMAT_VERSION = 1
Spec = TypeVar("Spec", bound=BaseModel)


def locate(name: str) -> Path:
    """A shipped file by its name, or any file by its path."""
    shipped = Path(__file__).parent / f"{name}.safetensors"
    path = shipped if name.replace("-", "").isalnum() and shipped.is_file() else Path(name).expanduser()
    if not path.is_file():
        raise UsageError(f"There is no weights file {name}. Check the path.")
    return path


def read_spec(path: Path, kind: type[Spec]) -> Spec:
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
        if int(metadata["format_version"]) > FORMAT_VERSION:
            raise SightreadError(f"{path} was written by a newer sightread. Upgrade to use it.")
        return kind.model_validate_json(metadata["spec"])
    except SafetensorError as error:
        raise SightreadError(f"{path} is not a safetensors file ({first_line(error)}).") from error
    except (KeyError, ValidationError) as error:
        stage = kind.__name__.removesuffix("Spec").lower()
        raise SightreadError(f"{path} does not hold the weights of a sightread {stage}.") from error


def read_tensors(path: Path) -> dict[str, Tensor]:
    return load_file(path)


def write_weights(path: Path, network: nn.Module, spec: BaseModel) -> None:
    """In half precision. A crash while writing leaves the earlier file whole."""
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    partial = path.with_suffix(".partial")
    partial.write_bytes(save(tensors, {"format_version": str(FORMAT_VERSION), "spec": spec.model_dump_json()}))
    partial.replace(path)
