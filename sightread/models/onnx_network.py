"""Networks in ONNX files, which run on the CPU without PyTorch."""

from pathlib import Path

import cv2
import onnxruntime

from sightread.core.arrays import Array
from sightread.errors import SightreadError, first_line


def _session(path: Path, threads: int, optimised: bool = True) -> onnxruntime.InferenceSession:
    onnxruntime.disable_telemetry_events()  # in case it was imported before sightread
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    if not optimised:
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    try:
        return onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    except Exception as error:  # ONNX Runtime's errors share no base
        raise SightreadError(
            f"{path} is not an ONNX file that can be run ({first_line(error)})."
        ) from error


def onnx_metadata(path: Path) -> dict[str, str]:
    return dict(_session(path, 1, optimised=False).get_modelmeta().custom_metadata_map)


class OnnxNetwork:
    """One input and one output. Several threads may call it at once."""

    def __init__(self, path: Path) -> None:
        # OpenCV's count follows the cores that the process may use, and an actor's share of them.
        self.session = _session(path, cv2.getNumThreads())
        self.input = self.session.get_inputs()[0].name

    def __call__(self, batch: Array) -> Array:
        result: Array = self.session.run(None, {self.input: batch})[0]
        return result
