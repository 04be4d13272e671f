"""SAViL-Det's head: each output is a pixel's features times a projection of a prompt."""

from collections.abc import Sequence
from typing import Self

import torch
from timm.layers import LayerNorm2d
from torch import Tensor, nn
from torch.nn import functional

from sightread.detection.networks.fusion.network import RARE, SUBPIXELS, Merge
from sightread.detection.networks.savil.afpn import PYRAMIDS
from sightread.detection.networks.savil.decoder import CrossModalDecoder
from sightread.detection.networks.savil.prompts import (
    ANY_TEXT,
    encode_prompts,
    names_a_script,
    text_widths,
    wordings_of,
)
from sightread.detection.networks.savil.settings import SavilSettings
from sightread.encoders.base import Level

SHARED = 64  # the width of the space in which pixels and prompts meet
# CLIP puts all these prompts close together. What sets one apart from the plain request for text
# is scaled to about the size of other features.
CONTRAST = 64
DRAWN = 3  # prompts that the decoder attends to in a training step


class Projectors(nn.Module):
    def __init__(self, settings: SavilSettings, text_width: int) -> None:
        super().__init__()
        fine, coarse = settings.widths[0], settings.widths[-1]
        self.image = nn.Sequential(LayerNorm2d(coarse), nn.Conv2d(coarse, SHARED, 1))
        self.detail = None
        if settings.decoder.detail:
            self.merges = nn.ModuleList(Merge(*settings.widths[at : at + 2]) for at in (0, 1))
            self.detail = nn.Sequential(LayerNorm2d(fine), nn.GELU())
        self.repeat = SUBPIXELS if self.detail else 1
        self.text = nn.Linear(text_width, SHARED)
        # Each kernel's vector is for the upsampled features, any finer ones, and a bias.
        self.sizes = [SHARED, fine * bool(self.detail), 1]
        self.outlet = nn.Linear(SHARED, settings.kernels * self.repeat**2 * sum(self.sizes))
        nn.init.zeros_(self.outlet.weight)
        self.offset = nn.Parameter(torch.tensor(-1.0))

    def forward(
        self, decoded: Tensor, finer: Sequence[Tensor], asked: Tensor, matched: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Logits at stride 2: kernels for the `asked` sentence, and a map for each `matched` one.

        Products are taken before upsampling, which is the same and cheaper.
        """
        pixels = self.image(decoded)
        vectors = self.outlet(self.text(asked)).view(-1, sum(self.sizes))
        coarse, fine, bias = vectors.split(self.sizes, 1)
        kernels = functional.conv2d(pixels, coarse[..., None, None], bias[:, 0] + RARE)
        if self.detail:
            merged = self.merges[0](finer[0], self.merges[1](finer[1], decoded))
            kernels = functional.interpolate(kernels, scale_factor=4)
            kernels = kernels + functional.conv2d(self.detail(merged), fine[..., None, None])
            kernels = functional.pixel_shuffle(kernels, self.repeat)
        else:
            kernels = functional.interpolate(kernels, scale_factor=8, mode="bilinear")
        texts = self.text(matched) * SHARED**-0.5
        matches = functional.conv2d(pixels, texts[..., None, None]) + self.offset
        return kernels, matches


class Savil(nn.Module):
    """Predicts kernels for all text, a map of what the prompts ask for, and a map a script."""

    tokens: Tensor
    present: Tensor
    asked: Tensor  # the sentence features that the kernels are projected from
    sentences: Tensor  # and those that select text and name scripts

    def __init__(self, levels: Sequence[Level], settings: SavilSettings) -> None:
        super().__init__()
        (clip,) = settings.encoders.values()
        self.settings, self.clip = settings, str(clip.model)
        self.encoded = self.all_wordings = False
        token_width, sentence_width = text_widths(self.clip)
        self.afpn = PYRAMIDS[settings.pyramid](levels, settings.widths)
        self.decoder = CrossModalDecoder(settings.widths[-1], token_width, settings.decoder)
        self.projectors = Projectors(settings, sentence_width)

    def _encode(self) -> None:
        """Encode the user's prompts, those for any text, then those of each script in turn."""
        own, scripts = self.settings.prompts, self.settings.scripts
        plain = [one for one in own if not names_a_script(one, scripts)]
        general = [*ANY_TEXT, *plain] if self.all_wordings else ANY_TEXT[:1]
        named = [
            one
            for script in scripts
            for one in wordings_of(script)[: None if self.all_wordings else 1]
        ]
        self.counts = len(own), len(general), len(named) // len(scripts)
        tokens, present, sentences = encode_prompts(self.clip, [*own, *general, *named])
        contrasts = (sentences - sentences[len(own)]) * CONTRAST
        asked = contrasts if self.settings.free_prompts else sentences
        device = next(self.parameters(), tokens).device
        buffers = {"tokens": tokens, "present": present, "asked": asked, "sentences": contrasts}
        for name, value in buffers.items():
            self.register_buffer(name, value.to(device), persistent=False)

    def train(self, mode: bool = True) -> Self:
        """The first call, or `eval`, encodes the prompts. Only training needs all wordings."""
        if not self.encoded or (mode and not self.all_wordings):
            self.encoded, self.all_wordings = True, mode
            self._encode()
        return super().train(mode)

    def _choose(self) -> tuple[Tensor, Tensor, Tensor]:
        """Prompts for the decoder to attend to, to select text, and to name each script."""
        (own, general, wordings), scripts = self.counts, len(self.settings.scripts)
        named = own + general + wordings * torch.arange(scripts)
        if not self.training:
            return torch.arange(own), torch.arange(own), named
        others = torch.randint(len(self.tokens), (DRAWN,))
        heard = torch.where(torch.rand(()) < 0.5, torch.arange(DRAWN) % own, others)
        heard = torch.where(torch.rand(()) < 0.2, others[0], heard)
        reworded = torch.randint(wordings, (scripts,)) * (torch.rand(scripts) < 0.7)
        heard = heard if self.settings.free_prompts else torch.arange(own)
        return heard, own + torch.randint(general, (1,)), named + reworded

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        """To B × (kernels + 1 + scripts) × H/2 × W/2 logits."""
        heard, selecting, named = self._choose()
        fused, finer = self.afpn(maps)
        decoded = self.decoder(fused, self.tokens[heard], self.present[heard])
        kernels, matches = self.projectors(
            decoded,
            finer,
            self.asked[heard].mean(0),
            self.sentences[torch.cat([selecting, named])],
        )
        selected, scripts = matches.split([len(selecting), len(named)], 1)
        matches = torch.cat([selected.amax(1, keepdim=True), scripts], 1)
        return torch.cat([kernels, functional.interpolate(matches, scale_factor=8)], 1)
