"""ConvNeXt, through timm."""

import json
from pathlib import Path
from typing import Any

import timm
import torch
from safetensors import safe_open
from torch import Tensor

from sightread.encoders.base import Encoder, Level


class ConvNext(Encoder):
    def __init__(self, folder: Path, stages: tuple[int, ...]) -> None:
        """`stages` count from 1, at stride 4, to 4, at stride 32. Later ones are never run."""
        described = json.loads((folder / "config.json").read_text("utf-8"))
        super().__init__(described["pretrained_cfg"]["mean"], described["pretrained_cfg"]["std"])
        self.indices = [stage - 1 for stage in stages]
        with torch.device("meta"):
            # As 1 × 1 convolutions the linear layers go through oneDNN, which nearly doubles
            # the speed on AMD processors.
            network: Any = timm.create_model(
                described["architecture"], conv_mlp=True, **described.get("model_args", {})
            )
        network.prune_intermediate_layers(self.indices, prune_norm=True)
        network.head = torch.nn.Identity()
        with safe_open(folder / "model.safetensors", "pt") as file:
            shapes = network.state_dict().items()
            state = {name: file.get_tensor(name).float().view(like.shape) for name, like in shapes}
        network.load_state_dict(state, assign=True)
        self.network = network
        described_levels = [network.feature_info[index] for index in self.indices]
        self.levels = tuple(
            Level(level["reduction"], level["num_chs"]) for level in described_levels
        )

    def encode(self, normalised: Tensor) -> list[Tensor]:
        return list(
            self.network.forward_intermediates(normalised, self.indices, intermediates_only=True)
        )
