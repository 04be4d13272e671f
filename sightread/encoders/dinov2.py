"""DINOv2, through transformers."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import AutoConfig, AutoModel
from transformers.utils import logging as transformers_logging

from sightread.encoders.base import AVERAGED_LAYERS, IMAGENET, Encoder, Level
from sightread.encoders.settings import EncoderSettings


class Dinov2(Encoder):
    def __init__(self, settings: EncoderSettings, folder: Path) -> None:
        super().__init__(settings.size, *IMAGENET)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        with torch.device("meta"):
            self.network: Any = AutoModel.from_config(config, trust_remote_code=False)
        self.levels = (Level(config.patch_size, config.hidden_size),)

    def load(self, folder: Path) -> None:
        transformers_logging.disable_progress_bar()
        self.network = AutoModel.from_pretrained(
            folder,
            dtype=torch.float32,
            use_safetensors=True,
            use_kernels=False,
            trust_remote_code=False,
        )

    def encode(self, normalised: Tensor) -> list[Tensor]:
        side = normalised.shape[2] // self.levels[0].stride
        states = self.network(normalised, output_hidden_states=True).hidden_states
        patches = torch.stack(states[-AVERAGED_LAYERS:]).mean(0)[:, -side * side :]
        return [patches.mT.unflatten(2, (side, side))]
