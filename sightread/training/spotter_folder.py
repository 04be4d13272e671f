"""Write a whole spotter to a folder that `--config` accepts."""

from sightread.config.folders import config_file, named_models
from sightread.config.loading import ADAPTER_FOLDER, FOLDER_FILE
from sightread.config.schema import Config
from sightread.models.hub import adapter_folder
from sightread.models.weight_files import WEIGHT_KEYS, locate, own_name
from sightread.storage.files import Folder
from sightread.training.tasks.base import Export

ADAPTER_FILES = ("adapter_config.json", "adapter_model.safetensors")


def _untrained_parts(config: Config, trained: Export) -> Export:
    """Copies of the weights that the run left alone, so that the folder depends on no other."""
    files, settings = {}, dict[str, object]()
    for key, name in named_models(config).items():
        group, _, kind = key.rpartition(".")
        if kind in WEIGHT_KEYS and f"{group}.weights" not in trained.settings:
            settings[key] = copy = own_name(group if kind == "weights" else kind, name)
            files[copy] = locate(name).read_bytes()
        elif kind == "adapter":
            settings[key], folder = ADAPTER_FOLDER, adapter_folder(name)
            files |= {
                f"{ADAPTER_FOLDER}/{file}": (folder / file).read_bytes() for file in ADAPTER_FILES
            }
    return Export(files, settings)


def write_spotter(folder: Folder, config: Config, trained: Export) -> None:
    kept = _untrained_parts(config, trained)
    for name, content in (kept.files | trained.files).items():
        (folder / name).write_bytes(content)
    (folder / FOLDER_FILE).write_bytes(config_file(config, kept.settings | trained.settings))
