"""The detector's losses."""

import torch
from torch import Tensor
from torch.nn import functional

from sightread.training.targets import WEIGHT_STEPS, WORD_WEIGHT

ENTROPY_WEIGHT = 5  # in the balanced loss, where Dice has 1
DICE_SMOOTHING = 50
SCRIPT_WEIGHT = 0.4
SCRIPT_SMOOTHING = 3 * WORD_WEIGHT  # so that a photo with one word does not count as much as any


def kernel_loss(logits: Tensor, targets: Tensor, depths: Tensor, loss: str) -> Tensor:
    """BCE and Dice over B × K × H × W logits, summed over photos. Don't-care pixels are left out.

    MEVL-STP's `paper` loss weighs all pixels and both terms alike, and SAViL-Det's `text-to-pixel`
    is the BCE alone. `balanced` favours small text and the BCE.
    """
    logits, weight, balanced = logits.float(), targets[:, 1:2], loss == "balanced"
    weight = weight / WEIGHT_STEPS if balanced else (weight > 0).float()
    truth, predicted = (targets[:, :1] > depths[:, None, None]).float(), logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight)
    if loss == "text-to-pixel":
        return entropy * len(logits)
    shared = (weight * predicted * truth).sum((2, 3))
    total = (weight * (predicted.square() + truth)).sum((2, 3))
    dice = (1 - (2 * shared + DICE_SMOOTHING) / (total + DICE_SMOOTHING)).mean()
    return ((ENTROPY_WEIGHT if balanced else 1) * entropy + dice) * len(logits)


def script_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """The text-to-pixel loss of a prompt for any text, then of each script's, summed over photos.

    It covers the pixels of words whose script is known.
    """
    scripts, weight = targets[:, 2:3], targets[:, 3:]
    own = scripts == torch.arange(1, logits.shape[1], device=logits.device)[:, None, None]
    truth, weight = torch.cat([scripts > 0, own], 1).float(), weight.float()
    entropy = functional.binary_cross_entropy_with_logits(
        logits.float(), truth, weight, reduction="none"
    )
    return (entropy.sum((1, 2, 3)) / (weight.sum((1, 2, 3)) + SCRIPT_SMOOTHING)).sum()


def drift_loss(logits: Tensor, earlier: Tensor) -> Tensor:
    """BCE and Dice against an earlier network's probabilities, summed over photos.

    It has the scale of `kernel_loss`, and no gradient while the two networks agree.
    """
    logits = logits.float()
    predicted = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, earlier)
    apart = (predicted - earlier).square().sum((2, 3))
    total = (predicted.square() + earlier.square()).sum((2, 3))
    return (ENTROPY_WEIGHT * entropy + (apart / (total + DICE_SMOOTHING)).mean()) * len(logits)
