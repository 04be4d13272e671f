"""Small photos, and tar and Parquet files of them."""

import io
import tarfile

import pyarrow as pa
from PIL import Image
from pyarrow import parquet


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


def table_file(path, row_group_size=3, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    parquet.write_table(pa.table(columns), path, row_group_size=row_group_size)
    return path
