"""Networks in ONNX files, which run on the CPU without PyTorch."""

from pathlib import Path

import cv2
import onnxruntime

from sightread.core.arrays import Array
from sightread.errors import SightreadError, first_line


class OnnxNetwork:
    """One input and one output. Several threads may call it at once."""

    def __init__(self, path: Path) -> None:
        onnxruntime.disable_telemetry_events()  # in case it was imported before sightread
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # OpenCV's count follows the cores that the process may use, and an actor's share of them.
        options.intra_op_num_threads = cv2.getNumThreads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no base
            raise SightreadError(f"{path} cannot be run: {first_line(error)}") from error
        self.input = self.session.get_inputs()[0].name

    def __call__(self, batch: Array) -> Array:
        result: Array = self.session.run(None, {self.input: batch})[0]
        return result
