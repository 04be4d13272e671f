"""ConvNeXt, through timm. Its other convolutional networks, such as CLIP's ResNets, load too."""

from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import safe_open
from torch import Tensor

from sightread.encoders.base import Encoder, Level, description
from sightread.encoders.settings import EncoderSettings


class ConvNext(Encoder):
    convolutional = True

    def __init__(self, settings: EncoderSettings, folder: Path) -> None:
        """Stages count from 1, at stride 4, to 4, at stride 32. Later ones are never run."""
        described = description(folder)
        super().__init__(
            settings.size, described["pretrained_cfg"]["mean"], described["pretrained_cfg"]["std"]
        )
        architecture, options = described["architecture"], described.get("model_args", {})
        if architecture.startswith("convnext"):
            # As 1 × 1 convolutions the linear layers go through oneDNN, which nearly doubles
            # the speed on AMD processors.
            options["conv_mlp"] = True
        with torch.device("meta"):
            self.network: Any = timm.create_model(architecture, **options)
        strides = [level["reduction"] for level in self.network.feature_info]
        self.indices = sorted({strides.index(2 << stage) for stage in settings.stages})
        self.network.prune_intermediate_layers(self.indices, prune_norm=True)
        self.network.head = torch.nn.Identity()
        levels = [self.network.feature_info[index] for index in self.indices]
        self.levels = tuple(Level(level["reduction"], level["num_chs"]) for level in levels)

    def load(self, folder: Path) -> None:
        with safe_open(folder / "model.safetensors", "pt") as file:
            shapes = self.network.state_dict().items()
            state = {
                name: file.get_tensor(name).to(like.dtype).view(like.shape) for name, like in shapes
            }
        self.network.load_state_dict(state, assign=True)

    def encode(self, normalised: Tensor) -> list[Tensor]:
        return list(
            self.network.forward_intermediates(normalised, self.indices, intermediates_only=True)
        )
