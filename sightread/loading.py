"""From settings to a detector and a reader on a device."""

import torch

from sightread.config.schema import CompactReaderSettings, Config
from sightread.detection.detector import Detector
from sightread.detection.network import DetectorNetwork
from sightread.reading.base import Reader
from sightread.reading.compact import CompactReader
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import ReaderSpec
from sightread.weights.files import locate, read_spec
from sightread.weights.tensors import read_tensors


def load_detector(config: Config, device: torch.device) -> Detector:
    spec = config.detector.spec()
    return Detector(DetectorNetwork(spec, locate(config.detector.weights), device).eval(), spec)


def load_reader(config: Config, device: torch.device) -> Reader | None:
    if config.reader is None:
        return None
    if isinstance(config.reader, CompactReaderSettings):
        path = locate(config.reader.weights)
        network = ReaderNetwork(spec := read_spec(path, ReaderSpec))
        network.load_state_dict(read_tensors(path))
        return CompactReader(network.to(device, memory_format=torch.channels_last).eval(), spec)  # type: ignore[call-overload]

    from sightread.reading.vlm import VlmReader  # transformers takes seconds to import

    return VlmReader.load(config.reader, config.detector.spec().granularity, device)
