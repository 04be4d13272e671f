"""Train the default detector or the compact reader as the shipped ones were.

OUT becomes a trained folder. See docs/weights.md.
"""

import argparse
import logging
import zlib
from pathlib import Path

import torch

from sightread.config.loading import load_config
from sightread.datasets.folders import photo_key
from sightread.datasets.labelled import open_dataset
from sightread.devices import choose_device
from sightread.features.views import LiveViews
from sightread.pretraining.detector import DetectorCrops, detector_steps
from sightread.pretraining.reader import ReaderStrips, reader_steps
from sightread.reading.network import ReaderNetwork
from sightread.reading.spec import ReaderSpec
from sightread.sources import Folder
from sightread.synth.materials import Materials
from sightread.training.compact_reader import CompactReaderTask
from sightread.training.detector import DetectorTask
from sightread.training.loop import fit
from sightread.training.run import Run
from sightread.training.strips import real_words
from sightread.training.team import Team
from sightread.weights.files import locate
from sightread.weights.tensors import load_into


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=["detector", "reader"])
    parser.add_argument("materials", type=Path, help="holds fonts/, backgrounds/ and words.txt")
    parser.add_argument("out", type=Path)
    parser.add_argument(
        "--real",
        nargs=2,
        action="append",
        required=True,
        metavar=("FOLDER", "SHARE"),
        help="labelled photos and their share of each batch; a tenth of the first set validates",
    )
    parser.add_argument("--steps", type=int, required=True)
    parser.add_argument("--batch", type=int, required=True)
    parser.add_argument("--learning-rate", type=float, default=2e-3)
    parser.add_argument("--start-from", help="a trained folder; without it, from nothing")
    parser.add_argument("--crop", type=int, default=640)
    parser.add_argument("--processes", type=int, default=8, help="that draw the data")
    return parser.parse_args()


def main() -> None:
    given = arguments()
    torch.manual_seed(bool(given.start_from))
    torch.backends.cudnn.benchmark = True
    team = Team(choose_device("auto"))
    schedule = {"batch": given.batch, "learning_rate": given.learning_rate, "optimiser": "muon"}
    schedule |= {"decay": "linear", "weight_decay": 0.05, "warm_up": 0.01, "validations": 6}
    config = load_config(
        given.start_from or "default",
        {"training": {"detector": schedule, "compact_reader": schedule}},
    )
    materials = Materials.load(
        *(given.materials / part for part in ("fonts", "words.txt", "backgrounds"))
    )

    sets = [open_dataset(folder) for folder, _ in given.real]
    held_out = [photo for photo in sets[0] if zlib.crc32(photo_key(photo.name).encode()) % 10 == 0]
    held_out = held_out or sets[0][:1]
    sets[0] = [photo for photo in sets[0] if not any(photo is other for other in held_out)]
    real = [
        ([photo.load() for photo in photos], float(share))
        for photos, (_, share) in zip(sets, given.real, strict=True)
    ]

    if given.stage == "detector":
        if not given.start_from:
            config = config.replace(detector=config.detector.replace(weights=None))
        task = DetectorTask(LiveViews([], held_out, config), config, config.training.detector, team)
        steps = detector_steps(task, DetectorCrops(real, materials, given.crop), given.processes)
    else:
        network = ReaderNetwork(spec := ReaderSpec())
        if given.start_from:
            load_into(network, locate(config.reader.weights))

        def words(scenes):
            return [
                word
                for scene in scenes
                for word in real_words(scene)
                if set(word.text) <= set(spec.alphabet)
            ]

        checked = words(photo.load() for photo in held_out)
        task = CompactReaderTask((network, spec), ([], checked), materials, config, team)
        strips = ReaderStrips([(words(scenes), share) for scenes, share in real], materials, spec)
        steps = reader_steps(task, strips, given.processes)
    with Run(Folder.at(given.out), config, given.steps, team) as run:
        fit(task, run, lambda first: steps)
    logging.warning("%s by step: %s", task.metric, run.status.scores)


if __name__ == "__main__":
    main()
