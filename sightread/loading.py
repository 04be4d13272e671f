"""From settings to a detector and a reader on a device."""

import torch

from sightread.config.models import detector_weights
from sightread.config.schema import CompactReaderSettings, Config
from sightread.detection.detector import Detector
from sightread.detection.heads import load_head
from sightread.encoders.ensemble import Ensemble
from sightread.reading.base import Reader
from sightread.reading.compact import CompactReader
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import ReaderSpec
from sightread.weights.files import locate, read_spec
from sightread.weights.tensors import load_into


def load_detector(config: Config, device: torch.device, with_encoders: bool = True) -> Detector:
    spec = config.detector.spec
    head = load_head(spec, detector_weights(config), device).eval()
    return Detector(Ensemble(spec.encoders, device) if with_encoders else None, head, spec)


def load_compact_reader(settings: CompactReaderSettings, device: torch.device) -> CompactReader:
    path = locate(settings.weights)
    network = ReaderNetwork(spec := read_spec(path, ReaderSpec))
    load_into(network, path)
    network.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return CompactReader(network.eval(), spec, settings.word_prior)


def load_reader(config: Config, device: torch.device) -> Reader | None:
    if config.reader is None:
        return None
    if isinstance(config.reader, CompactReaderSettings) and not config.reader.second_look:
        return load_compact_reader(config.reader, device)

    # transformers takes seconds to import
    from sightread.reading.second_look import SecondLookReader
    from sightread.reading.vlm import VlmReader

    assert config.vlm
    vlm = VlmReader.load(config.vlm, config.detector.granularity, device)
    if isinstance(config.reader, CompactReaderSettings) and config.reader.second_look:
        first = load_compact_reader(config.reader, device)
        return SecondLookReader(first, vlm, config.reader.second_look)
    return vlm
