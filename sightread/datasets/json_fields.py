"""What the JSON label formats share: checked fields, and errors that name the place."""

import json
from typing import Annotated, Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from sightread.datasets.entries import DONT_CARE, Size, as_typed
from sightread.datasets.scenes import Label
from sightread.errors import UsageError


def _paired(numbers: list[float]) -> list[float]:
    if not numbers or len(numbers) % 2:
        raise ValueError(f"expected x,y pairs, not {len(numbers)} numbers")
    return numbers


FlatPoints = Annotated[list[float], AfterValidator(_paired)]
PointList = Annotated[list[tuple[float, float]], Field(min_length=1)]
Box = tuple[float, float, float, float]
PhotoName = Annotated[str, Field(min_length=1)]


class Fields(BaseModel):
    """The base of the formats' JSON objects. Unknown fields are ignored."""

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


Model = TypeVar("Model", bound=Fields)


def load_json(text: str, name: str, first_line: int = 1) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise UsageError(
            f"{name}, line {line}: not JSON at column {error.colno} ({error.msg}). Mend it there."
        ) from error


def checked(model: type[Model], value: Any, where: str) -> Model:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f"[{at}]" if isinstance(at, int) else f".{at}" for at in problem["loc"])
        cause = "expected an object" if problem["type"] == "model_type" else problem["msg"]
        raise UsageError(
            f"{where}{', ' if place else ''}{place.lstrip('.')}: "
            f"{cause.removeprefix('Value error, ')}."
        ) from error


def label_from(points: ArrayLike, text: str | None, ignored: bool = False) -> Label:
    """Build a label. A missing text becomes the empty string: a region for detection only."""
    text = as_typed(text or "")
    polygon = np.array(points, float).reshape(-1, 2)
    return Label(polygon, None if ignored or text == DONT_CARE else text)


def corners(left: float, top: float, right: float, bottom: float) -> list[float]:
    return [left, top, right, top, right, bottom, left, bottom]


def size_from(width: float | None, height: float | None) -> Size | None:
    return (round(width), round(height)) if width and height and min(width, height) >= 1 else None
