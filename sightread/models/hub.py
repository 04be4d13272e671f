"""Pretrained models, by Hugging Face name or from a folder."""

from pathlib import Path

from sightread.errors import SightreadError, UsageError, first_line
from sightread.models.weight_files import SHIPPED
from sightread.storage.downloads import is_remote, local_copy

PADDLE_FILES = "inference.onnx", "inference.yml"
# Never pickles, and never code.
SAFE_FILES = ["*.safetensors", "*.json", "*.txt", "*.jinja", "*.model", *PADDLE_FILES]
MODELS_FOLDER, ORIGIN_FILE = "models", "sightread-origin.txt"  # in a bundle


def model_folder(name: str) -> Path:
    """Where the model's files are, downloading them once. A cached model needs no network."""
    if is_remote(name):
        return local_copy(name)
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    if folder.is_absolute() or name.startswith("."):
        raise UsageError(f"The model folder {name} does not exist. Check the path.")
    return _from_hub(name)


def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download  # slow to import, and `fast` does without it
    from huggingface_hub.errors import LocalEntryNotFoundError

    try:
        cached = Path(snapshot_download(name, allow_patterns=SAFE_FILES, local_files_only=True))
        if _is_whole(cached):
            return cached
    except (LocalEntryNotFoundError, ValueError):
        pass
    try:
        folder = Path(snapshot_download(name, allow_patterns=SAFE_FILES, ignore_patterns="*/*"))
    except Exception as error:  # the hub's client raises its own, its HTTP library's and the OS's
        raise _unavailable(name, first_line(error)) from error
    if not _is_whole(folder):
        raise _unavailable(name, "no complete weights in safetensors or ONNX")
    return folder


def adapter_folder(name: str) -> Path:
    """A shipped adapter by its name, or any other as `model_folder` finds it."""
    shipped = name.replace("-", "").isalnum() and (SHIPPED / name).is_dir()
    return SHIPPED / name if shipped else model_folder(name)


def model_name(name: str) -> str:
    """The name that identifies a model. One in a bundle keeps the name that it was copied from."""
    if f"/{MODELS_FOLDER}/" in name and (origin := model_folder(name) / ORIGIN_FILE).exists():
        return origin.read_text("utf-8")
    return name


def _is_whole(folder: Path) -> bool:
    """False after a download that was cut short."""
    if all((folder / name).exists() for name in PADDLE_FILES):
        return True
    files = list(folder.glob("*.safetensors"))
    totals = [int(file.stem.rpartition("-of-")[2]) for file in files if "-of-" in file.stem]
    return len(files) >= max(totals, default=1) and any(folder.glob("*config.json"))


def _unavailable(name: str, cause: str) -> SightreadError:
    return SightreadError(
        f"Cannot download {name} from huggingface.co ({cause[:120]}). "
        "Check the name and the network, or name a folder that holds the model."
    )
