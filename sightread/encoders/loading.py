"""From an encoder's description to the frozen network."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError

from sightread.encoders.base import Encoder
from sightread.encoders.settings import EncoderSettings
from sightread.errors import SightreadError, first_line
from sightread.models.devices import CPU, placed
from sightread.models.hub import model_folder


def _class_of(settings: EncoderSettings) -> Callable[[EncoderSettings, Path], Encoder]:
    """The class for a kind of encoder. Each library takes seconds to import, so only one is."""
    match settings.kind:
        case "convnext":
            from sightread.encoders.convnext import ConvNext

            return ConvNext
        case "open_clip":
            from sightread.encoders.clip import OpenClip

            return OpenClip
        case "dinov2":
            from sightread.encoders.dinov2 import Dinov2

            return Dinov2
        case "sam":
            from sightread.encoders.sam import Sam

            return Sam
        case "handcrafted":
            from sightread.encoders.handcrafted import Handcrafted

            return Handcrafted


def _built(settings: EncoderSettings, with_weights: bool) -> Encoder:
    kind, folder = _class_of(settings), model_folder(settings.model) if settings.model else Path()
    try:
        with torch.device("cpu" if with_weights else "meta"):
            encoder = kind(settings, folder)
        if with_weights:
            encoder.load(folder)
    except (FileNotFoundError, KeyError, TypeError, SafetensorError) as error:
        raise SightreadError(
            f"{settings.model} is no encoder of kind {settings.kind}: {first_line(error)}"
        ) from error
    return encoder.eval().requires_grad_(False)


def load_encoder(settings: EncoderSettings, device: torch.device = CPU) -> Encoder:
    encoder = _built(settings, with_weights=True)
    return placed(encoder, device) if encoder.convolutional else encoder.to(device)


def outline_encoder(settings: EncoderSettings) -> Encoder:
    """Build an encoder on the meta device, which gives its shapes at no cost in memory."""
    return _built(settings, with_weights=False).to("meta")
