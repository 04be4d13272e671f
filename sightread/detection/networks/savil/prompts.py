"""SAViL-Det's prompts, and the frozen CLIP text tower that encodes them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from open_clip.model import _build_text_tower
from open_clip.tokenizer import SimpleTokenizer
from safetensors import safe_open
from torch import Tensor
from torch.nn import functional

from sightread.encoders.base import description
from sightread.errors import UsageError
from sightread.models.hub import model_folder

# Training draws among these wordings, so that a user's own is understood too. The first of each
# list is the one that names scripts.
ANY_TEXT = (
    "Detect Any text in the image.",
    "Where is text located in the scene?",
    "Detect Any text in the scene.",
    "text",
    "all words",
    "Find all the writing.",
    "words in any language",
    "Show me the letters on the signs.",
)
WORDINGS = (
    "Detect {} text in the image.",
    "{}",
    "{} text",
    "Where is {} text located in the scene?",
    "Find the {} words.",
    "a sign written in {}",
    "only {} writing",
    "Show me the {} letters.",
)
NAMES = {
    "Bangla": ("Bangla", "Bengali"),
    "Hindi": ("Hindi", "Devanagari"),
    "Korean": ("Korean", "Hangul"),
    "Latin": ("Latin", "English"),
    "Symbols": ("symbol", "punctuation"),
}


def wordings_of(script: str) -> list[str]:
    """The prompts that ask for a script. Every script has equally many."""
    names = NAMES.get(script, (script, script))
    return [wording.format(name) for name in names for wording in WORDINGS]


def names_a_script(prompt: str, scripts: Sequence[str]) -> bool:
    names = (name for script in scripts for name in NAMES.get(script, (script,)))
    return any(name.lower() in prompt.lower() for name in names)


class Encoded(NamedTuple):
    tokens: Tensor  # P × L × C
    present: Tensor  # P × L, false for padding
    sentences: Tensor  # P × C', each of length 1


def _architecture(model: str) -> Any:
    return description(model_folder(model), "open_clip_config.json")["model_cfg"]


def text_widths(model: str) -> tuple[int, int]:
    """The channels of a token's features and of a sentence's."""
    described = _architecture(model)
    return described["text_cfg"]["width"], described["embed_dim"]


@torch.no_grad()
def encode_prompts(model: str, prompts: Sequence[str]) -> Encoded:
    folder, described = model_folder(model), _architecture(model)
    most = described["text_cfg"]["context_length"]
    numbers = SimpleTokenizer(context_length=most + 1)(list(prompts))
    lengths = numbers.argmax(1) + 1  # the end mark has the highest number
    if (length := int(lengths.max())) > most:
        raise UsageError(f"A prompt has more than CLIP's {most} tokens. Shorten it.")

    with torch.device("meta"):
        tower: Any = _build_text_tower(
            described["embed_dim"], described["text_cfg"], described.get("quick_gelu", False)
        )
    with safe_open(folder / "open_clip_model.safetensors", "pt") as file:
        state = {name: file.get_tensor(name).float() for name in tower.state_dict()}
    tower.load_state_dict(state, assign=True)
    # Attention is causal, so the padding up to 77 tokens would change nothing.
    hidden = tower.token_embedding(numbers[:, :length]) + tower.positional_embedding[:length]
    causal = torch.full((length, length), -torch.inf).triu(1)
    tokens = tower.ln_final(tower.transformer(hidden, attn_mask=causal))
    sentences = tokens[range(len(tokens)), lengths - 1] @ tower.text_projection
    return Encoded(tokens, torch.arange(length) < lengths[:, None], functional.normalize(sentences))
