"""Greedy decoding with a shared prefix cache. An answer that has ended leaves the batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from sightread.core.arrays import Pixels
from sightread.reading.vlm.chat import Chat, Tokens
from sightread.reading.vlm.fast_decoding.language import KVCache, Language
from sightread.reading.vlm.fast_decoding.vision import VISION_TOWERS


@dataclass(frozen=True)
class Template:
    """The question about a picture of one size."""

    vision: Any
    opening: KVCache  # of the tokens before the picture
    closing: Tensor  # the embeddings of those after it
    positions: Tensor  # from the picture on


def is_supported(model: Any) -> bool:
    return model.config.model_type in VISION_TOWERS


class FastDecoder:
    def __init__(self, model: Any, chat: Chat, compiled: bool = False) -> None:
        self.model, self.chat, self.compiled = model, chat, compiled
        self.language, self.templates = Language(model, compiled), dict[tuple[int, ...], Template]()

    def _template(self, picture: Pixels) -> Template:
        model, example = self.model, self.chat.inputs([picture]).to(self.model.device)
        vision = VISION_TOWERS[model.config.model_type](model, example, self.compiled)
        start, *_, last = (example["input_ids"][0] == model.config.image_token_id).nonzero()
        embedded, opening = self.language.embed(example["input_ids"]), KVCache()
        self.language.advance(embedded[:, :start], vision.positions[..., :start], opening)
        return Template(vision, opening, embedded[:, last + 1 :], vision.positions[..., start:])

    @torch.inference_mode()
    def __call__(self, pictures: Sequence[Pixels], most: int) -> list[Tokens]:
        model, language, count = self.model, self.language, len(pictures)
        if (shape := pictures[0].shape) not in self.templates:
            self.templates[shape] = self._template(pictures[0])
        template, ends = self.templates[shape], torch.tensor(self.chat.ends, device=model.device)
        batch = torch.from_numpy(np.stack(pictures)).to(model.device).permute(0, 3, 1, 2)
        pixels = self.chat.processor.image_processor([[one] for one in batch], return_tensors="pt")
        seen, *deeper = template.vision(pixels["pixel_values"].to(model.device, model.dtype))

        cache, positions = list(template.opening), template.positions
        hidden = torch.cat([seen, template.closing.expand(count, -1, -1)], 1)
        logits = language.advance(hidden, positions, cache, slice(seen.shape[1]), deeper)
        answers, rows = [Tokens([], []) for _ in pictures], list(range(count))
        for step in range(1, most + 1):
            certainties, tokens = logits.float().softmax(-1).amax(-1), logits.argmax(-1)
            for row, token, sure in zip(rows, tokens.tolist(), certainties.tolist(), strict=True):
                answers[row].numbers.append(token)
                answers[row].certainties.append(sure)
            going = (~torch.isin(tokens, ends)).nonzero()[:, 0]
            if step == most or not len(going):
                break
            if len(going) < len(rows):
                rows = [rows[at] for at in going.tolist()]
                for depth, (keys, values) in enumerate(cache):
                    cache[depth] = keys[going], values[going]
            hidden = language.embed(tokens[going, None])
            logits = language.advance(hidden, positions[..., -1:] + step, cache)
        return answers
