"""Open a job's folder as its only writer, and refuse to mix other work into it unasked."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from pyarrow import fs

from sightread.config.models import is_default
from sightread.errors import UsageError
from sightread.jobs.ledger import Ledger
from sightread.jobs.merging import close_round
from sightread.results.plan import LEDGER, PROGRESS
from sightread.storage import manifests
from sightread.storage.files import Folder
from sightread.storage.locks import LOCK, only_writer

Settings = dict[str, Any]
OTHER_OPTIONS = "Use the same settings, or a new folder."
OTHER_SOURCE = "Use a new folder or, if the photos have only moved, add --moved."
OTHER_MODEL = "Use the same settings or a new folder, or add --switch-model to go on with these."


@dataclass(frozen=True)
class Consent:
    """The differences from earlier runs that the user has asked for."""

    moved: bool = False
    other_model: Literal["no", "this run", "from now on"] = "no"


def _parted(settings: Mapping[str, Any]) -> tuple[Settings, Settings, Settings]:
    """The source, the options and the model. Limits only decide which photos are error rows."""
    source, options, model = Settings(), Settings(), Settings()
    for key, value in json.loads(json.dumps(settings)).items():
        if not key.startswith("limits."):
            (source if key == "source" else options if key.startswith("--") else model)[key] = value
    return source, options, model


def _checked_manifest(
    out: Folder, kind: str, settings: Mapping[str, Any], consent: Consent
) -> Settings | None:
    if (manifest := manifests.read_manifest(out)) is None:
        manifests.check_empty(out)
        if consent.other_model == "this run":
            raise UsageError(f"{out.uri} holds no job whose photos could be redone.")
        return None
    if manifest["kind"] != kind:
        raise UsageError(f"{out.uri} is a folder of {manifest['kind']}. Name a new one.")
    for stored, wanted, allowed, mend in zip(
        _parted(manifest["settings"]),
        _parted(settings),
        (consent.moved, False, consent.other_model != "no"),
        (OTHER_SOURCE, OTHER_OPTIONS, OTHER_MODEL),
        strict=True,
    ):
        if not allowed and (found := manifests.differences(stored, wanted, is_default)):
            raise manifests.made_differently(out, found, mend)
    return manifest


def _model_id(model: Settings, known: dict[str, Settings]) -> str:
    """The id of these settings among the `known` ones, to which new ones are added."""
    for name, other in known.items():
        if not manifests.differences(other, model, is_default):
            return name
    name = hashlib.sha256(json.dumps(model, sort_keys=True).encode()).hexdigest()[:8]
    known[name] = model
    return name


def _record_settings(
    ledger: Ledger, kind: str, settings: Mapping[str, Any], old: Settings | None, consent: Consent
) -> None:
    """Write the manifest, with every model that has made rows."""
    source, options, model = _parted(settings)
    old_source, _, main = _parted(old["settings"]) if old else (source, options, model)
    models: dict[str, Settings] = old.get("models", {}) if old else {}
    if consent.other_model == "from now on" and not any(one.part_bytes for one in ledger.shards):
        models, main = (models if ledger.plan.first_model else {}), model
    _model_id(main, models)
    ledger.model = _model_id(model, models)
    if ledger.shards and source != old_source:
        ledger.plan.moved = True
        ledger.save()
    main = model if consent.other_model == "from now on" else main
    ledger.verify()
    manifests.write_manifest(
        ledger.folder, kind, source | options | main, manifests.NEWEST_FORMAT, models=models
    )
    if len(models) > 1:
        ledger.trace(next(iter(models)))


@contextmanager
def open_ledger(
    out: Folder, settings: Mapping[str, Any], kind: str = "results", consent: Consent = Consent()
) -> Iterator[Ledger]:
    """A job that ends before it has planned anything leaves `out` free for a mended command."""
    was_there = out.kind() != fs.FileType.NotFound
    _checked_manifest(out, kind, settings, consent)
    with only_writer(out) as verify:
        manifest = _checked_manifest(out, kind, settings, consent)
        ledger = Ledger.load(out, verify)
        if manifest and manifest["format_version"] == 1 and ledger.shards:
            written = (out / LEDGER).info().mtime_ns / 1e9
            ledger.plan.unstamped_at = ledger.plan.unstamped_at or written
        if ledger.shards:
            close_round(ledger)
        _record_settings(ledger, kind, settings, manifest, consent)
        try:
            yield ledger
        finally:
            if not ledger.shards and not (out / LEDGER).exists():
                _clear(out, was_there)


def _clear(out: Folder, was_there: bool) -> None:
    drafts = [f"_shards/{name}" for name in out.child("_shards").walk()]
    for name in (*drafts, PROGRESS, manifests.MANIFEST, *[LOCK] * out.is_local):
        with suppress(OSError):
            out.filesystem.delete_file((out / name).path)
    if out.is_local:
        for folder in (Path(out.path, "_shards"), *[Path(out.path)] * (not was_there)):
            with suppress(OSError):  # only an empty one goes
                folder.rmdir()
