"""One movable folder with every weight and processor that a config names."""

from pathlib import Path
from typing import Any

import yaml
from pyarrow import fs

from sightread.config.loading import FOLDER_FILE
from sightread.config.models import WEIGHT_KEYS, adapter_folder, fetch_models, identity
from sightread.config.schema import Config
from sightread.core.progress import progress_bar
from sightread.models.hub import MODELS_FOLDER, ORIGIN_FILE, SAFE_FILES, model_folder, model_name
from sightread.models.weight_files import locate, own_name
from sightread.storage.files import Folder
from sightread.storage.manifests import claim


def write_bundle(config: Config, out: Folder) -> int:
    """Returns its size in bytes. The config comes last, so a cut-off bundle cannot be used."""
    fetch_models(config)
    files = dict[str, Path | bytes]()
    tree = config.model_dump(mode="json")
    tree |= {stage: _gathered(tree[stage], stage, files) for stage in ("detector", "reader")}
    text = yaml.safe_dump({"extends": None, **tree}, sort_keys=False, allow_unicode=True)
    files[FOLDER_FILE] = text.encode()
    with claim(out, "bundle", identity(config)), progress_bar("Copying", len(files)) as advance:
        for name, content in files.items():
            _copy(content, out, name)
            advance(1)
    return sum((out / name).size() for name in files)


def _gathered(settings: Any, place: str, files: dict[str, Path | bytes]) -> Any:
    """The settings with names inside the bundle. What they named is added to `files`."""
    if not isinstance(settings, dict):
        return settings
    gathered = {key: _gathered(value, f"{place}-{key}", files) for key, value in settings.items()}
    for key in filter(settings.get, WEIGHT_KEYS):
        stem = f"{MODELS_FOLDER}/{place}-{key}".removesuffix("-weights")
        gathered[key] = own_name(stem, settings[key])
        files[gathered[key]] = locate(settings[key])
    for key, folder_of in (("model", model_folder), ("adapter", adapter_folder)):
        if name := settings.get(key):
            gathered[key] = inside = f"{MODELS_FOLDER}/{place}-{key}"
            found = (file for kind in SAFE_FILES for file in folder_of(name).glob(kind))
            files |= {f"{inside}/{file.name}": file for file in found}
            files[f"{inside}/{ORIGIN_FILE}"] = model_name(name).encode()
    return gathered


def _copy(content: Path | bytes, out: Folder, name: str) -> None:
    if isinstance(content, bytes):
        (out / name).write_bytes(content)
        return
    if out.is_local:
        Path(out.path, name).parent.mkdir(parents=True, exist_ok=True)
    fs.copy_files(  # as a stream, since a model may be larger than memory
        str(content.resolve()), (out / name).path, fs.LocalFileSystem(), out.filesystem
    )
