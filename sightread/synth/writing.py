"""Write synthetic photos or word crops to a folder, with their labels."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count

from sightread.core.rng import Rng
from sightread.datasets.polygon_files import format_labels
from sightread.errors import UsageError
from sightread.geometry.ribbons import extent, straighten
from sightread.imaging.loading import to_jpeg
from sightread.storage.files import Folder
from sightread.synth import composition
from sightread.synth.materials import Materials

CROP_HEIGHT = 48


def check_empty(out: Folder) -> None:
    if out.files():
        raise UsageError(f"{out.uri} holds files already. Name a new or empty folder.")


def write_scenes(
    out: Folder, count: int, size: tuple[int, int], materials: Materials, seed: int
) -> Iterator[str]:
    """images/NAME.jpg and labels/NAME.txt. Yields each name when it is written."""

    def write(index: int) -> str:
        scene, name = (
            composition.scene(materials, *size, Rng(f"{seed}/{index}")),
            f"scene_{index:06}",
        )
        (out / f"labels/{name}.txt").write_bytes(format_labels(scene.labels).encode())
        (out / f"images/{name}.jpg").write_bytes(to_jpeg(scene.photo))
        return name

    with ThreadPoolExecutor(min(cpu_count() or 1, 4)) as threads:
        for start in range(0, count, 64):
            yield from threads.map(write, range(start, min(start + 64, count)))


def write_crops(out: Folder, count: int, materials: Materials, seed: int) -> Iterator[str]:
    """images/NAME.jpg, straightened, and labels.tsv. Yields each name when it is written."""
    rng, rows = Rng(seed), list[str]()
    while len(rows) < count:
        scene = composition.close_up(materials, rng)
        words = [label for label in scene.labels if label.text]
        for label in rng.sample(words, min(len(words), 2, count - len(rows))):
            length, height = extent(label.polygon)
            zoom, name = CROP_HEIGHT / min(length * 2, height), f"images/word_{len(rows):07}.jpg"
            crop = straighten(
                scene.photo, label.polygon, round(length * zoom), round(height * zoom)
            )
            (out / name).write_bytes(to_jpeg(crop))
            rows.append(f"{name}\t{label.text}\n")
            yield name
    (out / "labels.tsv").write_bytes("".join(rows).encode())
