"""A preset, a YAML file or a folder, with overrides, to validated settings."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import yaml
from pydantic import ValidationError

from sightread import configs
from sightread.config.messages import explain
from sightread.config.schema import Config
from sightread.detection.networks import stored_settings
from sightread.errors import UsageError
from sightread.models.hub import MODELS_FOLDER
from sightread.models.weight_files import locate
from sightread.storage.downloads import is_remote, joined, local_copy
from sightread.storage.files import Folder
from sightread.storage.manifests import read_manifest
from sightread.storage.text_files import read_text

PRESETS = Path(configs.__file__).parent
FOLDER_FILE = "config.yaml"
DETECTOR_FILE, READER_FILE, ADAPTER_FOLDER = "detector.safetensors", "reader.safetensors", "adapter"
INLETS_FILE = "inlets.safetensors"
STUDENT_FILE, ONNX_READER_FILE = "detector.onnx", "reader.onnx"
OWN_FILES = (
    DETECTOR_FILE,
    INLETS_FILE,
    READER_FILE,
    ADAPTER_FOLDER,
    STUDENT_FILE,
    ONNX_READER_FILE,
)
PATH_KEYS = ("weights", "inlets", "model", "adapter", "fonts", "materials")
Tree = dict[str, Any]


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.yaml"))


def recipe_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("recipes/*.yaml"))


def load_config(
    name: str | os.PathLike[str] = "default", overrides: Mapping[str, object] | None = None
) -> Config:
    """Load and validate a config. `overrides` has dotted keys: `{"reader.model": "…"}`."""
    tree = _remote_tree(str(name)) if is_remote(name) else _read_tree(_locate(name, Path()), ())
    for key, value in (overrides or {}).items():
        for part in reversed(key.split(".")):
            value = {part: value}
        tree = _merged(tree, _anchored(value, Path.cwd()))
    detector = tree.get("detector")
    if isinstance(detector, dict) and isinstance(weights := detector.get("weights"), str):
        tree["detector"] = _merged(stored_settings(locate(weights)).model_dump(), detector)
    try:
        return Config.model_validate(tree)
    except ValidationError as error:
        raise UsageError(explain(error, Config)) from error


def parse_overrides(assignments: Iterable[str]) -> dict[str, object]:
    """Parse `key=value` pairs, where the value is YAML or else plain text."""
    overrides = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not (equals and key.strip() and text.strip()):
            raise UsageError(
                f"--set takes key=value, such as min_confidence=0.8, not {assignment!r}."
            )
        try:
            plain = not text.startswith(("{", "[")) and (": " in text or "#" in text)
            overrides[key.strip()] = text if plain else yaml.safe_load(text)
        except yaml.YAMLError:
            overrides[key.strip()] = text
    return overrides


def _locate(name: str | os.PathLike[str], beside: Path) -> Path:
    if name in preset_names():
        return PRESETS / f"{name}.yaml"
    if name in recipe_names():
        return PRESETS / f"recipes/{name}.yaml"
    path = beside / Path(name).expanduser()
    if path.is_dir():
        read_manifest(Folder.at(path))  # refuses what a newer release wrote
        if not (path / FOLDER_FILE).exists():
            raise UsageError(
                f"{name} holds no {FOLDER_FILE}. Name a folder that `train` or `bundle` wrote."
            )
        return path / FOLDER_FILE
    if path.exists():
        return path
    near = "".join(
        f" Did you mean '{match}'?"
        for match in get_close_matches(str(name), preset_names() + recipe_names(), 1)
    )
    raise UsageError(f"'{name}' is no file, folder or preset ({', '.join(preset_names())}).{near}")


class _Loader(yaml.SafeLoader):
    """YAML forbids a repeated key, but PyYAML would keep the last one in silence."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = Counter[str]()
        for key, _ in node.value:
            seen[str(key.value)] += 1
            if seen[str(key.value)] > 1:
                raise yaml.MarkedYAMLError(
                    problem=f"'{key.value}' is set twice", problem_mark=key.start_mark
                )
        return super().construct_mapping(node, deep)


def _read_tree(path: Path, children: tuple[Path, ...]) -> Tree:
    """Read a file over the one that it `extends`, which is `default` if unsaid."""
    path = path.resolve()
    if path in children:
        raise UsageError(f"{path} extends itself. Break the circle.")
    try:
        tree = yaml.load(read_text(path), _Loader) or {}
    except yaml.YAMLError as error:
        mark, problem = (
            getattr(error, "problem_mark", None),
            getattr(error, "problem", "it is not YAML"),
        )
        raise UsageError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: {problem}."
        ) from error
    if not isinstance(tree, dict):
        raise UsageError(f"{path} must hold settings, one `key: value` a line.")
    parent = tree.pop("extends", "default")
    base = _read_tree(_locate(str(parent), path.parent), (*children, path)) if parent else {}
    return dict(_merged(base, _anchored(tree, path.parent)))


def _remote_tree(uri: str) -> Tree:
    return dict(_addressed(_read_tree(_locate(local_copy(uri), Path()), ()), uri))


def _addressed(value: Any, uri: str, key: str = "") -> Any:
    """Give a remote folder's own files their URIs, for each worker to fetch."""
    if isinstance(value, dict):
        return {name: _addressed(inner, uri, name) for name, inner in value.items()}
    if key in PATH_KEYS and isinstance(value, str):
        if value.startswith(f"{MODELS_FOLDER}/"):
            return joined(uri, value)
        if (name := Path(value).name) in OWN_FILES:
            return joined(uri, name)
    return value


def _anchored(value: Any, folder: Path, key: str = "") -> Any:
    """Make paths absolute, so that they hold in workers too. Other names stay as they are."""
    if isinstance(value, dict):
        return {name: _anchored(inner, folder, name) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_anchored(inner, folder, key) for inner in value]
    if key in PATH_KEYS and isinstance(value, str | Path):
        path = folder / Path(value).expanduser()
        return str(path.resolve()) if os.path.exists(path) else str(value)  # noqa: PTH110 (never raises)
    return value


def _merged(base: Any, change: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    if change.get("kind", base.get("kind")) != base.get("kind"):
        return change  # another kind of reader shares no settings with this one
    return base | {key: _merged(base.get(key), value) for key, value in change.items()}
