"""Vision towers, for pictures of one size. Each gives B × N × C maps: the tokens, then any more."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from sightread.reading.vlm.fast_decoding.language import rotated


class IdeficsVisionTower:
    """SmolVLM's tower takes a batch in one call as it is."""

    def __init__(self, model: Any, example: Mapping[str, Tensor], compiled: bool) -> None:
        self.core = model.model
        self.positions = torch.arange(example["input_ids"].shape[1], device=model.device)[None]

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        cells = self.core.vision_model(pixel_values=pixels[:, 0]).last_hidden_state
        return [self.core.connector(cells)]


def _block(block: Any, cells: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    heads = block.attn.qkv(block.norm1(cells)).unflatten(2, (3, block.attn.num_heads, -1))
    queries, keys, values = heads.unbind(2)
    queries, keys = (rotated(part.float(), cos, sin).to(values) for part in (queries, keys))
    mixed = functional.scaled_dot_product_attention(
        queries.transpose(1, 2), keys.transpose(1, 2), values.transpose(1, 2)
    )
    cells = cells + block.attn.proj(mixed.transpose(1, 2).flatten(2))
    change: Tensor = block.mlp(block.norm2(cells))
    return cells + change


class QwenVisionTower:
    """Qwen3-VL's own tower works out positions, and attends, one picture at a time."""

    def __init__(self, model: Any, example: Mapping[str, Tensor], compiled: bool) -> None:
        self.tower = model.model.visual
        self.positions, _ = model.model.get_rope_index(**example)
        self.block = torch.compile(_block, dynamic=True) if compiled else _block

        def note(_: object, cells: tuple[Tensor], given: dict[str, Any]) -> None:
            self.places, self.angles = cells[0], [a.float() for a in given["position_embeddings"]]

        # Given no picture, the first block's input is the embedding of the positions alone.
        with (
            self.tower.patch_embed.register_forward_hook(lambda *call: torch.zeros_like(call[2])),
            self.tower.blocks[0].register_forward_pre_hook(note, with_kwargs=True),
        ):
            self.tower(example["pixel_values"], grid_thw=example["image_grid_thw"])

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        tower, patches = self.tower, self.tower.patch_embed.proj
        # As a 3D convolution, this product is very slow on a GPU.
        cells = functional.linear(pixels, patches.weight.flatten(1), patches.bias)
        cells = cells.view(-1, *self.places.shape) + self.places
        mergers, deeper = (
            dict(zip(tower.deepstack_visual_indexes, tower.deepstack_merger_list, strict=True)),
            [],
        )
        for depth, block in enumerate(tower.blocks):
            cells = self.block(block, cells, *self.angles)
            if depth in mergers:
                deeper.append(mergers[depth](cells))
        return [one.unflatten(0, (len(cells), -1)) for one in (tower.merger(cells), *deeper)]


VISION_TOWERS: dict[str, type[IdeficsVisionTower | QwenVisionTower]] = {
    "idefics3": IdeficsVisionTower,
    "qwen3_vl": QwenVisionTower,
}
