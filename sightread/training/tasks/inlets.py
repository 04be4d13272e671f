"""Add encoders to a trained detector, by training only the projections that take them in."""

from safetensors.torch import load_file
from torch import nn

from sightread.config.loading import INLETS_FILE
from sightread.config.schema import Config
from sightread.detection.networks import stored_settings
from sightread.errors import UsageError
from sightread.models.tensors import weights_file
from sightread.training.tasks.base import Export
from sightread.training.tasks.detector import DetectorTask, head_of

WITNESS = "outlet.2.bias"  # of the old head, stored with the new inlets to show that they fit it


class InletsTask(DetectorTask):
    """The new inlets start at zero, so the detector starts as it was."""

    @classmethod
    def check(cls, config: Config) -> None:
        super().check(config)
        old = stored_settings(config.detector.weight_files()[0])
        before, now = list(old.encoders.items()), list(config.detector.encoders.items())
        if old.network != "fusion" or len(now) <= len(before) or now[: len(before)] != before:
            raise UsageError(
                "Inlets add encoders to a trained fusion detector. Name one more after its own, "
                "as --config pretrain-inlets does."
            )

    def starting_head(self) -> nn.Module:
        head = head_of(self.spec.replace(weights=None))
        trained = load_file(self.spec.weight_files()[0])
        self.new = head.load_state_dict(trained, strict=False).missing_keys
        for name, weight in head.named_parameters():
            weight.requires_grad_(name in self.new)
            if name in self.new and name.endswith(("1.weight", "1.bias")):  # after the inlet's norm
                nn.init.zeros_(weight)
        return head

    def export(self) -> Export:
        inlets = weights_file(self.result(), self.spec, [*self.new, WITNESS])
        settings = {"detector.inlets": INLETS_FILE, "detector.min_score": self.spec.min_score}
        return Export({INLETS_FILE: inlets}, settings)
