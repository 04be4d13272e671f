"""What bundles and trained folders share: a config file that names the folder's own files."""

from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from operator import getitem
from typing import Any

import yaml

from sightread.config.schema import Config
from sightread.models.weight_files import WEIGHT_KEYS

MODEL_KEYS = (*WEIGHT_KEYS, "model", "adapter")


def named_models(config: Config, groups: Iterable[str] = ("detector", "reader")) -> dict[str, str]:
    """Every weights file, pretrained model and adapter that these groups name, by dotted key."""

    def below(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, str]]:
        for key, value in tree.items():
            if isinstance(value, dict):
                yield from below(value, f"{prefix}{key}.")
            elif value and key in MODEL_KEYS:
                yield prefix + key, value

    return dict(below(config.model_dump(include=set(groups)), ""))


def config_file(config: Config, changes: Mapping[str, object]) -> bytes:
    """YAML that extends nothing, with `changes` by dotted key."""
    tree = config.model_dump(mode="json")
    for key, value in changes.items():
        *groups, name = key.split(".")
        reduce(getitem, groups, tree)[name] = value
    return yaml.safe_dump({"extends": None, **tree}, sort_keys=False, allow_unicode=True).encode()
