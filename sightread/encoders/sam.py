"""SAM's image encoder, through segment-anything, with the safetensors weights of the hub."""

from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from segment_anything.modeling import ImageEncoderViT
from segment_anything.modeling.image_encoder import get_rel_pos
from torch import Tensor, nn
from torch.nn import functional

from sightread.encoders.base import IMAGENET, Encoder, Level, description
from sightread.encoders.settings import EncoderSettings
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


def _fused_attention(attention: Any, cells: Tensor) -> Tensor:
    """segment-anything's attention on B × H × W × C, without its passes over the whole matrix."""
    count, height, width, _ = cells.shape
    heads = attention.qkv(cells).view(count, height * width, 3, attention.num_heads, -1)
    queries, keys, values = heads.permute(2, 0, 3, 1, 4)
    grid = queries.unflatten(2, (height, width))
    by_row = torch.einsum(
        "bnhwc,hkc->bnhwk", grid, get_rel_pos(height, height, attention.rel_pos_h)
    )
    by_column = torch.einsum(
        "bnhwc,wkc->bnhwk", grid, get_rel_pos(width, width, attention.rel_pos_w)
    )
    # Relative positions ride along as extra channels, which meet a key's one-hot row and column.
    rows = torch.eye(height, device=cells.device).repeat_interleave(width, 0)
    columns = torch.eye(width, device=cells.device).repeat(height, 1)
    # Fused kernels want equal widths, in multiples of eight.
    spare = -(height + width + keys.shape[-1]) % 8
    places = functional.pad(torch.cat([rows, columns], 1), (0, spare))
    places = places.to(keys).expand(*keys.shape[:3], -1)
    by_column = functional.pad(by_column, (0, spare))
    queries = torch.cat(
        [queries * attention.scale, by_row.flatten(2, 3), by_column.flatten(2, 3)], -1
    )
    padded = functional.pad(values, (0, places.shape[-1]))
    mixed = functional.scaled_dot_product_attention(
        queries, torch.cat([keys, places], -1), padded, scale=1
    )
    return attention.proj(mixed[..., : values.shape[-1]].transpose(1, 2).reshape(cells.shape))


class Sam(Encoder):
    def __init__(self, settings: EncoderSettings, folder: Path) -> None:
        super().__init__(settings.size, *IMAGENET)
        vision = description(folder)["vision_config"]
        if settings.size != vision["image_size"]:
            raise UsageError(
                f"{settings.model} takes only size {vision['image_size']}, not {settings.size}."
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
        for block in self.network.blocks:
            block.attn.forward = partial(_fused_attention, block.attn)
        self.levels = (Level(vision["patch_size"], vision["output_channels"]),)

    def load(self, folder: Path) -> None:
        with safe_open(folder / "model.safetensors", "pt") as file:
            state = {
                name: file.get_tensor(_hub_name(name)).float() for name in self.network.state_dict()
            }
        self.network.load_state_dict(state, assign=True)

    def encode(self, normalised: Tensor) -> list[Tensor]:
        return [self.network(normalised)]
