"""Train the detector's head or the compact reader, in one process. See docs/training.md."""

import argparse
import logging
import zlib
from pathlib import Path

import torch

from sightread.datasets.folders import read_scenes
from sightread.detection.network import DetectorNetwork
from sightread.detection.spec import DetectorSpec
from sightread.devices import choose_device
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import ReaderSpec
from sightread.synth.materials import Materials
from sightread.training.detector import DetectorTraining
from sightread.training.detector_data import DetectorCrops
from sightread.training.loop import Schedule, fit
from sightread.training.reader import ReaderTraining
from sightread.training.reader_data import ReaderStrips, real_words
from sightread.weights.tensors import read_tensors


def is_held_out(key: str) -> bool:
    return zlib.crc32(key.encode()) % 10 == 0


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["detector", "reader"])
    parser.add_argument("materials", type=Path, help="holds fonts/, backgrounds/ and words.txt")
    parser.add_argument("out", type=Path, help="the .safetensors file to write")
    parser.add_argument(
        "--real",
        nargs=2,
        action="append",
        required=True,
        metavar=("FOLDER", "SHARE"),
        help="labelled photos and their share of each batch; a tenth of the first set validates",
    )
    parser.add_argument("--start-from", type=Path)
    parser.add_argument("--crop", type=int, default=640)
    parser.add_argument("--seed", type=int, default=0)
    for name, field in Schedule.model_fields.items():
        parser.add_argument(f"--{name.replace('_', '-')}", required=field.is_required())
    return parser.parse_args()


def main() -> None:
    given = arguments()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    torch.manual_seed(given.seed)
    torch.backends.cudnn.benchmark = True
    device = choose_device("auto")
    schedule = Schedule(
        **{
            key: value
            for key, value in vars(given).items()
            if key in Schedule.model_fields and value
        }
    )
    folder = given.materials
    materials = Materials.load(folder / "fonts", folder / "words.txt", folder / "backgrounds")
    sets = [(read_scenes(Path(path)), float(share)) for path, share in given.real]
    first = sets[0][0]
    held_out = [first.pop(key) for key in list(first) if is_held_out(key)]
    real = [(list(scenes.values()), share) for scenes, share in sets]

    if given.stage == "detector":
        spec = DetectorSpec()
        network = DetectorNetwork(spec, given.start_from, device)
        training = DetectorTraining(
            network, spec, DetectorCrops(real, materials, given.crop), held_out
        )
    else:
        spec = ReaderSpec()
        network = ReaderNetwork(spec).to(device, memory_format=torch.channels_last)
        if given.start_from:
            network.load_state_dict(read_tensors(given.start_from))
        strips = ReaderStrips(
            [(real_words(scenes, spec), share) for scenes, share in real], materials, spec
        )
        training = ReaderTraining(network, spec, strips, real_words(held_out, spec))
    fit(training, schedule, given.out)


if __name__ == "__main__":
    main()
