"""Moving networks to and from weight files."""

from collections.abc import Container
from pathlib import Path

from pydantic import BaseModel
from safetensors.torch import load_file, save
from torch import nn

from sightread.errors import UsageError
from sightread.models.weight_files import description


def load_into(network: nn.Module, *paths: Path) -> None:
    """Load weights. A later file adds to the first, and repeats a tensor to show that it fits."""
    state = load_file(paths[0])
    for path in paths[1:]:
        more = load_file(path)
        if not all(more[name].equal(state[name]) for name in more.keys() & state.keys()):
            raise UsageError(
                f"{path} was trained for other weights than {paths[0]}. "
                "Extend the default config, or set detector.inlets and its encoder to null."
            )
        state |= more
    try:
        network.load_state_dict(state)
    except RuntimeError as error:
        raise UsageError(
            f"{paths[0]} was trained with other encoders, widths or kernels than these settings. "
            "Use its own, or train anew with detector.weights=null."
        ) from error


def weights_file(network: nn.Module, spec: BaseModel, only: Container[str] | None = None) -> bytes:
    """A safetensors file in half precision, with `spec` in its metadata."""
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
        if only is None or name in only
    }
    return save(tensors, description(spec))
