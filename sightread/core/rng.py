"""Seeded randomness, with the draws that synthesis and augmentation need."""

import math
import random

import numpy as np


class Rng(random.Random):
    def chance(self, probability: float) -> bool:
        return self.random() < probability

    def scale(self, low: float, high: float) -> float:
        """Log-uniform: halving is as likely as doubling."""
        return math.exp(self.uniform(math.log(low), math.log(high)))

    def sign(self) -> int:
        return self.choice((-1, 1))

    def weighted(self, **weights: float) -> str:
        return self.choices(list(weights), list(weights.values()))[0]

    def arrays(self) -> np.random.Generator:
        return np.random.default_rng(self.getrandbits(64))
