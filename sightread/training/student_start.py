"""The network that a student's training starts from."""

from collections.abc import Iterator

import torch
from safetensors.torch import load_file
from torch import nn

from sightread.detection.networks.student.network import Convolution, Student
from sightread.detection.networks.student.settings import StudentSettings
from sightread.models.hub import model_folder
from sightread.models.weight_files import locate

RESNET = "timm/resnet18.a1_in1k"
SPREAD = 0.05  # of the copied weights; before a norm, their scale only sets how fast they move


def _counterparts(student: Student) -> Iterator[tuple[nn.Module, str, str]]:
    """Each layer of the backbone, with ResNet's names for its convolution and its norm."""
    yield student.stem, "conv1", "bn1"
    for stage, blocks in enumerate(student.stages, 1):
        for index, block in enumerate(blocks.children()):
            at = f"layer{stage}.{index}"
            yield block.get_submodule("first"), f"{at}.conv1", f"{at}.bn1"
            yield block.get_submodule("second"), f"{at}.conv2", f"{at}.bn2"
            if isinstance(block.shortcut, Convolution):
                yield block.shortcut, f"{at}.downsample.0", f"{at}.downsample.1"


@torch.no_grad()
def new_student(spec: StudentSettings) -> Student:
    """With batch norms, and with ImageNet's weights in its backbone: their first channels."""
    student = Student(spec.widths, spec.kernels, spec.backbone)
    for layer in list(student.modules()):
        if isinstance(layer, Convolution):
            layer.append(nn.BatchNorm2d(len(layer.get_parameter("0.weight"))))
            layer[0].register_parameter("bias", None)
    resnet = load_file(model_folder(RESNET) / "model.safetensors")
    for layer, convolution, norm in _counterparts(student):
        made, given = layer.get_parameter("0.weight").shape[:2]
        weight = resnet[f"{convolution}.weight"][:made, :given]
        layer.get_parameter("0.weight").copy_(weight * SPREAD / weight.std())
        for name in ("weight", "bias"):
            layer.get_parameter(f"1.{name}").copy_(resnet[f"{norm}.{name}"][:made])
    return student


def starting_student(spec: StudentSettings, weights: str | None) -> nn.Module:
    if not weights:
        return new_student(spec)

    from sightread.training.quantising import restored  # slow to import

    return restored(Student(spec.widths, spec.kernels, spec.backbone), locate(weights))
