"""Say in one line what is wrong with some settings."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args

from pydantic import BaseModel, ValidationError

KINDS = ("compact", "vlm")  # pydantic puts these into an error's path


def _keys(annotation: Any, prefix: str = "") -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield prefix + name
            yield from _keys(field.annotation, f"{prefix}{name}.")
    for inner in get_args(annotation):
        yield from _keys(inner, prefix)


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    key = ".".join(str(part) for part in problem["loc"] if part not in KINDS)
    keys = list(_keys(model))
    if problem["type"] == "extra_forbidden":
        if key in keys:
            return f"'{key}' is a setting of another kind of reader. Set reader.kind first."
        elsewhere = [known for known in keys if known.endswith(f".{problem['loc'][-1]}")]
        nearest = elsewhere or get_close_matches(key, keys, 1, cutoff=0)
        return f"There is no setting '{key}'. Did you mean '{nearest[0]}'?"
    if problem["type"] == "missing":
        return f"The setting '{key}' is missing. Give it with --set {key}=VALUE."
    return f"The setting '{key}' cannot be {problem['input']!r}. {problem['msg']}."
