"""A vision-language model with a trainable LoRA adapter, and its loss on the answer alone."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, get_peft_model
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from sightread.config.loading import ADAPTER_FOLDER
from sightread.config.training import LoraSchedule
from sightread.reading.vlm.chat import Chat
from sightread.reading.vlm.reader import load_adapter, load_vlm
from sightread.reading.vlm.settings import VlmSettings
from sightread.training.spotter_folder import ADAPTER_FILES
from sightread.training.tasks.base import Export

IGNORED = -100
PROJECTIONS = r"\.(q_proj|k_proj|v_proj|o_proj)"


def with_new_adapter(model: Any, schedule: LoraSchedule) -> Any:
    """On the attention projections of the language model. The vision tower stays as it is."""
    decoder = next(name for name, module in model.named_modules() if module is model.get_decoder())
    lora = LoraConfig(
        r=schedule.lora_rank,
        lora_alpha=schedule.lora_alpha,
        lora_dropout=schedule.lora_dropout,
        target_modules=rf"{decoder}\..*{PROJECTIONS}",
    )
    return get_peft_model(model, lora)


class Lora:
    def __init__(self, settings: VlmSettings, schedule: LoraSchedule, device: torch.device) -> None:
        model, processor = load_vlm(settings.model, device)
        self.chat, self.settings, self.device = Chat(model, processor, settings), settings, device
        if settings.adapter:
            self.model = load_adapter(model, settings.adapter, trainable=True).train()
        else:
            self.model = with_new_adapter(model, schedule).train()
        self.forward = self.model  # DeepSpeed puts its engine here

    def score(self, pictures: Sequence[Tensor], texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Each answer's mean loss, and whether greedy decoding would give exactly that answer.

        Pictures are 3 × size × size from 0 to 255. If they carry gradients, the loss reaches them.
        """
        inputs = dict(self.chat.inputs(pictures))
        answers = pad_sequence([self.chat.answer(text) for text in texts], True, IGNORED)
        present, asked = answers != IGNORED, inputs["input_ids"].shape
        tails = {"input_ids": answers.where(present, self.chat.ends[0]), "attention_mask": present}
        for name, value in inputs.items():
            if value.shape == asked:
                value = torch.cat([value, tails.get(name, torch.zeros_like(answers)).to(value)], 1)
            inputs[name] = value.to(
                self.device, self.model.dtype if value.is_floating_point() else None
            )
        output = self.forward(**inputs, use_cache=False, logits_to_keep=answers.shape[1] + 1)

        logits, answers, present = (
            output.logits[:, -answers.shape[1] - 1 : -1].float(),
            answers.to(self.device),
            present.to(self.device),
        )
        losses = functional.cross_entropy(
            logits.mT, answers, ignore_index=IGNORED, reduction="none"
        )
        return losses.sum(1) / present.sum(1), ((logits.argmax(-1) == answers) | ~present).all(1)

    def export(self) -> Export:
        self.model.active_peft_config.base_model_name_or_path = self.settings.model
        with tempfile.TemporaryDirectory() as folder:
            self.model.save_pretrained(folder, save_embedding_layers=False)
            files = {
                f"{ADAPTER_FOLDER}/{name}": Path(folder, name).read_bytes()
                for name in ADAPTER_FILES
            }
        return Export(files, {f"{self.settings.key}.adapter": ADAPTER_FOLDER})
