"""Any transformers vision-language model as a reader, with an optional LoRA adapter."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from peft import PeftModel
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.utils import logging as transformers_logging

from sightread.arrays import Array, Pixels
from sightread.config.models import adapter_folder
from sightread.config.schema import VlmReaderSettings, VlmSettings
from sightread.devices import has_bfloat16
from sightread.errors import SightreadError, first_line
from sightread.geometry.ribbons import extent
from sightread.hub import model_folder
from sightread.reading.answers import extract_text
from sightread.reading.base import Reading, Region
from sightread.reading.canvas import canvas_for

MOST_TOKENS = {"word": 24, "line": 64}


def load_vlm(name: str, device: torch.device, batched: bool = True) -> tuple[Any, Any]:
    """The model and its processor."""
    folder = model_folder(name)
    transformers_logging.disable_progress_bar()
    # On a CPU, bfloat16 would let the batch move confidences by more than 0.01.
    half = has_bfloat16(device) and (device.type == "cuda" or not batched)
    dtype = torch.bfloat16 if half else torch.float32
    try:
        processor = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        model = AutoModelForImageTextToText.from_pretrained(
            folder, dtype=dtype, device_map=device, use_safetensors=True, trust_remote_code=False
        )
    except (OSError, ValueError) as error:
        raise SightreadError(
            f"{name} is not a vision-language model that transformers can load: {first_line(error)}"
        ) from error
    processor.tokenizer.padding_side = "left"
    if hasattr(processor.image_processor, "do_image_splitting"):
        processor.image_processor.do_image_splitting = False  # one word needs no tiles
    return model.eval(), processor


def load_adapter(model: Any, name: str, trainable: bool = False) -> Any:
    try:
        adapted = PeftModel.from_pretrained(model, adapter_folder(name), is_trainable=trainable)
    except (OSError, ValueError, RuntimeError) as error:
        raise SightreadError(
            f"The adapter {name} does not fit this model: {first_line(error)}"
        ) from error
    # peft only warns when none of the adapter's names match the model's.
    if not any(weight.any() for key, weight in adapted.named_parameters() if "lora_B" in key):
        raise SightreadError(
            f"The adapter {name} changes nothing in this model. Was it trained for another?"
        )
    return adapted


def user_turn(prompt: str) -> dict[str, Any]:
    return {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": prompt}]}


def question(processor: Any, prompt: str) -> str:
    return str(processor.apply_chat_template([user_turn(prompt)], add_generation_prompt=True))


def end_tokens(model: Any, processor: Any) -> list[int]:
    ends = model.generation_config.eos_token_id or processor.tokenizer.eos_token_id
    return ends if isinstance(ends, list) else [ends]


def answer_tokens(processor: Any, prompt: str, text: str, ends: Sequence[int]) -> Tensor:
    """The tokens that follow the question in the model's own chat form, up to its end mark."""
    reply = {"role": "assistant", "content": [{"type": "text", "text": text}]}
    chat = processor.apply_chat_template([user_turn(prompt), reply])
    tokens = processor.tokenizer.encode(
        chat.removeprefix(question(processor, prompt)), add_special_tokens=False
    )
    length = next((index for index, token in enumerate(tokens) if token in ends), None)
    return torch.tensor([*tokens, ends[0]] if length is None else tokens[: length + 1])


class VlmReader:
    def __init__(self, model: Any, processor: Any, settings: VlmSettings, granularity: str) -> None:
        self.model, self.processor = model, processor
        self.settings, self.granularity = settings, granularity
        self.batch_size = settings.batch_size if isinstance(settings, VlmReaderSettings) else 1
        self.question = question(processor, settings.prompt)
        self.ends = torch.tensor(end_tokens(model, processor))

    @classmethod
    def load(cls, settings: VlmSettings, granularity: str, device: torch.device) -> "VlmReader":
        model, processor = load_vlm(settings.model, device, isinstance(settings, VlmReaderSettings))
        if settings.adapter:
            model = load_adapter(model, settings.adapter).merge_and_unload()
        return cls(model, processor, settings, granularity)

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        readings = []
        for start in range(0, len(regions), self.batch_size):
            batch = regions[start : start + self.batch_size]
            outlines = [one.ribbon if one.contour is None else one.contour for one in batch]
            canvases = [
                canvas_for(one.photo, outline, self.settings)
                for one, outline in zip(batch, outlines, strict=True)
            ]
            for region, (answer, confidence) in zip(batch, self.answer(canvases), strict=True):
                sides = extent(region.ribbon)
                text = extract_text(answer, max(sides) / min(sides), self.granularity)
                readings.append(Reading(text, confidence if text else 0.0, region.ribbon))
        return readings

    def answer(self, pictures: Sequence[Pixels]) -> list[tuple[str, float]]:
        """Greedy answers with their probabilities. One that does not end is empty."""
        return self._generate(pictures)[0]

    def consult(self, picture: Pixels) -> tuple[str, Callable[[Sequence[str]], Array]]:
        """The answer, and a function to call once for the log probabilities of other answers.

        That goes on from the attention cache, since the picture is most of the cost.
        """
        [(answer, _)], asked, generated = self._generate([picture])
        name = "cache" if "cache" in generated else "past_key_values"  # by transformers' version
        cache = generated[name]

        @torch.inference_mode()
        def rate(texts: Sequence[str]) -> Array:
            ends, prompt = self.ends.tolist(), self.settings.prompt
            rows = [answer_tokens(self.processor, prompt, text, ends) for text in texts]
            wanted = pad_sequence(rows, True, ends[0]).to(asked.device)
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
    def _generate(self, pictures: Sequence[Pixels]) -> tuple[list[tuple[str, float]], Tensor, Any]:
        """With the answers come the question's tokens and all that `generate` gave."""
        inputs = self.processor(
            text=[self.question] * len(pictures),
            images=[[torch.tensor(picture).permute(2, 0, 1)] for picture in pictures],
            padding=True,
            return_tensors="pt",
        ).to(self.model.device, self.model.dtype)
        certainties = []

        def note_certainty(tokens: Tensor, logits: Tensor) -> Tensor:
            certainties.append(logits.float().softmax(-1).amax(-1))
            return logits

        generated = self.model.generate(
            **inputs,
            do_sample=False,
            num_beams=1,
            repetition_penalty=1.0,
            max_new_tokens=MOST_TOKENS[self.granularity],
            eos_token_id=self.ends.tolist(),
            pad_token_id=self.processor.tokenizer.pad_token_id,
            logits_processor=[note_certainty],
            use_cache=True,
            return_dict_in_generate=True,
        )
        answers = []
        steps = torch.stack(certainties, dim=1).cpu()
        for tokens, certainty in zip(
            generated.sequences[:, -steps.shape[1] :].cpu(), steps, strict=True
        ):
            ends = torch.isin(tokens, self.ends).nonzero()
            length = int(ends[0]) if len(ends) else 0
            text = self.processor.tokenizer.decode(tokens[:length], skip_special_tokens=True)
            # Whether to end with a full stop is a doubt about manners, not about the text.
            counted = length - text.endswith(".") if length else 1
            answers.append((text, float(certainty[:counted].prod())))
        return answers, inputs["input_ids"], generated
