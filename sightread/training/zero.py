"""DeepSpeed ZeRO as an engine. Stage 2 shards optimiser and gradients, stage 3 the weights too."""

import tempfile
import zipfile
from collections.abc import Sequence
from contextlib import AbstractContextManager
from io import BytesIO
from pathlib import Path
from typing import Any

import deepspeed
import torch
from torch import Tensor

from sightread.config.training import LoraSchedule
from sightread.training.engines import LARGEST_GRADIENT, Losses, adam_for
from sightread.training.process_group import ProcessGroup

TAG = "checkpoint"


class Zero:
    def __init__(self, model: Any, schedule: LoraSchedule, process_group: ProcessGroup) -> None:
        self.process_group, self.learning_rate = process_group, schedule.learning_rate
        self.weights = [weight for weight in model.parameters() if weight.requires_grad]
        self.micro_steps = len(process_group.share(range(schedule.batch), schedule.micro_batch))
        # Otherwise a CPU run first compiles this for a minute, and needs a compiler for it.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        settings = {
            "train_micro_batch_size_per_gpu": schedule.micro_batch,
            "gradient_accumulation_steps": self.micro_steps,
            "gradient_clipping": LARGEST_GRADIENT,
            "bf16": {"enabled": model.dtype == torch.bfloat16},
            "zero_optimization": {"stage": schedule.zero_stage, "reduce_bucket_size": 20_000_000},
            "steps_per_print": 2**31,
        }
        # PyTorch's optimiser, since DeepSpeed would compile its own.
        adam = adam_for(schedule)(
            self.weights, schedule.learning_rate, weight_decay=schedule.weight_decay
        )
        self.model, self.optimiser, *_ = deepspeed.initialize(
            model=model, optimizer=adam, config=settings
        )

    def update(self, losses: Losses, rate: float) -> Tensor:
        for group in self.optimiser.param_groups:
            group["lr"] = self.learning_rate * rate
        total = torch.zeros((), device=self.process_group.device)
        for forward in losses:
            loss = forward()
            # DeepSpeed averages over micro-batches and workers.
            self.model.backward(loss * self.micro_steps * self.process_group.size)
            self.model.step()
            total += loss.detach()
        return total

    def whole_weights(self) -> AbstractContextManager[object]:
        gathered: AbstractContextManager[object] = deepspeed.zero.GatheredParameters(self.weights)
        return gathered

    def state(self) -> bytes:
        packed = BytesIO()
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(packed, "w") as archive:
            Path(folder, TAG).mkdir()
            self.model.save_checkpoint(folder, TAG, exclude_frozen_parameters=True)
            for file in Path(folder, TAG).iterdir():
                archive.write(file, file.name)
        return packed.getvalue()

    def restore(self, states: Sequence[bytes]) -> None:
        with tempfile.TemporaryDirectory() as folder:
            for state in states:
                zipfile.ZipFile(BytesIO(state)).extractall(Path(folder, TAG))
            self.model.load_checkpoint(folder, TAG, load_module_strict=False)
