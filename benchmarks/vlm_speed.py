"""Crops a second of stock `generate` and of the reader's own path, five new tokens a crop.

Without --model it builds Qwen3-VL-8B with random weights, which needs a GPU with 80 GB. Its
tokenizer spells bytewise, so the prompt is cut to as many tokens as Qwen's own tokenizer gives.
usage: python benchmarks/vlm_speed.py [--model NAME] [--batches N ...] [--compile]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
import transformers
from timing import best_seconds

from sightread.models.devices import choose_device, with_quick_products
from sightread.reading.vlm.canvas import canvas_for
from sightread.reading.vlm.chat import Chat
from sightread.reading.vlm.fast_decoding.greedy import FastDecoder
from sightread.reading.vlm.generation import StockDecoder
from sightread.reading.vlm.reader import load_vlm
from sightread.reading.vlm.settings import VlmSettings

TOKENS = 5
PROMPT = "x" * 14
SHORT_ROLES = {"{{ turn.role }}": "u", "assistant\n": "a\n"}  # one token each, as in Qwen's own
TEXT = {
    "vocab_size": 151_936,
    "hidden_size": 4096,
    "intermediate_size": 12_288,
    "num_hidden_layers": 36,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "head_dim": 128,
}
VISION = {
    "depth": 27,
    "hidden_size": 1152,
    "intermediate_size": 4304,
    "num_heads": 16,
    "out_hidden_size": 4096,
    "num_position_embeddings": 2304,
    "deepstack_visual_indexes": [8, 16, 24],
}


def random_qwen(device: torch.device):
    sys.path.append(str(Path(__file__).parents[1]))
    from tests.support.tiny import tiny_qwen

    with tempfile.TemporaryDirectory() as folder:
        tiny, processor = load_vlm(str(tiny_qwen(Path(folder))), device)
    for long, short in SHORT_ROLES.items():
        processor.chat_template = processor.chat_template.replace(long, short)
    config = tiny.config.to_dict()
    config["text_config"] |= TEXT | {"initializer_range": 0.02}
    config["text_config"]["rope_parameters"]["mrope_section"] = [24, 20, 20]
    config["vision_config"] |= VISION
    with device:
        model = transformers.AutoModelForImageTextToText.from_config(
            transformers.Qwen3VLConfig.from_dict(config), dtype=torch.bfloat16
        )
    model.generation_config = tiny.generation_config
    return model.eval(), processor


def rate(kind, model, processor, settings: VlmSettings, batches: list[int], *more) -> float:
    chat = Chat(model, processor, settings)
    chat.ends = [processor.tokenizer.pad_token_id]  # which no model says, so every row runs on
    answers, photo = (
        kind(model, chat, *more),
        np.random.default_rng(0).integers(0, 256, (64, 192, 3)),
    )
    word = np.array([[10, 10], [180, 10], [180, 54], [10, 54]], float)
    crop = canvas_for(photo.astype(np.uint8), word, settings)
    return max(size / best_seconds(answers, [crop] * size, TOKENS) for size in batches)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model")
    parser.add_argument("--batches", type=int, nargs="+", default=[64, 256, 512])
    parser.add_argument("--compile", action="store_true")
    given, device = parser.parse_args(), choose_device("auto")
    model, processor = load_vlm(given.model, device) if given.model else random_qwen(device)
    settings = VlmSettings(model="", **({} if given.model else {"prompt": PROMPT}))
    stock = rate(StockDecoder, model, processor, settings, given.batches)
    print(f"stock generate, canvas: {stock:.2f} crops a second")
    for crop in ("polygon", "tight"):
        own = settings.replace(crop=crop)
        ours = rate(
            FastDecoder, with_quick_products(model), processor, own, given.batches, given.compile
        )
        print(f"sightread, {crop}: {ours:.2f} crops a second, {ours / stock:.2f} times stock")


if __name__ == "__main__":
    main()
