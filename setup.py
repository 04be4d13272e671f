"""Installs the top-level actors/, configs/ and pipelines/ inside the one package, sightread.

A checkout links to them from there, but a clone on Windows may have no symbolic links.
"""

from setuptools import find_namespace_packages, setup

FOLDERS = {f"sightread.{name}": name for name in ("actors", "configs", "pipelines")}
inside = find_namespace_packages(
    include=["sightread*"], exclude=[f"{package}*" for package in FOLDERS]
)
setup(packages=[*inside, *FOLDERS], package_dir={"sightread": "sightread", **FOLDERS})
