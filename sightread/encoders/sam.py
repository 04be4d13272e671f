"""SAM's image encoder, through segment-anything, with the safetensors weights of the hub."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from segment_anything.modeling import ImageEncoderViT
from torch import Tensor, nn

from sightread.detection.spec import EncoderSpec
from sightread.encoders.base import IMAGENET, Encoder, Level, description
from sightread.errors import UsageError

HUB_NAMES = {
    "blocks.": "layers.",
    ".norm": ".layer_norm",
    "patch_embed.proj": "patch_embed.projection",
    "neck.0": "neck.conv1",
    "neck.1": "neck.layer_norm1",
    "neck.2": "neck.conv2",
    "neck.3": "neck.layer_norm2",
}


def _hub_name(name: str) -> str:
    for own, hub in HUB_NAMES.items():
        name = name.replace(own, hub)
    return f"vision_encoder.{name}"


class Sam(Encoder):
    def __init__(self, spec: EncoderSpec, folder: Path) -> None:
        super().__init__(spec.size, *IMAGENET)
        vision = description(folder)["vision_config"]
        if spec.size != vision["image_size"]:
            raise UsageError(
                f"{spec.model} takes only size {vision['image_size']}, not {spec.size}."
            )
        with torch.device("meta"):
            self.network: Any = ImageEncoderViT(
                img_size=vision["image_size"],
                patch_size=vision["patch_size"],
                embed_dim=vision["hidden_size"],
                depth=vision["num_hidden_layers"],
                num_heads=vision["num_attention_heads"],
                out_chans=vision["output_channels"],
                norm_layer=partial(nn.LayerNorm, eps=vision["layer_norm_eps"]),
                use_rel_pos=True,
                window_size=vision["window_size"],
                global_attn_indexes=vision["global_attn_indexes"],
            )
        self.levels = (Level(vision["patch_size"], vision["output_channels"]),)

    def load(self, folder: Path) -> None:
        with safe_open(folder / "model.safetensors", "pt") as file:
            state = {
                name: file.get_tensor(_hub_name(name)).float() for name in self.network.state_dict()
            }
        self.network.load_state_dict(state, assign=True)

    def encode(self, normalised: Tensor) -> list[Tensor]:
        """One photo at a time: its global attention alone takes a gigabyte for each."""
        return [torch.cat([self.network(photo[None]) for photo in normalised])]
