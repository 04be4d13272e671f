"""Where models run."""

from functools import partial
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn import functional

from sightread.core.settings import Precision
from sightread.errors import UsageError, first_line

FEWEST_ROWS = 128  # below it, rearranging the weights costs more than it gains
CPU = torch.device("cpu")
Network = TypeVar("Network", bound=torch.nn.Module)


def choose_device(name: str) -> torch.device:
    """The named device, or an error that says why it cannot be used. `auto` takes the best."""
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, here in present.items() if here)
    if not present.get(kind := name.partition(":")[0]):
        here = ", ".join(kind for kind in present if present[kind])
        cause = f" ({_cuda_failure()})" if kind == "cuda" else ""
        raise UsageError(f"This machine has no device '{name}'{cause}. Use auto or one of: {here}.")
    return torch.device(name)


def _cuda_failure() -> str:
    """Why CUDA is not available: a PyTorch built without it, no driver, or one that is too old."""
    try:
        torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        return first_line(error).partition(". ")[0]
    return "PyTorch sees no GPU"


def placed(network: Network, device: torch.device) -> Network:
    """Move a network to a device, with channels last, which convolutions prefer."""
    return network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]


def _product(layer: torch.nn.Linear, rows: Tensor) -> Tensor:
    if rows.numel() < FEWEST_ROWS * layer.in_features or rows.dtype != torch.float32:
        return functional.linear(rows, layer.weight, layer.bias)
    cells = rows.reshape(1, -1, 1, layer.in_features).permute(0, 3, 1, 2)
    product = functional.conv2d(cells, layer.weight[..., None, None], layer.bias)
    return product.permute(0, 2, 3, 1).reshape(*rows.shape[:-1], -1)


def with_quick_products(network: Network) -> Network:
    """Run linear layers as 1 × 1 convolutions: oneDNN uses AMD's AVX-512, and MKL does not."""
    if torch.backends.cpu.get_cpu_capability() == "AVX512":
        for layer in network.modules():
            if type(layer) is torch.nn.Linear and layer.weight.is_cpu:
                layer.forward = partial(_product, layer)  # type: ignore[method-assign]
    return network


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16. Emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def _half(device: torch.device, precision: Precision) -> torch.dtype | None:
    """The 16-bit type for inference, if any. On a GPU, float16 rounds as finely as TF32 does."""
    if precision == "auto" and device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if precision == "auto" and has_bfloat16(device) else None


def inference_precision(device: torch.device, precision: Precision) -> torch.autocast:
    half = _half(device, precision)
    return torch.autocast("cuda" if device.type == "cuda" else "cpu", half, half is not None)


def halved(network: Network, device: torch.device, precision: Precision) -> Network:
    """Cast weights to `inference_precision`, since float32 ones would make their maps float32."""
    if half := _half(device, precision):
        for layer in network.modules():
            if not isinstance(layer, torch.nn.BatchNorm2d):
                for weight in layer.parameters(recurse=False):
                    weight.data = weight.data.to(half)
    return network
