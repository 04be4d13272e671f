"""Answers through transformers' `generate`, which any vision-language model has."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from sightread.core.arrays import Array, Pixels
from sightread.reading.vlm.chat import Chat, Tokens


class StockDecoder:
    def __init__(self, model: Any, chat: Chat) -> None:
        self.model, self.chat = model, chat

    def __call__(self, pictures: Sequence[Pixels], most: int) -> list[Tokens]:
        return self._generate(pictures, most)[0]

    def consult(
        self, picture: Pixels, most: int
    ) -> tuple[Tokens, Callable[[Sequence[str]], Array]]:
        """The answer, and a function to call once for the log probabilities of other answers.

        That goes on from the attention cache, since the picture is most of the cost.
        """
        [answer], asked, generated = self._generate([picture], most)
        name = "cache" if "cache" in generated else "past_key_values"  # by transformers' version
        cache = generated[name]

        @torch.inference_mode()
        def rate(texts: Sequence[str]) -> Array:
            rows = [self.chat.answer(text) for text in texts]
            wanted = pad_sequence(rows, True, self.chat.ends[0]).to(asked.device)
            cache.crop(asked.shape[1] - 1 - cache.get_seq_length())
            cache.batch_repeat_interleave(len(texts))
            given = torch.cat([asked[:, -1:].expand(len(texts), 1), wanted[:, :-1]], 1)
            logits = self.model(input_ids=given, **{name: cache}).logits
            each = logits.float().log_softmax(-1).gather(2, wanted[..., None])[..., 0].cpu()
            return torch.stack(
                [one[: len(row)].sum() for one, row in zip(each, rows, strict=True)]
            ).numpy()

        return answer, rate

    @torch.inference_mode()
    def _generate(self, pictures: Sequence[Pixels], most: int) -> tuple[list[Tokens], Tensor, Any]:
        """With the answers come the question's tokens and all that `generate` gave."""
        inputs = self.chat.inputs(pictures).to(self.model.device, self.model.dtype)
        certainties = []

        def note_certainty(tokens: Tensor, logits: Tensor) -> Tensor:
            certainties.append(logits.float().softmax(-1).amax(-1))
            return logits

        generated = self.model.generate(
            **inputs,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            max_new_tokens=most,
            eos_token_id=self.chat.ends,
            pad_token_id=self.chat.processor.tokenizer.pad_token_id,
            logits_processor=[note_certainty],
            use_cache=True,
            return_dict_in_generate=True,
        )
        answers, steps = [], torch.stack(certainties, dim=1).tolist()
        for row, sure in zip(
            generated.sequences[:, -len(certainties) :].tolist(), steps, strict=True
        ):
            length = self.chat.length(row)
            kept = slice(None if length is None else length + 1)
            answers.append(Tokens(row[kept], sure[kept]))
        return answers, inputs["input_ids"], generated
