"""From PyTorch networks to ONNX files with 8-bit weights, and back.

Every scale is fixed beforehand, so that a result cannot depend on its batch.
"""

import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from onnxruntime import quantization
from pydantic import BaseModel
from torch import Tensor, nn

from sightread.core.arrays import Pixels
from sightread.detection.settings import SIZE_STEP, DetectorSettings
from sightread.models.weight_files import description
from sightread.reading.ctc.network import load_network
from sightread.reading.ctc.spec import ReaderSpec
from sightread.reading.ctc.strips import strip
from sightread.training.strips import Word

MOST_WORDS = 200
Dim = torch.export.Dim


class _OnPixels(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network


class _Reading(_OnPixels):
    def forward(self, pixels: Tensor) -> Tensor:
        predicted: Tensor = self.network(pixels.permute(0, 3, 1, 2) / 255)
        return predicted


class _Detecting(_OnPixels):
    def forward(self, pixels: Tensor) -> Tensor:
        logits: Tensor = self.network([pixels.permute(0, 3, 1, 2) / 255])
        return logits.sigmoid()


class _Samples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, pictures: Iterable[Pixels]) -> None:
        self.feeds = ({"pixels": picture[None]} for picture in pictures)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(self.feeds, None)


def _exported(module: nn.Module, picture: Pixels, free: dict[int, object]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    example = torch.from_numpy(np.stack([picture] * 2))
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.eval(), (example,), dynamic_shapes=(free,), verbose=False, input_names=["pixels"]
        )
    assert program
    model: onnx.ModelProto = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info):
        del part.metadata_props[:]  # stack traces, with this machine's paths
    return model


def _quantised(
    model: onnx.ModelProto, pictures: Sequence[Pixels], nodes: Iterable[str], spec: BaseModel
) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        onnx.save(model, plain := Path(folder, "plain.onnx"))
        logging.disable(logging.WARNING)  # it advises through the root logger
        try:
            quantization.quantize_static(
                plain,
                small := Path(folder, "small.onnx"),
                _Samples(pictures),
                nodes_to_quantize=list(nodes),
                per_channel=True,
                reduce_range=True,  # or sums overflow on processors without VNNI
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"CalibMovingAverage": True},
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(small)
    onnx.helper.set_model_props(model, description(spec))
    return bytes(model.SerializeToString())


def student_file(student: nn.Module, spec: DetectorSettings, photos: Sequence[Pixels]) -> bytes:
    """It maps B × H × W × 3 pixels to B × kernels × H/2 × W/2 probabilities."""
    free = {0: Dim.DYNAMIC, 1: SIZE_STEP * Dim("rows"), 2: SIZE_STEP * Dim("columns")}
    model = _exported(_Detecting(student), photos[0], free)
    kinds = ("Conv", "Add", "Relu", "MaxPool", "Resize")
    nodes = [node.name for node in model.graph.node if node.op_type in kinds]
    return _quantised(model, photos, nodes, spec)


def reader_file(weights: Path, words: Sequence[Word]) -> bytes:
    """It is `ReaderNetwork.predict`."""
    spec = ReaderSpec.stored_in(weights)
    strips = [strip(word.photo, word.ribbon, spec) for word in words[:MOST_WORDS]]
    free = {0: Dim.DYNAMIC, 2: 4 * Dim("columns", min=4)}
    model = _exported(_Reading(load_network(weights)), strips[0], free)
    stored = {tensor.name for tensor in model.graph.initializer}
    nodes = [  # attention, which multiplies no weights, stays in floating point
        node.name
        for node in model.graph.node
        if node.op_type in ("Conv", "Relu")
        or (node.op_type == "MatMul" and node.input[1] in stored)
    ]
    return _quantised(model, strips, nodes, spec)


def restored(network: nn.Module, path: Path) -> nn.Module:
    """With the file's weights, wherever they have the same shape."""
    stored = {one.name: numpy_helper.to_array(one) for one in onnx.load(path).graph.initializer}
    for name, weight in network.state_dict().items():
        whole = stored[f"network.{name}_quantized"]
        scale = stored[f"network.{name}_{'scale' if weight.ndim > 1 else 'quantized_scale'}"]
        if whole.shape == weight.shape:
            weight.copy_(torch.from_numpy((whole.T * scale).T))
    return network
