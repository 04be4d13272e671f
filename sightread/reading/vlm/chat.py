"""The question about a picture and its answer, in a vision-language model's own tokens."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from sightread.core.arrays import Pixels
from sightread.reading.vlm.settings import VlmSettings


class Tokens(NamedTuple):
    """A greedy answer up to its end mark, if it has one, and each token's probability."""

    numbers: list[int]
    certainties: list[float]


class Chat:
    def __init__(self, model: Any, processor: Any, settings: VlmSettings) -> None:
        self.processor, parts = (
            processor,
            [{"type": "image"}, {"type": "text", "text": settings.prompt}],
        )
        if settings.crop == "tight":
            parts.reverse()  # what comes before the picture is computed only once
            if hasattr(pictures := processor.image_processor, "merge_size"):
                pictures.do_resize = False  # or Qwen enlarges it to the area of the paper's canvas
        self.turn = {"role": "user", "content": parts}
        self.question = str(processor.apply_chat_template([self.turn], add_generation_prompt=True))
        ends = model.generation_config.eos_token_id or processor.tokenizer.eos_token_id
        self.ends: list[int] = ends if isinstance(ends, list) else [ends]

    def inputs(self, pictures: Sequence[Pixels | Tensor]) -> Any:
        """The model's inputs for pictures, which are arrays or 3 × H × W tensors."""
        images = [
            [one if isinstance(one, Tensor) else torch.tensor(one).permute(2, 0, 1)]
            for one in pictures
        ]
        return self.processor(
            text=[self.question] * len(pictures), images=images, padding=True, return_tensors="pt"
        )

    def answer(self, text: str) -> Tensor:
        """The tokens that follow the question, up to the end mark."""
        reply = {"role": "assistant", "content": [{"type": "text", "text": text}]}
        chat = self.processor.apply_chat_template([self.turn, reply]).removeprefix(self.question)
        tokens = self.processor.tokenizer.encode(chat, add_special_tokens=False)
        length = self.length(tokens)
        return torch.tensor([*tokens, self.ends[0]] if length is None else tokens[: length + 1])

    def length(self, tokens: Sequence[int]) -> int | None:
        return next((index for index, token in enumerate(tokens) if token in self.ends), None)

    def text(self, tokens: Tokens) -> tuple[str, float]:
        """The answer's text and its probability. An answer that does not end is empty."""
        length = self.length(tokens.numbers) or 0
        text = self.processor.tokenizer.decode(tokens.numbers[:length], skip_special_tokens=True)
        # Whether to end with a full stop is a doubt about manners, not about the text.
        counted = length - text.endswith(".") if length else 1
        return text, math.prod(tokens.certainties[:counted])
