"""Installs the top-level actors/, configs/ and pipelines/ inside the one package, sightread.

A checkout links to them from there, but a clone on Windows may have no symbolic links.
SIGHTREAD_INSTALL chooses how much is installed with it, since an extra can only add libraries.
"""

import os
from pathlib import Path

from setuptools import find_namespace_packages, setup

INSTALLS = ["fast", "fast-jobs", "full"]  # each adds its file in requirements/ to those before it
FOLDERS = {f"sightread.{name}": name for name in ("actors", "configs", "pipelines")}
inside = find_namespace_packages(
    include=["sightread*"], exclude=[f"{package}*" for package in FOLDERS]
)
if (chosen := os.environ.get("SIGHTREAD_INSTALL") or "full") not in INSTALLS:
    raise SystemExit(f"SIGHTREAD_INSTALL is one of {', '.join(INSTALLS)}; not {chosen!r}.")
lists = (Path(f"requirements/{name}.txt") for name in INSTALLS[: INSTALLS.index(chosen) + 1])
setup(
    install_requires="".join(path.read_text("utf-8") for path in lists),
    packages=[*inside, *FOLDERS],
    package_dir={"sightread": "sightread", **FOLDERS},
)
