"""Small photos, and tar files of them."""

import io
import tarfile

from PIL import Image


def dot(width):
    """A photo that its record's width tells from the others."""
    file = io.BytesIO()
    Image.new("L", (width, 8), 255).save(file, "PNG")
    return file.getvalue()


def tar_of(members, mode="w"):
    file = io.BytesIO()
    with tarfile.open(fileobj=file, mode=mode) as archive:
        for name, content in members.items():
            header = tarfile.TarInfo(name)
            header.size = len(content)
            archive.addfile(header, io.BytesIO(content))
    return file.getvalue()
