"""A config's frozen encoders, as their libraries run them in bfloat16 and as sightread does.

usage: python benchmarks/encoder_speed.py [--config NAME] [--set KEY=VALUE] [--batch N]
"""

import argparse

import torch
from timing import best_seconds

from sightread.config.loading import load_config, parse_overrides
from sightread.encoders.ensemble import Ensemble
from sightread.encoders.loading import load_encoder
from sightread.models.devices import choose_device


def stock(spec, device: torch.device) -> torch.nn.Module:
    encoder = load_encoder(spec).to(device, torch.bfloat16, memory_format=torch.contiguous_format)
    for layer in encoder.modules():
        vars(layer).pop("forward", None)  # SAM's own attention again
    return encoder


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", default="mevl-stp")
    parser.add_argument("--set", action="append", default=[])
    parser.add_argument("--batch", type=int, default=16)
    given, device = parser.parse_args(), choose_device("auto")
    config, totals = load_config(given.config, parse_overrides(given.set)), torch.zeros(2)
    for name, spec in config.detector.pretrained.items():
        photos = torch.rand(given.batch, 3, *[spec.size or 1024] * 2, device=device)
        ours = Ensemble({name: spec}, device, config.precision, config.compile)
        seconds = best_seconds(stock(spec, device), photos.bfloat16()), best_seconds(ours, photos)
        totals += (each := 1000 * torch.tensor(seconds) / given.batch)
        print(f"{name}: stock {each[0]:.1f} ms a photo, sightread {each[1]:.1f}")
    print(f"together {totals[0] / totals[1]:.2f} times as fast")


if __name__ == "__main__":
    main()
