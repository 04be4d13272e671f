"""From settings to a detector and a reader on a device.

PyTorch and transformers take seconds to import, so only the models that need them do.
"""

from sightread.config.models import detector_weights, is_onnx
from sightread.config.schema import CompactReaderSettings, Config
from sightread.detection.detector import Detector
from sightread.models.weight_files import locate, read_spec
from sightread.reading.base import Reader
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.spec import ReaderSpec


def load_detector(config: Config, device: str, with_encoders: bool = True) -> Detector:
    spec = config.detector.spec
    if spec.network == "student":
        from sightread.detection.networks.student.onnx_student import OnnxStudent

        return Detector(OnnxStudent(detector_weights(config)), spec)

    from sightread.detection.networks.torch_network import TorchNetwork

    return Detector(TorchNetwork(config, device, with_encoders), spec)


def load_compact_reader(settings: CompactReaderSettings, device: str) -> CompactReader:
    spec = read_spec(path := locate(settings.weights), ReaderSpec)
    if is_onnx(settings.weights):
        from sightread.models.onnx_network import OnnxNetwork

        return CompactReader(OnnxNetwork(path), spec, settings)

    from sightread.models.devices import choose_device, placed
    from sightread.reading.ctc.network import load_network

    network = placed(load_network(path), place := choose_device(device))
    return CompactReader(network.predict, spec, settings, place.type != "cpu")


def load_reader(config: Config, device: str) -> Reader | None:
    if config.reader is None:
        return None
    if isinstance(config.reader, CompactReaderSettings) and not config.reader.second_look:
        return load_compact_reader(config.reader, device)

    from sightread.models.devices import choose_device
    from sightread.reading.second_look import SecondLookReader
    from sightread.reading.vlm.reader import VlmReader

    assert config.vlm
    vlm = VlmReader.load(
        config.vlm, config.detector.granularity, choose_device(device), config.compile
    )
    if isinstance(config.reader, CompactReaderSettings) and config.reader.second_look:
        first = load_compact_reader(config.reader, device)
        return SecondLookReader(first, vlm, config.reader.second_look)
    return vlm
