"""SAViL-Det's decoder, in which cells of the photo attend to each other and to the prompts."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from sightread.detection.networks.savil.settings import DecoderSettings


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    paces = 1000 ** -torch.linspace(0, 1, width // 2, device=device)
    angles = torch.arange(length, device=device)[:, None] * paces
    return torch.cat([angles.sin(), angles.cos()], 1)


class Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.query, self.key, self.value, self.out = (nn.Linear(width, width) for _ in range(4))

    def forward(
        self, cells: Tensor, places: Tensor, words: tuple[Tensor, Tensor] | None = None
    ) -> Tensor:
        """B × N × C. They attend to each other, or to those L × C `words` that are present."""
        normed = self.norm(cells)
        queries = normed + places
        keys, values, present = queries, normed, None
        if words:  # the same for every cell, so all cells make one batch
            queries, keys, values = queries.flatten(0, 1)[None], words[0][None], words[0][None]
            present = words[1][None]
        query, key, value = (
            part.unflatten(2, (self.heads, -1)).transpose(1, 2)
            for part in (self.query(queries), self.key(keys), self.value(values))
        )
        mixed = functional.scaled_dot_product_attention(query, key, value, present)
        change: Tensor = self.out(mixed.transpose(1, 2).reshape(cells.shape))
        return cells + change


class Layer(nn.Module):
    def __init__(self, width: int, settings: DecoderSettings) -> None:
        super().__init__()
        self.among_cells = Attention(width, settings.heads)
        self.to_words = Attention(width, settings.heads) if settings.text_input else None
        self.feedforward = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, settings.feedforward),
            nn.GELU(),
            nn.Linear(settings.feedforward, width),
        )

    def forward(self, cells: Tensor, places: Tensor, words: tuple[Tensor, Tensor] | None) -> Tensor:
        cells = self.among_cells(cells, places)
        if self.to_words:
            cells = self.to_words(cells, places, words)
        change: Tensor = self.feedforward(cells)
        return cells + change


class CrossModalDecoder(nn.Module):
    """A map larger than the window is cut into equal ones, so time grows with the photo's area."""

    def __init__(self, width: int, text_width: int, settings: DecoderSettings) -> None:
        super().__init__()
        self.window = settings.window
        self.hear = nn.Linear(text_width, width) if settings.text_input else None
        self.layers = nn.ModuleList(Layer(width, settings) for _ in range(settings.layers))

    def forward(self, features: Tensor, tokens: Tensor, present: Tensor) -> Tensor:
        """B × C × h × w, with the prompts' P × L × C' tokens and where those are not padding."""
        count, width, rows, columns = features.shape
        down, across = (math.ceil(side / self.window) for side in (rows, columns))
        high, wide = math.ceil(rows / down), math.ceil(columns / across)
        if any(spare := (0, across * wide - columns, 0, down * high - rows)):
            features = functional.pad(features, spare, "replicate")
        cells = features.unflatten(2, (down, high)).unflatten(4, (across, wide))
        cells = cells.permute(0, 2, 4, 3, 5, 1).reshape(-1, high * wide, width)

        ys, xs = (sinusoids(side, width // 2, cells.device) for side in (high, wide))
        places = torch.cat([ys.repeat_interleave(wide, 0), xs.repeat(high, 1)], 1)
        words = None
        if self.hear:
            heard = self.hear(tokens) + sinusoids(tokens.shape[1], width, cells.device)
            words = heard.flatten(0, 1), present.flatten()
        for layer in self.layers:
            cells = layer(cells, places, words)

        cells = cells.view(count, down, across, high, wide, width).transpose(2, 3)
        cells = cells.reshape(count, down * high, across * wide, width)
        return cells[:, :rows, :columns].permute(0, 3, 1, 2)
