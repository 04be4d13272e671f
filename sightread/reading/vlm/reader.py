"""Any transformers vision-language model as a reader, with an optional LoRA adapter."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from peft import PeftModel
from transformers import AutoModelForImageTextToText, AutoProcessor
from transformers.utils import logging as transformers_logging

from sightread.core.arrays import Array, Pixels, Points
from sightread.errors import SightreadError, first_line
from sightread.geometry.ribbons import extent
from sightread.models.devices import choose_device, has_bfloat16, with_quick_products
from sightread.models.hub import adapter_folder, model_folder
from sightread.reading.base import Reader, Reading, Region
from sightread.reading.vlm.answers import extract_text
from sightread.reading.vlm.canvas import canvas_for
from sightread.reading.vlm.chat import Chat
from sightread.reading.vlm.fast_decoding.greedy import FastDecoder, is_supported
from sightread.reading.vlm.generation import StockDecoder
from sightread.reading.vlm.settings import VlmSettings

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
            folder,
            dtype=dtype,
            device_map=device,
            use_safetensors=True,
            trust_remote_code=False,
            use_kernels=False,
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


class VlmReader(Reader):
    def __init__(
        self,
        model: Any,
        processor: Any,
        settings: VlmSettings,
        granularity: str,
        compiled: bool,
        batch_size: int,
    ) -> None:
        self.settings, self.granularity = settings, granularity
        self.batch_size = batch_size or 1
        self.chat = Chat(model, processor, settings)
        self.stock = StockDecoder(model, self.chat)
        self.answers = (
            FastDecoder(model, self.chat, compiled) if is_supported(model) else self.stock
        )

    @classmethod
    def load(
        cls,
        settings: VlmSettings,
        granularity: str,
        device: str,
        compiled: bool = False,
        batch_size: int = 0,
    ) -> "VlmReader":
        """Without a `batch_size` it sees one crop at a time, and may use bfloat16 on a CPU."""
        model, processor = load_vlm(settings.model, choose_device(device), bool(batch_size))
        if settings.adapter:
            model = load_adapter(model, settings.adapter).merge_and_unload()
        return cls(
            with_quick_products(model), processor, settings, granularity, compiled, batch_size
        )

    def crop(self, photo: Pixels, polygon: Points) -> Pixels:
        return canvas_for(photo, polygon, self.settings)

    def read(self, regions: Sequence[Region]) -> list[Reading]:
        readings = []
        for start in range(0, len(regions), self.batch_size):
            batch = regions[start : start + self.batch_size]
            outlines = [one.ribbon if one.contour is None else one.contour for one in batch]
            canvases = [
                self.crop(one.photo, outline) for one, outline in zip(batch, outlines, strict=True)
            ]
            for region, (answer, confidence) in zip(batch, self.answer(canvases), strict=True):
                sides = extent(region.ribbon)
                text = extract_text(answer, max(sides) / min(sides), self.granularity)
                readings.append(Reading(text, confidence if text else 0.0, region.ribbon))
        return readings

    def answer(self, pictures: Sequence[Pixels]) -> list[tuple[str, float]]:
        """Greedy answers with their probabilities. One that does not end is empty."""
        return list(map(self.chat.text, self.answers(pictures, MOST_TOKENS[self.granularity])))

    def consult(self, picture: Pixels) -> tuple[str, Callable[[Sequence[str]], Array]]:
        """The answer, and a function to call once for the log probabilities of other answers."""
        tokens, rate = self.stock.consult(picture, MOST_TOKENS[self.granularity])
        return self.chat.text(tokens)[0], rate
