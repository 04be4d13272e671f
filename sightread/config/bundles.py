"""One movable folder with every weight and processor that a config names."""

from pathlib import Path

from pyarrow import fs

from sightread.config.folders import config_file, named_models
from sightread.config.loading import FOLDER_FILE
from sightread.config.models import fetch_models, identity, is_default
from sightread.config.schema import Config
from sightread.core.progress import progress_bar
from sightread.models.hub import (
    MODELS_FOLDER,
    ORIGIN_FILE,
    SAFE_FILES,
    adapter_folder,
    model_folder,
    model_name,
)
from sightread.models.weight_files import WEIGHT_KEYS, locate, own_name
from sightread.storage.files import Folder
from sightread.storage.manifests import claim


def write_bundle(config: Config, out: Folder) -> int:
    """Copy a config's models to `out`, and return their size in bytes.

    The config file comes last, so a bundle that was cut off cannot be used.
    """
    fetch_models(config)
    files, names = dict[str, Path | bytes](), dict[str, str]()
    for key, name in named_models(config, ("detector", "reader", "script_readers")).items():
        inside = f"{MODELS_FOLDER}/{key.replace('.', '-')}".removesuffix("-weights")
        if key.endswith(WEIGHT_KEYS):
            inside = own_name(inside, name)
            files[inside] = locate(name)
        else:
            folder = adapter_folder(name) if key.endswith("adapter") else model_folder(name)
            found = (file for kind in SAFE_FILES for file in folder.glob(kind))
            files |= {f"{inside}/{file.name}": file for file in found}
            files[f"{inside}/{ORIGIN_FILE}"] = model_name(name).encode()
        names[key] = inside
    files[FOLDER_FILE] = config_file(config, names)
    with (
        claim(out, "bundle", identity(config), is_default),
        progress_bar("Copying", len(files)) as advance,
    ):
        for name, content in files.items():
            _copy(content, out, name)
            advance(1)
    return sum((out / name).size() for name in files)


def _copy(content: Path | bytes, out: Folder, name: str) -> None:
    if isinstance(content, bytes):
        (out / name).write_bytes(content)
        return
    if out.is_local:
        Path(out.path, name).parent.mkdir(parents=True, exist_ok=True)
    fs.copy_files(  # as a stream, since a model may be larger than memory
        str(content.resolve()), (out / name).path, fs.LocalFileSystem(), out.filesystem
    )
