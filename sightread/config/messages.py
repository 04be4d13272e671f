"""Say in one line what is wrong with some settings."""

from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError

from sightread.detection.networks import ARCHITECTURES

# Where pydantic puts the kind of detector or reader in an error's path.
KIND_AT = {"detector": 1, "reader": 1, "script_readers": 2}


def _keys(annotation: Any, near: list[str], prefix: tuple[str, ...] = ()) -> Iterator[str]:
    """Every setting. Where the user chooses a name, as of an encoder, it is taken from `near`."""
    if get_origin(annotation) in (dict, tuple):
        prefix = (*prefix, near[len(prefix)] if len(near) > len(prefix) + 1 else "NAME")
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        for name, field in annotation.model_fields.items():
            yield ".".join((*prefix, name))
            yield from _keys(field.annotation, near, (*prefix, name))
    for inner in get_args(annotation):
        yield from _keys(inner, near, prefix)


def explain(error: ValidationError, model: type[BaseModel]) -> str:
    problem = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    parts = [str(part) for part in problem["loc"]]
    if parts and (at := KIND_AT.get(parts[0])):
        del parts[at : at + 1]
    key, keys = ".".join(parts), list(_keys(model, parts))
    match problem["type"]:
        case "extra_forbidden" if key in keys and parts[0] == "detector":
            owner = next(one for one in ARCHITECTURES if parts[1] in one.model_fields)
            return f"'{key}' is a setting of another network. Use --config {owner.preset}."
        case "extra_forbidden" if key in keys:
            reader = ".".join(parts[: KIND_AT.get(parts[0])])
            return f"'{key}' is a setting of another kind of reader. Set {reader}.kind first."
        case "extra_forbidden":
            elsewhere = [known for known in keys if known.endswith(f".{parts[-1]}")]
            nearest = get_close_matches(key, elsewhere or keys, 1, cutoff=0)
            return f"There is no setting '{key}'. Did you mean '{nearest[0]}'?"
        case "missing":
            return f"The setting '{key}' is missing. Give it with --set {key}=VALUE."
        case "value_error":
            return f"The {key or 'config'} is not valid: {problem['ctx']['error']}."
        case "union_tag_invalid":
            chosen, known = problem["ctx"]["tag"], problem["ctx"]["expected_tags"]
            return f"There is no kind of {key} named '{chosen}'. There are {known}."
    return f"The setting '{key}' cannot be {problem['input']!r}. {problem['msg']}."
