"""Finding a weight file and reading its description, without torch."""

from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from sightread.downloads import is_remote, local_copy
from sightread.errors import SightreadError, UsageError, first_line

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent
Spec = TypeVar("Spec", bound=BaseModel)


def locate(name: str) -> Path:
    """A shipped file by its name, or any file by its path or URI."""
    if is_remote(name):
        return local_copy(name)
    shipped = SHIPPED / f"{name}.safetensors"
    path = (
        shipped
        if name.replace("-", "").isalnum() and shipped.is_file()
        else Path(name).expanduser()
    )
    if not path.is_file():
        raise UsageError(f"There is no weights file {name}. Check the path.")
    return path


def read_spec(path: Path, kind: type[Spec]) -> Spec:
    try:
        with safe_open(path, "np") as file:
            metadata = file.metadata() or {}
        if int(metadata["format_version"]) > FORMAT_VERSION:
            raise SightreadError(f"{path} was written by a newer sightread. Upgrade to use it.")
        return kind.model_validate_json(metadata["spec"])
    except SafetensorError as error:
        raise SightreadError(f"{path} is not a safetensors file ({first_line(error)}).") from error
    except (KeyError, ValidationError) as error:
        stage = kind.__name__.removesuffix("Spec").lower()
        raise SightreadError(f"{path} does not hold the weights of a sightread {stage}.") from error
