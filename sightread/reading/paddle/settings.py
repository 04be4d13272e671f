"""Settings of a PaddlePaddle recogniser."""

from pathlib import Path
from typing import Literal

from sightread.errors import UsageError
from sightread.models.hub import PADDLE_FILES, model_folder
from sightread.reading.base import Reader, ReaderSettings


class PaddleReaderSettings(ReaderSettings):
    kind: Literal["paddle"]
    model: str  # a hub name, or a folder with inference.onnx and inference.yml

    @property
    def needs_torch(self) -> bool:
        return False

    def fetch(self) -> list[Path]:
        folder = model_folder(self.model)
        if not all((folder / name).is_file() for name in PADDLE_FILES):
            raise UsageError(
                f"{self.model} is no PaddlePaddle recogniser in ONNX, "
                f"which has {' and '.join(PADDLE_FILES)}."
            )
        return [folder]

    def load(self, device: str, granularity: str, compiled: bool = False) -> Reader:
        from sightread.reading.paddle.reader import PaddleReader

        return PaddleReader(self.fetch()[0], in_words=granularity == "word")
