"""sightread and RapidOCR behind one call, on one thread, for the benchmarks that compare them."""

import argparse
import logging
import time
from typing import NamedTuple

import cv2
import numpy as np

from sightread import Spotter
from sightread.config.loading import parse_overrides


class Token(NamedTuple):
    text: str | None
    confidence: float
    polygon: np.ndarray
    script: str | None = None


def add_tool_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", default="fast", help="a config, or `rapidocr`")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")


class Tool:
    """Maps a file's bytes to its tokens in reading order, and counts the processor's seconds."""

    def __init__(self, given: argparse.Namespace) -> None:
        logging.disable(logging.WARNING)
        cv2.setNumThreads(1)
        self.seconds, self.photos = 0.0, 0
        if given.config == "rapidocr":
            from rapidocr import RapidOCR

            self.engine = RapidOCR(params={"EngineConfig.onnxruntime.intra_op_num_threads": 1})
            self.read = self._theirs
            return
        self.spotter = Spotter.load(
            given.config, overrides=parse_overrides(given.set), device="cpu"
        )
        self.read = self._ours
        if self.spotter.config.needs_torch:
            import torch

            torch.set_num_threads(1)

    def _ours(self, content: bytes) -> list[Token]:
        return [
            Token(word.text, word.confidence or 0, np.array(word.polygon), word.script)
            for word in self.spotter.spot(content).instances
        ]

    def _theirs(self, content: bytes) -> list[Token]:
        """Each word has its line's polygon and confidence."""
        found = self.engine(content)
        lines = zip(found.txts, found.scores, found.boxes, strict=True) if found.txts else ()
        return [Token(word, score, box) for text, score, box in lines for word in text.split()]

    def __call__(self, content: bytes) -> list[Token]:
        began = time.process_time()
        tokens = self.read(content)
        self.seconds, self.photos = self.seconds + time.process_time() - began, self.photos + 1
        return tokens

    @property
    def cost(self) -> str:
        return f"{self.seconds / self.photos:.3f} core-seconds a photo"
