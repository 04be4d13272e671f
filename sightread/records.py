"""The one record: the Python object, the JSON line and the Parquet row."""

from pydantic import BaseModel, ConfigDict


class Instance(BaseModel):
    """One word, or one line if the detector was trained on lines.

    `polygon` is in pixels of the photo as a viewer shows it. It starts at the text's top left as
    it is read and runs along the top edge first.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    polygon: list[tuple[float, float]]
    text: str | None = None
    confidence: float | None = None
    detection_score: float
    line: int
    script: str | None = None


class Result(BaseModel):
    """One photo's instances in reading order, or the `error` that kept it from being read."""

    model_config = ConfigDict(frozen=True)

    image: str
    width: int | None = None
    height: int | None = None
    error: str | None = None
    instances: list[Instance] = []

    @property
    def text(self) -> str:
        """All that was read, a line for each line."""
        lines: dict[int, list[str]] = {}
        for instance in self.instances:
            if instance.text:
                lines.setdefault(instance.line, []).append(instance.text)
        return "\n".join(" ".join(words) for words in lines.values())
