"""sightread installs as one package, also from a clone that has no symbolic links."""

import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile
from pathlib import Path

import pytest

from tests.support.commands import stored

ROOT = Path(__file__).parents[1]
LINKED = ("actors", "configs", "pipelines")


def run(*arguments, **options):
    done = subprocess.run(list(map(str, arguments)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def checkout(folder, links):
    """A copy of the working tree. Without links, git writes a file that holds each one's target."""
    for name in ("sightread", "requirements", *LINKED):
        shutil.copytree(
            ROOT / name, folder / name, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "setup.py", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    for name in () if links else LINKED:
        (folder / "sightread" / name).unlink()
        (folder / "sightread" / name).write_text(f"../{name}")
    return folder


def contents(site):
    files = (file for file in site.glob("sightread/**/*") if file.is_file())
    return {file.relative_to(site) for file in files if file.suffix != ".pyc"}


@pytest.mark.ray
def test_annotate_runs_when_installed_from_a_wheel_or_from_git_without_links(photos, tmp_path):
    linked = checkout(tmp_path / "linked", links=True)
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, linked)
    zipfile.ZipFile(*tmp_path.glob("*.whl")).extractall(wheel := tmp_path / "wheel")
    assert [top.name for top in wheel.iterdir() if top.suffix != ".dist-info"] == ["sightread"]

    plain, site = checkout(tmp_path / "plain", links=False), tmp_path / "site"
    author = ("-c", "user.name=test", "-c", "user.email=test@example.com")
    for arguments in (["init"], ["add", "."], [*author, "commit", "-m", "Test"]):
        run("git", *arguments, cwd=plain)
    install = ("pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target")
    run(sys.executable, "-m", *install, site, f"git+{plain.as_uri()}")
    assert contents(site) == contents(wheel)
    assert (site / "sightread/configs/deploy/serve.yaml").exists()

    elsewhere = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    assert str(site) in run(
        sys.executable, "-c", "import sightread.actors as a; print(a.__file__)", **elsewhere
    )
    run(site / "bin/sightread", "annotate", photos / "shop [1]", "out", **elsewhere)
    (row,) = stored(tmp_path / "out")
    assert [word["text"] for word in row["instances"]] == ["Garden", "Centre"]


def test_an_editable_install_without_links_has_the_presets_and_the_pipelines(tmp_path):
    plain, site = checkout(tmp_path / "plain", links=False), tmp_path / "site"
    build = "from setuptools.build_meta import build_editable; build_editable('..')"
    run(sys.executable, "-c", build, cwd=plain)
    zipfile.ZipFile(*tmp_path.glob("*.whl")).extractall(site)
    program = f"""
import site, sys
site.addsitedir({str(site)!r})
sys.path.append({sysconfig.get_path("purelib")!r})  # the libraries, but no other sightread
import sightread.actors, sightread.pipelines
from sightread.config.loading import load_config
print(load_config("fast").detector.network, sightread.pipelines.__file__)
"""
    said = run(sys.executable, "-I", "-S", "-c", program).split()
    assert said == ["student", str(plain / "pipelines/__init__.py")]
