"""Sources, shards and parts, with the workers' steps run in this process."""

import datetime
import decimal
import errno
import os
import tarfile
import time

import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import parquet

from sightread.errors import OutageError, SightreadError, UsageError
from sightread.exporting.export import export
from sightread.jobs.globs import compile_glob
from sightread.jobs.source import Source
from sightread.storage import locks, retries
from tests.support.archives import dot, table_file, tar_of
from tests.support.jobs import write


@pytest.mark.parametrize(
    ("pattern", "names"),
    [
        ("", "2023/c.png 2024/d.png 2024/may/e.png a.png b.PNG shop_[1]/f.png"),
        ("*.png", "a.png"),
        ("*.{png,PNG}", "a.png b.PNG"),
        ("**/[c-e].png", "2023/c.png 2024/d.png 2024/may/e.png"),
        ("{2020..2023}/*", "2023/c.png"),
        ("202?", "2023/c.png 2024/d.png 2024/may/e.png"),
        ("shop [1]", "f.png"),
        ("shop [1]/*.png", "f.png"),
        ("2023/c.png", "c.png"),
    ],
)
def test_folders_patterns_and_single_photos_are_sources(annotate, tree, pattern, names):
    assert list(annotate(tree / pattern)) == [name.replace("_", " ") for name in names.split()]


@given(st.text(st.characters(exclude_characters="*?[{"), max_size=12), st.text(max_size=12))
def test_a_pattern_without_wildcards_matches_itself_alone(pattern, name):
    assert compile_glob(pattern).fullmatch(pattern)
    assert bool(compile_glob(pattern).fullmatch(name)) == (name == pattern)


def test_a_list_is_read_as_people_save_it(annotate, tree):
    lines = ["a.png", "", f'"{tree}/b.PNG"', " ./2023/c.png ", f"file://{tree}/a.png", "a.png", "x"]
    (tree / "list.txt").write_text("\r\n".join(lines), "utf-8-sig")
    assert annotate(tree / "list.txt") == {
        "./2023/c.png": 12,
        f"{tree}/b.PNG": 11,
        "a.png": 10,
        f"file://{tree}/a.png": 10,
        "x": "the file cannot be opened: No such file or directory",
    }


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("list.txt", "a.png".encode("utf-16"), "not UTF-8"),
        ("list.txt", b"https://127.0.0.1/a.png", "download the photo first"),
        ("list.txt", b"\n", "holds no photos"),
        ("list.csv", b"id,path", "one path a line"),
        ("cut.parquet", b"PAR1", "cannot be read as Parquet"),
    ],
)
def test_a_wrong_source_is_refused_and_leaves_the_folder_free(
    annotate, tree, name, content, message
):
    with pytest.raises(UsageError, match=message):
        annotate(write(tree, {name: content}) / name)
    assert annotate(tree / "a.png") == {"a.png": 10}


def test_only_what_is_left_is_done_wherever_photos_are_added(annotate, tree):
    out = tree / "results"
    annotate(tree, out, blocks=1)
    assert len(annotate(tree, out)) == 6
    assert len(annotate.seen) == 3
    write(tree, {"0.png": dot(30), "2024/z.png": dot(31)})
    assert len(annotate(tree, out)) == 8
    assert annotate.seen == ["0.png", "2024/z.png"]
    assert len(list(out.glob("*.parquet"))) == 3


def test_failed_photos_are_redone_only_when_asked_and_never_lost_meanwhile(annotate, tree):
    first = annotate(write(tree, {"a.png": b"", "b.PNG": b""}))
    annotate(tree, errors=True, blocks=0)
    assert (annotate(tree), annotate.seen) == (first, [])
    assert annotate(tree, errors=True) == first
    assert sorted(annotate.seen) == ["a.png", "b.PNG"]


def test_the_parts_are_the_truth_when_the_ledger_lags_or_one_is_lost(annotate, tree, tmp_path):
    annotate(tree, blocks=0)
    lagging = (tmp_path / "out/_shards.json").read_bytes()
    whole = annotate(tree)
    write(tmp_path, {"out/_shards.json": lagging})
    assert (annotate(tree), annotate.seen) == (whole, [])
    write(tmp_path, {"out/part-000001.parquet": b"damaged"})
    with pytest.raises(SightreadError, match="Delete it and annotate again"):
        annotate(tree)
    (tmp_path / "out/part-000001.parquet").unlink()
    assert (annotate(tree), len(annotate.seen)) == (whole, 2)


SAMPLES = {"./1.png": dot(1), "1.json": b"{}", "1.cls": b"3", "d/2.left.png": dot(2)}


def test_tar_shards_are_named_by_key_and_never_opened_again(annotate, tmp_path, monkeypatch):
    shards = {
        "0.tar": tar_of(SAMPLES | {"1.jpg": dot(3), "._1.png": b"", "4.png": b""}),
        "more/1.tar.gz": tar_of(SAMPLES, "w:gz"),
        "2.tar": tar_of({"notes.txt": b""}),
        "0.parquet": b"what img2dataset puts beside its shards",
    }
    annotate(write(tmp_path / "in", shards), blocks=1)
    done = annotate(tmp_path / "in")
    assert done == {
        "0.tar/1": 1,
        "0.tar/1.jpg": 3,
        "0.tar/4": "the file is empty",
        "0.tar/d/2.left": 2,
        "2.tar": "the tar holds no photos",
        "more/1.tar.gz/1": 1,
        "more/1.tar.gz/d/2.left": 2,
    }
    assert "0.tar/1" not in annotate.seen
    monkeypatch.delattr(tarfile, "open")
    assert (annotate(tmp_path / "in"), annotate.seen) == (done, [])


@pytest.mark.parametrize("cut", [1024, 1100, 1560])
def test_a_cut_off_tar_is_an_error_row_until_it_is_whole(annotate, tmp_path, cut):
    whole = tar_of({"1.png": dot(1), "2.png": dot(2)})
    done = annotate(write(tmp_path, {"a.tar": whole[:cut]}) / "a.tar")
    assert done.pop("a.tar").startswith("the tar is cut off or damaged")
    assert done == {"a.tar/1": 1}
    assert annotate(write(tmp_path, {"a.tar": whole}) / "a.tar") == {"a.tar/1": 1, "a.tar/2": 2}
    assert annotate.seen == ["a.tar/2"]


def test_the_users_columns_keep_their_types_and_join_back(annotate, tmp_path):
    own = {
        "id": pa.array(range(2**40, 2**40 + 10)),
        "width": pa.array(range(10), pa.int16()),
        "taken": pa.array([datetime.datetime(2024, 5, 1)] * 10, pa.timestamp("ms", "Asia/Tokyo")),
        "price": pa.array([decimal.Decimal("1.50"), None] * 5),
        "tags": pa.array([[{"name": "=a"}], []] * 5),
        "shop": pa.array(["north", "south"] * 5).dictionary_encode(),
    }
    photos = [dot(index) if index else None for index in range(10)]
    file = table_file(tmp_path / "in/t.parquet", jpg=photos, thumbnail=[b""] * 10, **own)
    write(file.parent, {"_SUCCESS": b"", "README": b"", "_delta_log/0.parquet": b""})
    annotate(file.parent, blocks=2, id="id", keep=tuple(own))
    done = annotate(file.parent, id="id", keep=tuple(own))
    assert list(done.values()) == ["the row has no image", *range(1, 10)]
    assert list(done) == [str(value) for value in own["id"]]
    given, result = parquet.read_table(file), parquet.read_table(tmp_path / "out").sort_by("id")
    for name in own:
        kept = result["source_width" if name == "width" else name]
        assert (kept.type, kept.to_pylist()) == (given[name].type, given[name].to_pylist())


def test_rows_are_named_by_their_path_or_else_their_place(annotate, tree, tmp_path):
    paths = table_file(tree / "paths.parquet", uri=["a.png", "2023/c.png"], note=["", ""])
    assert annotate(paths) == {"2023/c.png": 12, "a.png": 10}
    wrapped = [{"bytes": dot(index), "path": None} for index in range(1, 7)]
    file = table_file(tmp_path / "hub/train.parquet", image=wrapped)
    write(file.parent, {"LICENSE": b""})
    assert annotate(file.parent, tmp_path / "two") == {
        f"train.parquet/{row}": row + 1 for row in range(6)
    }
    with pytest.raises(UsageError, match="known only by their place"):
        annotate(table_file(file, image=wrapped[1:]).parent, tmp_path / "two")


def test_a_table_that_is_rewritten_mid_job_gives_each_id_once(annotate, tmp_path):
    def version(ids):
        return table_file(tmp_path / "t.parquet", id=ids, image=[dot(one) for one in ids])

    annotate(version([1, 2, 3, 4, 5, 6]), blocks=1, id="id")
    ids = [8, 7, 5, 4, 3, 2, 1]
    assert annotate(version(ids), id="id") == {str(one): one for one in ids}
    assert sorted(annotate.seen) == ["4", "5", "7", "8"]


@pytest.mark.parametrize(
    ("second", "columns", "message"),
    [
        ({"id": [2], "image": [b""]}, {"id": "idd"}, "Did you mean 'id'"),
        ({"id": [1], "image": [b""]}, {"id": "id"}, "'1' again in a row of b.parquet"),
        ({"id": [None], "image": [b""]}, {"id": "id"}, "empty in a row of b.parquet"),
        ({"id": ["x"], "image": [b""]}, {"id": "id"}, "b.parquet differs"),
        ({"id": [2], "image": [b""]}, {"image": "id"}, "not photos or paths"),
        ({"left": [b""], "right": [b""]}, {}, "Say with --image-column"),
    ],
)
def test_a_mistake_in_the_columns_is_refused_before_any_work(
    annotate, tmp_path, second, columns, message
):
    table_file(tmp_path / "in/a.parquet", id=[1], image=[b""])
    with pytest.raises(UsageError, match=message):
        annotate(table_file(tmp_path / "in/b.parquet", **second).parent, **columns)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("name", ["a.tar", "t.parquet", "list.txt", "*.png"])
def test_an_export_finds_the_photos_in_any_source_also_after_a_move(annotate, tmp_path, name):
    photos = {"1.png": dot(1), "2.png": b"", "3.png": dot(3)}
    source = write(tmp_path / "in", photos | {"a.tar": tar_of(photos), "list.txt": b"1.png\n3.png"})
    table_file(source / "t.parquet", image=list(photos.values()))
    annotate(source / name)
    assert export(tmp_path / "out", tmp_path / "first", "mmocr") == 2
    moved = source.rename(tmp_path / "moved")
    with pytest.raises(UsageError, match="--photos"):
        export(tmp_path / "out", tmp_path / "second", "mmocr")
    assert export(tmp_path / "out", tmp_path / "second", "mmocr", moved / name) == 2


def test_a_full_disk_is_named_and_loses_nothing_that_was_saved(annotate, tree, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    annotate(tree, blocks=1)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(SightreadError, match="Make room"):
            annotate(tree)
    assert (len(annotate(tree)), len(annotate.seen)) == (6, 3)


def test_only_errors_that_pass_are_tried_again(monkeypatch):
    monkeypatch.setattr(time, "sleep", lambda _: None)

    def failing(*errors):
        left = list(errors)

        def action():
            if left:
                raise left.pop()
            return "read"

        return retries.with_retries(action, "photos/a.jpg")

    down = OSError("When reading 'a.jpg': AWS Error SLOW_DOWN during GetObject operation")
    assert failing(*[down] * 20) == failing(OSError(errno.EIO, "")) == "read"
    with pytest.raises(OSError, match="ACCESS_DENIED"):
        failing(OSError("When reading 'timeout.jpg': AWS Error ACCESS_DENIED"))
    monkeypatch.setattr(retries, "OUTAGE_SECONDS", -1)
    with pytest.raises(OutageError, match="has not answered"):
        failing(down)


def test_a_bucket_is_listed_by_pages_and_by_patterns(bucket):
    import boto3

    client = boto3.client("s3", "us-east-1", endpoint_url=f"http://127.0.0.1:{bucket.port}")
    names = sorted([f"{index}.jpg" for index in range(1001)] + ["a b/+&é.png"])
    for key in [*names, "folder/"]:
        client.put_object(Bucket="photos", Key=f"many/{key}")
    assert bucket.folder("many").files() == names
    assert list(dict(Source.open(bucket.uri("many/10??.jpg")).files())) == ["1000.jpg"]
    assert list(dict(Source.open(bucket.uri("many/a b/*")).files())) == ["+&é.png"]
    assert Source.open(bucket.uri("many")).locate("s3://photos/many/7.jpg").exists()


def test_a_live_job_holds_its_bucket_and_a_dead_one_does_not(bucket, monkeypatch):
    monkeypatch.setattr(locks, "BEAT_SECONDS", 0.3)
    out = bucket.folder("leased")
    with locks.only_writer(out) as verify:
        with pytest.raises(SightreadError, match="Another job"), locks.only_writer(out):
            pass
        verify()
    assert not (out / "_lock").exists()

    (out / "_lock").write_bytes(b"a job that was killed")
    with locks.only_writer(out) as verify:
        verify()
        monkeypatch.setattr(locks, "BEAT_SECONDS", 60)  # it stalls, and another takes over
        time.sleep(3)
        (out / "_lock").write_bytes(b"another job")
        with pytest.raises(SightreadError, match="Another job"):
            verify()
        monkeypatch.setattr(locks, "BEAT_SECONDS", 0.3)
    assert (out / "_lock").exists()
