"""A job's results stay whole, current and from the models that they name."""

import json
import os
import shutil

import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from sightread.config.loading import load_config
from sightread.config.models import identity
from sightread.errors import OutageError, UsageError
from sightread.jobs.merging import begin_round, close_round
from sightread.jobs.opening import Consent, open_ledger
from sightread.jobs.rows import failed, rows_of
from sightread.jobs.tables import PhotoTable
from sightread.results.reading import read_results, read_tables
from sightread.results.store import shortfall
from sightread.results.tables import SCHEMA
from sightread.storage.files import Folder, StoredFile
from tests.support.archives import dot, table_file, tar_of
from tests.support.commands import stored
from tests.support.jobs import write

KINDS = ["folder", "list", "tar", "table", "paths"]


def source_of(kind, folder, widths):
    """A source of photos by number, and the options that it needs. Only changes are written."""
    photos = {f"{number}.png": dot(width) for number, width in widths.items()}
    if kind == "tar":
        return write(folder, {"a.tar": tar_of(photos)}), {}
    if kind == "table":
        return table_file(folder / "t.parquet", id=list(widths), jpg=[*photos.values()]), {
            "id": "id"
        }
    for old in folder.glob("*.png"):
        if photos.get(old.name) != old.read_bytes():
            old.unlink()
    write(folder, {name: photo for name, photo in photos.items() if not (folder / name).exists()})
    if kind == "list" and not (folder / "list.txt").exists():
        (folder / "list.txt").write_text("\n".join(photos))
    if kind == "paths" and not (folder / "t.parquet").exists():
        table_file(folder / "t.parquet", uri=list(photos))
    return folder / {"folder": "", "list": "list.txt", "paths": "t.parquet"}[kind], {}


@pytest.mark.parametrize("kind", KINDS)
def test_a_replaced_photo_is_redone_and_a_deleted_one_is_counted_until_pruned(
    annotate, tmp_path, kind
):
    def run(widths, **more):
        source, options = source_of(kind, tmp_path / "in", widths)
        found = list(annotate(source, **options, **more).values())
        assert shortfall(Folder.at(annotate.out)) is None
        return found, len(annotate.seen), sum(shard.orphans for shard in annotate.ledger.shards)

    assert run({1: 11, 2: 12, 3: 13}) == ([11, 12, 13], 3, 0)
    assert run({1: 11, 2: 22, 3: 13}) == ([11, 22, 13], 1, 0)
    assert run({2: 22, 3: 13}) == ([11, 22, 13], 0, 1)
    assert run({1: 11, 2: 22, 3: 13}) == ([11, 22, 13], 0, 0)
    assert run({1: 11, 2: 22}, prune=True) == ([11, 22], 0, 0)
    assert run({1: 11, 2: 22, 3: 33}) == ([11, 22, 33], 1, 0)


def test_a_tar_that_gains_a_photo_within_its_padding_is_read_again(annotate, tmp_path):
    short, long = tar_of({"1.png": dot(1)}), tar_of({"1.png": dot(1), "2.png": dot(2)})
    assert len(short) == len(long)
    annotate(tar := write(tmp_path, {"a.tar": short}) / "a.tar")
    times = tar.stat()
    tar.write_bytes(long)
    os.utime(tar, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert (annotate(tar), annotate.seen) == ({"a.tar/1": 1, "a.tar/2": 2}, ["a.tar/2"])


@pytest.mark.parametrize("mode", ["w", "w:gz"])
def test_tars_that_were_joined_with_cat_are_all_read(annotate, tmp_path, mode):
    joined = b"".join(tar_of({f"{number}.png": dot(number)}, mode) for number in (1, 2, 3))
    assert list(annotate(write(tmp_path / "in", {"a.tar": joined})).values()) == [1, 2, 3]


@pytest.mark.parametrize("kind", KINDS)
def test_a_source_that_has_moved_goes_on_only_when_asked(annotate, tmp_path, kind):
    source, options = source_of(kind, tmp_path / "in", {number: number for number in range(1, 7)})
    annotate(source, blocks=1, **options)
    moved = shutil.copytree(tmp_path / "in", tmp_path / "new") / source.relative_to(tmp_path / "in")
    shutil.rmtree(tmp_path / "in")
    with pytest.raises(UsageError, match="add --moved"):
        annotate(moved, **options)
    done = annotate(moved, consent=Consent(moved=True), **options)
    assert (sorted(done.values()), len(annotate.seen)) == ([1, 2, 3, 4, 5, 6], 3)
    assert (annotate(moved, **options), annotate.seen) == (done, [])


@pytest.mark.parametrize("mount", ["in", "in/disk"])
def test_a_mount_that_goes_away_stops_the_job_and_blames_no_photo(annotate, tmp_path, mount):
    write(tmp_path / "in/disk", {f"{number}.png": dot(number) for number in range(1, 9)})
    (tmp_path / "in/notes.txt").touch()

    def unmount():
        (tmp_path / mount).rename(tmp_path / "away")
        (tmp_path / mount).mkdir()

    annotate.after_a_block = unmount
    with pytest.raises(OutageError, match="Every node needs it"):
        annotate(tmp_path / "in")
    annotate.after_a_block = lambda: None
    (tmp_path / "away").replace(tmp_path / mount)
    assert sorted(annotate(tmp_path / "in").values()) == list(range(1, 9))
    assert len(annotate.seen) == 5


def test_an_empty_mount_point_is_not_taken_for_deleted_photos(annotate, tree):
    annotate(tree)
    shutil.rmtree(tree)
    tree.mkdir()
    with pytest.raises(OutageError, match="it is empty"):
        annotate(tree, prune=True)
    assert len(stored(annotate.out)) == 6


def test_a_raised_limit_lets_the_photos_over_it_be_retried(annotate, tree, smallest):
    tight = load_config(smallest, {"limits.megapixels": 14 * 8 / 1e6 + 1e-9})
    assert "limits.megapixels" in annotate(tree, config=tight)["shop [1]/f.png"]
    assert annotate(tree, errors=True)["shop [1]/f.png"] == 15
    assert annotate.seen == ["shop [1]/f.png"]


def makers(out):
    """Each row's `min_confidence`, by way of the model that it names."""
    models = json.loads((out / "_sightread.json").read_text())["models"]
    return {row["image"]: models[row["made_by"]]["min_confidence"] for row in stored(out)}


def test_chosen_photos_are_redone_with_another_model_and_each_row_names_its_own(
    annotate, tree, smallest
):
    first = annotate(write(tree, {"a.tar": tar_of({"1.png": dot(1), "2.png": dot(2)})}))
    better = {"config": load_config(smallest, {"min_confidence": 0.5})}
    better["consent"] = Consent(other_model="this run")
    (tree / "b.PNG").unlink()  # its good row must not give way to an error
    names = ["a.png", f"{tree}/2023/c.png", "a.tar/2", "b.PNG", "unknown.png"]
    assert annotate(tree, redo=names, **better) == first
    redone = {"a.png", "2023/c.png", "a.tar/2"}
    assert makers(annotate.out) == {name: 0.5 * (name in redone) for name in first}
    assert (annotate(tree, redo=names, **better), annotate.seen) == (first, [])
    with pytest.raises(UsageError, match="names no photo"):
        annotate(tree, redo=["unknown.png"], **better)
    with pytest.raises(UsageError, match="min_confidence was 0"):
        annotate(tree, config=better["config"])


def test_a_job_is_finished_with_a_new_model_only_when_asked(annotate, tree, smallest):
    annotate(tree, blocks=1)
    newer = load_config(smallest, {"min_confidence": 0.5})
    with pytest.raises(UsageError, match="add --switch-model"):
        annotate(tree, config=newer)
    annotate(tree, config=newer, consent=Consent(other_model="from now on"))
    assert sorted(makers(annotate.out).values()) == [0, 0, 0, 0.5, 0.5, 0.5]
    assert len(annotate(tree, config=newer)) == 6


@pytest.mark.parametrize("order", [1, -1])
def test_a_setting_that_only_one_run_has_is_a_difference(tmp_path, order):
    plain = identity(load_config("fast"))
    first, second = [plain, plain | {"reader.second_look.model": "some/model"}][::order]
    with open_ledger(Folder.at(tmp_path), first) as ledger:
        ledger.save()
    with (
        pytest.raises(UsageError, match=r"reader\.second_look\.model was"),
        open_ledger(Folder.at(tmp_path), second),
    ):
        pass


def test_only_a_jobs_own_parts_are_read_and_what_it_lacks_is_said(annotate, tree):
    out = Folder.at(annotate.out)
    annotate(tree, blocks=1)
    annotate(tree, blocks=0)
    assert shortfall(out) == "3 of 6 photos are done"
    annotate(tree)
    parquet.write_table(parquet.read_table(annotate.out), annotate.out / "all.parquet")
    assert (len(list(read_results(annotate.out))), shortfall(out)) == (6, None)
    (annotate.out / "part-000001.parquet").unlink()
    assert shortfall(out) == "4 of 6 photos are done"


def test_files_that_a_bucket_cut_off_as_the_job_replaced_them_are_read_again(
    annotate, tree, monkeypatch
):
    annotate(tree)
    really, seen = StoredFile.read_bytes, {str(annotate.out / "_sightread.json")}

    def cut_off_once(file):
        end = None if file.path in seen else -9
        seen.add(file.path)
        return really(file)[:end]

    monkeypatch.setattr(StoredFile, "read_bytes", cut_off_once)
    assert len(list(read_results(annotate.out))) == 6


def test_a_part_that_pandas_saved_again_is_read_and_added_to(annotate, tree):
    first = annotate(write(tree, {"a.png": b""}))
    for part in annotate.out.glob("part-*"):
        pd.read_parquet(part).iloc[::-1].to_parquet(part, index=True)
    assert shortfall(Folder.at(annotate.out)) is None
    assert {table.schema for table in read_tables(annotate.out)} == {SCHEMA}
    assert (len(annotate(tree)), annotate.seen) == (6, [])
    replaced = dict.fromkeys(first, 40)
    assert annotate(write(tree, dict.fromkeys(first, dot(40)))) == replaced
    assert parquet.read_table(annotate.out).schema == SCHEMA


def test_a_worker_that_outlives_its_round_spoils_nothing(annotate, tree):
    whole = annotate(tree)
    with open_ledger(Folder.at(annotate.out), annotate.settings) as ledger:
        late = begin_round(ledger)
        close_round(ledger)
    with pytest.raises(OutageError):
        late.save_rows(failed(rows_of(["late.png"]), "late"))
    assert annotate(tree) == whole


def test_a_large_row_group_is_read_once(annotate, tmp_path, monkeypatch):
    photos = [dot(width) for width in range(1, 15)]
    file = table_file(tmp_path / "t.parquet", row_group_size=11, image=photos)
    really, read = PhotoTable.batches, []

    def counted(table, groups, columns, size):
        for found in really(table, groups, columns, size):
            read.extend(found[1] if "image" in columns else [])
            yield found

    monkeypatch.setattr(PhotoTable, "batches", counted)
    assert sorted(annotate(file).values()) == list(range(1, 15))
    assert (len(annotate.ledger.shards), len(read)) == (4, 14)


@pytest.mark.parametrize(
    ("kind", "as_type"),
    [
        ("views", lambda values: pa.array(values, pa.string_view())),
        ("dictionaries", lambda values: pa.array(values).dictionary_encode()),
    ],
)
def test_any_arrow_type_of_text_and_bytes_is_read(annotate, tmp_path, kind, as_type):
    photos = pa.array([dot(width) for width in range(1, 7)])
    photos = photos.cast(pa.binary_view()) if kind == "views" else photos.dictionary_encode()
    file = table_file(
        tmp_path / "t.parquet", id=as_type([*"abcdef"]), tag=as_type([*"xyxyxy"]), jpg=photos
    )
    assert annotate(file, id="id", keep=("tag",)) == dict(zip("abcdef", range(1, 7), strict=True))
    assert [row["tag"] for row in stored(annotate.out)] == [*"xyxyxy"]
    write(tmp_path, {"1.png": dot(1)})
    paths = table_file(tmp_path / "paths.parquet", uri=as_type(["1.png"]))
    assert annotate(paths, tmp_path / "two") == {"1.png": 1}


@pytest.mark.parametrize("ordered", [False, True])
def test_categories_may_differ_between_row_groups(annotate, tmp_path, ordered):
    def group(number):
        shops = pd.Categorical([f"{number}-{at}" for at in range(100)], ordered=ordered)[:2]
        return pa.table({"id": [2 * number, 2 * number + 1], "jpg": [dot(9)] * 2, "shop": shops})

    with parquet.ParquetWriter(tmp_path / "t.parquet", group(0).schema) as writer:
        for number in range(3):
            writer.write_table(group(number))
    annotate(tmp_path / "t.parquet", id="id", keep=("shop",))
    shops = pd.read_parquet(annotate.out).sort_values("id")["shop"]
    assert list(shops) == ["0-0", "0-1", "1-0", "1-1", "2-0", "2-1"]
    assert shops.cat.ordered == ordered


def test_a_hive_partition_can_be_kept(annotate, tmp_path):
    for number, shop in enumerate(["St%20Ives", "__HIVE_DEFAULT_PARTITION__"]):
        table_file(tmp_path / f"in/shop={shop}/0.parquet", id=[number], jpg=[dot(9)])
    annotate(tmp_path / "in", id="id", keep=("shop",))
    assert [row["shop"] for row in stored(annotate.out)] == ["St Ives", None]


def test_a_hugging_face_row_without_bytes_is_read_from_its_path(annotate, tree):
    rows = [{"bytes": dot(7), "path": "x.png"}, {"bytes": None, "path": "a.png"}, None]
    found = annotate(table_file(tree / "train.parquet", image=rows))
    assert list(found.values()) == [7, 10, "the row has no image"]


def test_odd_names_and_links_give_rows(annotate, tree):
    write(tree, {os.fsdecode(b"caf\xe9/g.png"): dot(9), os.fsdecode(b"caf\xe9/h.tar"): b""})
    (tree / "itself.png").symlink_to("itself.png")
    done = annotate(tree)
    assert "not UTF-8" in done["caf\\xe9/g.png"]
    assert "cannot be read" in done["caf\\xe9/h.tar"]
    assert "cannot be opened" in done["itself.png"]
    assert annotate(tree) == done
    with pytest.raises(UsageError, match="not UTF-8"):
        annotate(tree / os.fsdecode(b"caf\xe9"), tree / "two")
