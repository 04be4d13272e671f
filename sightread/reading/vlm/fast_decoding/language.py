"""A Llama-like language model's layers, for rows that are all equally long and need no padding."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

KVCache = list[tuple[Tensor, Tensor]]  # each layer's keys and values, B × heads × N × C


def rotated(heads: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
    """Rotary position embedding of B × N × heads × C, by N × C angles."""
    first, second = heads.chunk(2, -1)
    return heads * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]


def _layer(
    layer: Any, hidden: Tensor, cos: Tensor, sin: Tensor, past: tuple[Tensor, Tensor] | None
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    attention, normed, (rows, new) = (
        layer.self_attn,
        layer.input_layernorm(hidden),
        hidden.shape[:2],
    )
    queries, keys, values = (
        projection(normed).unflatten(2, (-1, attention.head_dim))
        for projection in (attention.q_proj, attention.k_proj, attention.v_proj)
    )
    if hasattr(attention, "q_norm"):
        queries, keys = attention.q_norm(queries), attention.k_norm(keys)
    queries, keys = (rotated(part, cos, sin).transpose(1, 2) for part in (queries, keys))
    values = values.transpose(1, 2)
    if past:
        keys = torch.cat([past[0].expand(rows, -1, -1, -1), keys], 2)
        values = torch.cat([past[1].expand(rows, -1, -1, -1), values], 2)
    # Heads that share their keys become more queries of one head, so no key is copied.
    groups, known = attention.num_key_value_groups, keys.shape[2]
    causal = torch.ones(new, known, dtype=torch.bool, device=keys.device).tril(known - new)
    mixed = functional.scaled_dot_product_attention(
        queries.reshape(rows, keys.shape[1], groups * new, -1),
        keys,
        values,
        causal.repeat(groups, 1) if new > 1 else None,
    )
    mixed = mixed.reshape(queries.shape).transpose(1, 2).flatten(2)
    hidden = hidden + attention.o_proj(mixed)
    return hidden + layer.mlp(layer.post_attention_layernorm(hidden)), (keys, values)


class Language:
    def __init__(self, model: Any, compiled: bool) -> None:
        self.decoder, self.outlet = model.get_decoder(), model.get_output_embeddings()
        self.embed = model.get_input_embeddings()
        # All layers are alike, so one is compiled and serves for all.
        self.layer = torch.compile(_layer, dynamic=True) if compiled else _layer

    def advance(
        self,
        hidden: Tensor,
        positions: Tensor,
        cache: KVCache,
        picture: slice = slice(0),
        deeper: Sequence[Tensor] = (),
    ) -> Tensor:
        """The next token's logits after B × N × C embeddings, which are added to `cache`.

        A cache of one row is shared by all. The `deeper` features of the tokens in `picture` are
        added after the first layers, one each.
        """
        cos, sin = (part[0] for part in self.decoder.rotary_emb(hidden, positions))
        for depth, layer in enumerate(self.decoder.layers):
            past = cache[depth] if depth < len(cache) else None
            hidden, kept = self.layer(layer, hidden, cos, sin, past)
            cache[depth : depth + 1] = [kept]
            if depth < len(deeper):
                hidden[:, picture] += deeper[depth]
        logits: Tensor = self.outlet(self.decoder.norm(hidden[:, -1]))
        return logits
