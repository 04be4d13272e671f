"""The base of every group of settings."""

from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

Precision = Literal["auto", "float32"]


class Settings(BaseModel):
    """Frozen and validated. An unknown key is an error."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    def replace(self, **changes: object) -> Self:
        return self.model_validate({**dict(self), **changes})


def without_nulls(named: object) -> object:
    """A group whose names the user chooses, less the entries that are set to null."""
    if isinstance(named, dict):
        return {name: value for name, value in named.items() if value is not None}
    return named
