"""From an encoder's description to the frozen network."""

from sightread.detection.spec import EncoderSpec
from sightread.encoders.base import Encoder
from sightread.encoders.convnext import ConvNext
from sightread.hub import model_folder


def load_encoder(spec: EncoderSpec) -> Encoder:
    return ConvNext(model_folder(spec.model), spec.stages).eval().requires_grad_(False)
