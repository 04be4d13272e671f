import logging

from hypothesis import given
from hypothesis import strategies as st

from sightread.storage import listing
from sightread.storage.file_names import name_inside
from sightread.storage.files import Folder


def test_no_link_leads_out_of_a_folder_in_silence(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(listing.log, "handlers", [caplog.handler])
    for name in ("in/a.png", "private.png", "disk/b.png"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    for name, target in {"up": "..", "here": ".", "itself": "itself", "more": "../disk"}.items():
        (tmp_path / "in" / name).symlink_to(target)
    with caplog.at_level(logging.INFO, "sightread"):
        assert Folder.at(tmp_path / "in").files() == ["a.png", "itself", "more/b.png"]
    assert f"Passed over the link {tmp_path}/in/up" in caplog.text
    assert f"Following the link {tmp_path}/in/more to {tmp_path}/disk" in caplog.text


@given(st.lists(st.sampled_from(["..", "", "a", "é" * 126, "x" * 247]), max_size=4))
def test_a_name_made_from_any_image_fits_inside_its_folder(parts):
    image = "/".join(parts)
    first, second = (name_inside(image + end, ".spotted.jpg") for end in "12")
    assert first != second
    assert first.endswith(".spotted.jpg")
    assert all(0 < len(part.encode()) <= 255 and part != ".." for part in first.split("/"))
