"""Moving networks to and from weight files."""

from pathlib import Path

from pydantic import BaseModel
from safetensors.torch import load_file, save
from torch import Tensor, nn

from sightread.weights.files import FORMAT_VERSION


def read_tensors(path: Path) -> dict[str, Tensor]:
    return load_file(path)


def write_weights(path: Path, network: nn.Module, spec: BaseModel) -> None:
    """In half precision. A crash while writing leaves the earlier file whole."""
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    partial = path.with_suffix(".partial")
    partial.write_bytes(
        save(tensors, {"format_version": str(FORMAT_VERSION), "spec": spec.model_dump_json()})
    )
    partial.replace(path)
