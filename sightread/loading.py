"""From settings to a detector and a reader on a device.

PyTorch and transformers take seconds to import, so only the models that need them do.
"""

from sightread.config.models import detector_weights, is_onnx
from sightread.config.schema import CompactReaderSettings, Config
from sightread.detection.detector import Detector
from sightread.reading.base import Reader
from sightread.reading.compact import CompactReader
from sightread.reading.spec import ReaderSpec
from sightread.weights.files import locate, read_spec


def load_detector(config: Config, device: str, with_encoders: bool = True) -> Detector:
    spec = config.detector.spec
    if spec.network == "student":
        from sightread.detection.distilled import DistilledNetwork

        return Detector(DistilledNetwork(detector_weights(config)), spec)

    from sightread.detection.encoded import EncodedNetwork

    return Detector(EncodedNetwork(config, device, with_encoders), spec)


def load_compact_reader(settings: CompactReaderSettings, device: str) -> CompactReader:
    spec = read_spec(path := locate(settings.weights), ReaderSpec)
    if is_onnx(settings.weights):
        from sightread.runtime import OnnxNetwork

        return CompactReader(OnnxNetwork(path), spec, settings)

    from sightread.devices import choose_device, placed
    from sightread.reading.network import load_network

    network = placed(load_network(path), place := choose_device(device))
    return CompactReader(network.predict, spec, settings, place.type != "cpu")


def load_reader(config: Config, device: str) -> Reader | None:
    if config.reader is None:
        return None
    if isinstance(config.reader, CompactReaderSettings) and not config.reader.second_look:
        return load_compact_reader(config.reader, device)

    from sightread.devices import choose_device
    from sightread.reading.second_look import SecondLookReader
    from sightread.reading.vlm import VlmReader

    assert config.vlm
    vlm = VlmReader.load(
        config.vlm, config.detector.granularity, choose_device(device), config.compile
    )
    if isinstance(config.reader, CompactReaderSettings) and config.reader.second_look:
        first = load_compact_reader(config.reader, device)
        return SecondLookReader(first, vlm, config.reader.second_look)
    return vlm
