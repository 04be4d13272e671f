"""Settings of one frozen encoder."""

from typing import Annotated, Literal, Self

from pydantic import Field, StringConstraints, model_validator

from sightread.core.settings import Settings

EncoderName = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_-]*$")]


class EncoderSettings(Settings):
    kind: Literal["convnext", "open_clip", "dinov2", "sam", "handcrafted"]
    model: str | None = None  # a hub name or a folder
    size: int | None = Field(None, ge=16, le=4096)  # the square that it sees; null for the input
    stages: tuple[Annotated[int, Field(ge=1, le=4)], ...] = Field((2, 3, 4), min_length=1)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        if self.kind != "handcrafted" and not self.model:
            raise ValueError("it needs a model")
        if self.kind not in ("convnext", "open_clip") and not self.size:
            raise ValueError("it needs a size")
        return self
