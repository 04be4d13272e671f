"""Moving networks to and from weight files."""

from pathlib import Path

from pydantic import BaseModel
from safetensors.torch import load_file, save
from torch import nn

from sightread.errors import UsageError
from sightread.weights.files import description


def load_into(network: nn.Module, path: Path) -> None:
    try:
        network.load_state_dict(load_file(path))
    except RuntimeError as error:
        raise UsageError(
            f"{path} was trained with other encoders, widths or kernels than these settings give. "
            "Use its own, or train anew with detector.weights=null."
        ) from error


def weights_file(network: nn.Module, spec: BaseModel) -> bytes:
    """In half precision, with the description that `read_spec` gives back."""
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    return save(tensors, description(spec))
