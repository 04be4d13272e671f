import shutil

import pytest

from sightread import Spotter
from sightread.storage.files import Folder
from sightread.storage.photo_folders import photos_in
from tests.support.commands import refusal, sightread

pytestmark = pytest.mark.ray


def test_redact_covers_what_matches_copies_no_bad_photo_and_resumes(photos, tmp_path):
    source = shutil.copytree(photos, tmp_path / "photos")
    before = {file: file.read_bytes() for file in source.rglob("*") if file.is_file()}
    arguments = ("redact", source, out := source / "redacted", "--config", "fast", "--workers", 1)
    said = sightread(*arguments, "--pattern", "bread|exit").stderr
    assert "3 redacted photos" in said
    assert "3 photos failed and were not copied" in said

    copies, spotter = photos_in(Folder.at(out)), Spotter.load("fast")
    assert copies == ["a.jpg", "shop [1]/a.jpg", "看板.PNG"]
    texts = [spotter.spot(out / name).text.upper() for name in copies]
    assert not any(word in text for text in texts for word in ("BREAD", "EXIT"))
    assert "CENTRE" in texts[1]
    assert all(file.read_bytes() == content for file, content in before.items())
    assert b"bread" not in (out / ".sightread/_sightread.json").read_bytes()

    written = (out / "a.jpg").stat().st_mtime_ns
    assert "3 redacted photos" in sightread(*arguments, "--pattern", "bread|exit").stderr
    assert (out / "a.jpg").stat().st_mtime_ns == written
    assert "--pattern was" in refusal(*arguments)
