"""The image towers of CLIP, SigLIP and EVA-CLIP, through open_clip."""

from pathlib import Path
from typing import Any

import torch
from open_clip.model import _build_vision_tower
from safetensors import safe_open
from torch import Tensor

from sightread.encoders.base import AVERAGED_LAYERS, Encoder, Level, description
from sightread.encoders.settings import EncoderSettings
from sightread.errors import UsageError


class OpenClip(Encoder):
    def __init__(self, settings: EncoderSettings, folder: Path) -> None:
        described = description(folder, "open_clip_config.json")
        model, colours = described["model_cfg"], described["preprocess_cfg"]
        super().__init__(settings.size, colours["mean"], colours["std"])
        vision = model["vision_cfg"]
        # Only the image tower is built: the text tower can be as large again.
        self.network: Any = _build_vision_tower(
            model["embed_dim"], vision, model.get("quick_gelu", False)
        )
        self.convolutional = isinstance(vision.get("layers"), list)
        if self.convolutional:
            self.indices = sorted(set(settings.stages))
            self.network.attnpool = torch.nn.Identity()  # never run, and a third of the weights
            self.levels = tuple(
                Level(2 << stage, vision["width"] << stage + 1) for stage in self.indices
            )
            return
        if settings.size != vision["image_size"]:
            raise UsageError(
                f"{settings.model} takes only size {vision['image_size']}, not {settings.size}."
            )
        trunk = getattr(self.network, "trunk", None)  # there when open_clip builds it with timm
        depth = len(trunk.blocks if trunk else self.network.transformer.resblocks)
        self.indices = list(range(depth))[-AVERAGED_LAYERS:]
        patches = trunk.patch_embed.proj if trunk else self.network.conv1
        self.levels = (Level(patches.stride[0], patches.out_channels),)

    def load(self, folder: Path) -> None:
        with safe_open(folder / "open_clip_model.safetensors", "pt") as file:
            state = {name: file.get_tensor(f"visual.{name}") for name in self.network.state_dict()}
        self.network.load_state_dict(state)

    def encode(self, normalised: Tensor) -> list[Tensor]:
        found = self.network.forward_intermediates(
            normalised, self.indices, intermediates_only=True
        )
        maps = list(found["image_intermediates"])
        return maps if self.convolutional else [torch.stack(maps).mean(0)]
