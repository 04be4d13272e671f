"""Write a whole spotter to a folder that `--config` accepts."""

from functools import reduce
from operator import getitem

import yaml

from sightread.config.loading import ADAPTER_FOLDER, FOLDER_FILE, INLETS_FILE
from sightread.config.models import adapter_folder
from sightread.config.schema import Config, SecondLookSettings, VlmSettings
from sightread.models.weight_files import locate, own_name
from sightread.storage.files import Folder
from sightread.training.tasks.base import Export

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


def adapter_key(vlm: VlmSettings) -> str:
    return "reader.second_look.adapter" if isinstance(vlm, SecondLookSettings) else "reader.adapter"


def _untrained_parts(config: Config, trained: Export) -> Export:
    """Copied in, so that the folder outlives the place they came from and the next release."""
    files, settings = {}, dict[str, object]()
    for stage in ("detector", "reader"):
        key, weights = f"{stage}.weights", getattr(getattr(config, stage), "weights", None)
        if weights and key not in trained.settings:
            settings[key] = name = own_name(stage, weights)
            files[name] = locate(weights).read_bytes()
    if config.detector.inlets and "detector.weights" not in trained.settings:
        files[INLETS_FILE] = locate(config.detector.inlets).read_bytes()
        settings["detector.inlets"] = INLETS_FILE
    if config.vlm and config.vlm.adapter:
        folder = adapter_folder(config.vlm.adapter)
        files |= {
            f"{ADAPTER_FOLDER}/{name}": (folder / name).read_bytes() for name in ADAPTER_FILES
        }
        settings[adapter_key(config.vlm)] = ADAPTER_FOLDER
    return Export(files, settings)


def write_spotter(folder: Folder, config: Config, trained: Export) -> None:
    kept = _untrained_parts(config, trained)
    for name, content in (kept.files | trained.files).items():
        (folder / name).write_bytes(content)
    tree = config.model_dump(mode="json")
    for key, value in (kept.settings | trained.settings).items():
        *groups, name = key.split(".")
        reduce(getitem, groups, tree)[name] = value
    text = yaml.safe_dump({"extends": None, **tree}, sort_keys=False, allow_unicode=True)
    (folder / FOLDER_FILE).write_bytes(text.encode())
