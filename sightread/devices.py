"""Where models run."""

import torch

from sightread.errors import UsageError


def choose_device(name: str) -> torch.device:
    present = {
        "cuda": torch.cuda.is_available(),
        "mps": torch.backends.mps.is_available(),
        "cpu": True,
    }
    if name == "auto":
        name = next(kind for kind, here in present.items() if here)
    if not present.get(name.partition(":")[0]):
        here = ", ".join(kind for kind in present if present[kind])
        raise UsageError(f"This machine has no device '{name}'. Use auto or one of: {here}.")
    return torch.device(name)


def has_bfloat16(device: torch.device) -> bool:
    """In hardware: emulated, it is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def mixed_precision(device: torch.device, precision: str) -> torch.autocast:
    """For the setting `training.precision`."""
    return torch.autocast(device.type, torch.bfloat16, precision == "auto" and has_bfloat16(device))
