import json
import shutil

import pytest
from filelock import FileLock
from pyarrow import parquet

from sightread.results.tables import SCHEMA
from sightread.storage.files import Folder
from sightread.storage.photo_folders import photos_in
from tests.support.commands import assert_same, refusal, sightread, stored
from tests.support.pictures import assert_is_variant, variants, write_variants

pytestmark = pytest.mark.ray


@pytest.fixture(scope="module")
def photos(photos, tmp_path_factory):
    folder = shutil.copytree(photos, tmp_path_factory.mktemp("source") / "photos")
    write_variants(folder / "variants")
    shutil.copy(folder / "a.jpg", folder / f"{'x' * 243}.jpg")
    return folder


@pytest.fixture(scope="module")
def job(photos, tmp_path_factory):
    folder = tmp_path_factory.mktemp("job")
    return folder, sightread("annotate", photos, folder / "out", "--draw", photos / "shop [1]")


def test_annotate_stores_the_records_of_the_python_call(job, photos, spotter):
    (folder, done), records = job, stored(job[0] / "out")
    named = [(name, photos / name) for name in photos_in(Folder.at(photos))]
    assert_same(records, [json.loads(one.model_dump_json()) for one in spotter.spot_named(named)])
    assert parquet.read_table(folder / "out").schema == SCHEMA
    assert f"{len(named)} new, 3 unreadable" in done.stderr
    assert not done.stdout
    assert "core_worker" not in done.stderr
    assert len(list((photos / "shop [1]").rglob("*.spotted.jpg"))) == len(named) - 3


def test_every_kind_of_photo_gives_the_clean_ones_words(job):
    records = [row for row in stored(job[0] / "out") if row["image"].startswith("variants/")]
    assert len(records) == len(variants())
    for record in records:
        assert_is_variant(record)


def test_a_jobs_folder_can_be_scored(job, tmp_path):
    (tmp_path / "看板.txt").write_text("118,45,202,45,202,85,118,85,EXIT")
    assert (
        json.loads(sightread("evaluate", tmp_path, job[0] / "out", "--json").stdout)["end_to_end"][
            "f"
        ]
        == 1
    )


def test_a_finished_job_is_not_redone_even_with_other_pool_sizes(job, photos):
    done = sightread("annotate", photos, job[0] / "out", "--workers", 1, "--batch-size", 2)
    count = 7 + len(variants())
    assert f"0 new, {count} from an earlier run" in done.stderr
    progress = json.loads((job[0] / "out/_progress.json").read_text())
    assert progress | {"state": "finished", "done": count, "failed": 3, "total": count} == progress


def test_results_are_never_mixed(job, photos, tmp_path):
    out = job[0] / "out"
    assert "min_confidence was" in refusal("annotate", photos, out, "--set", "min_confidence=0.99")
    assert "source was" in refusal("annotate", photos / "shop [1]", out)
    assert "holds other files" in refusal("annotate", photos, photos / "variants")
    with FileLock(out / "_lock"):
        assert "Another job" in refusal("annotate", photos, out, status=1)
    newer = shutil.copytree(out, tmp_path / "newer")
    (newer / "_sightread.json").write_text('{"format_version": 99}')
    assert "newer sightread" in refusal("annotate", photos, newer, status=1)


def test_a_cluster_that_does_not_answer_is_one_line(photos, tmp_path):
    assert "Cannot join" in refusal(
        "annotate", photos, tmp_path, "--address", "127.0.0.1:9", status=1
    )
