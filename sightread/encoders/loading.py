"""From an encoder's description to the frozen network."""

from collections.abc import Callable
from pathlib import Path

import torch
from safetensors import SafetensorError

from sightread.detection.settings import EncoderSpec
from sightread.encoders.base import Encoder
from sightread.errors import SightreadError, first_line
from sightread.models.devices import CPU, placed
from sightread.models.hub import model_folder


def _class_of(spec: EncoderSpec) -> Callable[[EncoderSpec, Path], Encoder]:
    """Each library takes seconds to import, so only the wanted one is."""
    match spec.kind:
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


def _built(spec: EncoderSpec, with_weights: bool) -> Encoder:
    kind, folder = _class_of(spec), model_folder(spec.model) if spec.model else Path()
    try:
        with torch.device("cpu" if with_weights else "meta"):
            encoder = kind(spec, folder)
        if with_weights:
            encoder.load(folder)
    except (FileNotFoundError, KeyError, TypeError, SafetensorError) as error:
        raise SightreadError(
            f"{spec.model} is no encoder of kind {spec.kind}: {first_line(error)}"
        ) from error
    return encoder.eval().requires_grad_(False)


def load_encoder(spec: EncoderSpec, device: torch.device = CPU) -> Encoder:
    encoder = _built(spec, with_weights=True)
    return placed(encoder, device) if encoder.convolutional else encoder.to(device)


def outline_encoder(spec: EncoderSpec) -> Encoder:
    """On the meta device: its shapes, at no cost in memory."""
    return _built(spec, with_weights=False).to("meta")
