import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import stored

pytestmark = pytest.mark.ray

ROOT = Path(__file__).parents[1]


def run(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a git repository of its own."""
    folder = tmp_path_factory.mktemp("repository")
    for name in ("sightread", "actors", "configs", "pipelines"):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@example.com",
        "commit",
        "-m",
        "Test",
        cwd=folder,
    )
    return folder


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_annotate_runs_when_installed_outside_the_checkout(origin, repository, photos, tmp_path):
    package, site = f"git+{repository.as_uri()}", tmp_path / "site"
    if origin == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, repository)
        (package,) = tmp_path.glob("*.whl")
        tops = {name.split("/")[0] for name in zipfile.ZipFile(package).namelist()}
        assert {top for top in tops if not top.endswith(".dist-info")} == {"sightread"}
    run(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        site,
        package,
    )

    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(
        sys.executable, "-c", "import sightread.actors as a; print(a.__file__)", **elsewhere
    )
    run(site / "bin/sightread", "annotate", photos / "shop [1]", "out", **elsewhere)
    assert [word["text"] for word in stored(tmp_path / "out")[0]["instances"]] == [
        "Garden",
        "Centre",
    ]
