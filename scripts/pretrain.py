"""Train a detector, the compact reader or the second look's adapter as the shipped ones were.

OUT becomes a trained folder. See docs/weights.md.
"""

import argparse
import logging
import time
from pathlib import Path

import torch

from sightread.config.loading import load_config, parse_overrides
from sightread.config.schema import Config
from sightread.core.rng import Rng
from sightread.datasets.labelled import LabelledPhoto, open_dataset
from sightread.models.devices import choose_device
from sightread.models.tensors import load_into
from sightread.models.weight_files import locate
from sightread.reading.ctc.network import ReaderNetwork
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.spec import ReaderSpec
from sightread.storage.files import Folder
from sightread.synth.materials import Materials, scripts_named
from sightread.training.loop import fit
from sightread.training.pretraining.adapter import adapter_steps
from sightread.training.pretraining.detector import DetectorCrops, WidenedTask, detector_steps
from sightread.training.pretraining.reader import ReaderStrips, reader_steps
from sightread.training.pretraining.splits import is_held_out
from sightread.training.pretraining.student import new_student
from sightread.training.process_group import ProcessGroup
from sightread.training.run import Run
from sightread.training.strips import Word, real_words
from sightread.training.tasks.compact_reader import CompactReaderTask
from sightread.training.tasks.detector import DetectorTask
from sightread.training.tasks.student import StudentTask, student_spec
from sightread.training.tasks.vlm_reader import VlmReaderTask
from sightread.training.views import LiveViews

SCHEDULES = {
    "detector": "detector",
    "student": "student",
    "reader": "compact_reader",
    "adapter": "reader",
}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stage", choices=SCHEDULES)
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
    parser.add_argument("--start-from", help="a preset or trained folder; without it, from nothing")
    parser.add_argument("--config", default="default", help="what to train from nothing")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--crop", type=int, default=640)
    parser.add_argument("--echoes", type=int, default=0, help="more uses of each encoded batch")
    parser.add_argument("--processes", type=int, default=8, help="that draw the data")
    parser.add_argument("--validate-on", type=int, help="so many photos; 0 keeps the last weights")
    return parser.parse_args()


def configured(given: argparse.Namespace) -> Config:
    schedule = {"batch": given.batch, "learning_rate": given.learning_rate, "decay": "linear"}
    schedule |= {"weight_decay": 0.05, "warm_up": 0.01, "validations": 6}
    schedule |= {"zero_stage": 0} if given.stage == "adapter" else {"optimiser": "muon"}
    overrides = {f"training.{SCHEDULES[given.stage]}": schedule, **parse_overrides(given.set)}
    return load_config(given.start_from or given.config, overrides)


def words_of(photos: list[LabelledPhoto], spec: ReaderSpec) -> list[Word]:
    words = (word for photo in photos for word in real_words(photo.load()))
    return [word for word in words if set(word.text) <= set(spec.alphabet)]


def detector_task(
    given: argparse.Namespace, views: LiveViews, process_group: ProcessGroup
) -> DetectorTask:
    config = views.config
    if given.stage == "student":
        return StudentTask(views, config, process_group, new_student(student_spec(config.detector)))
    if not given.start_from:
        config = config.replace(detector=config.detector.replace(weights=None))
    elif config.detector.encoders != load_config(given.start_from).detector.encoders:
        return WidenedTask(views, config, config.training.detector, process_group)
    return DetectorTask(views, config, config.training.detector, process_group)


def main() -> None:
    given = arguments()
    torch.backends.cudnn.benchmark = True
    process_group, config = ProcessGroup(choose_device("auto")), configured(given)
    materials = Materials.load(
        *(given.materials / part for part in ("fonts", "words.txt", "backgrounds")),
        scripts_named("all" if config.detector.scripts else "Latin"),
    )
    real = [(open_dataset(folder), float(share)) for folder, share in given.real]
    first, share = real[0]
    held_out = [photo for photo in first if is_held_out(photo)] or first[:1]
    names, held_out = {photo.name for photo in held_out}, held_out[: given.validate_on]
    real[0] = [photo for photo in first if photo.name not in names], share

    if given.stage in ("detector", "student"):
        task = detector_task(given, LiveViews(real[0][0], held_out, config), process_group)
        scenes = [([photo.load() for photo in photos], share) for photos, share in real]
        crops = DetectorCrops(scenes, materials, given.crop, task.spec.scripts, given.echoes)
        steps = detector_steps(task, crops, given.processes)
    else:
        spec = ReaderSpec()
        words = [(words_of(photos, spec), share) for photos, share in real]
        strips = ReaderStrips(words, materials, spec)
        if given.stage == "adapter":
            task, rng = VlmReaderTask([], held_out, config, process_group), Rng(time.time_ns())
            reader = CompactReader.load(config.reader, str(process_group.device))
            steps = adapter_steps(task, reader, strips.words(rng), rng)
        else:
            network, checked = ReaderNetwork(spec), words_of(held_out, spec)
            if given.start_from:
                load_into(network, locate(config.reader.weights))
            task = CompactReaderTask(
                (network, spec), ([], checked), materials, config, process_group
            )
            steps = reader_steps(task, strips, given.processes)
    if not held_out:
        task.validate = lambda: 0.0
    torch.seed()  # a run that resumes or goes on must not draw the same samples again
    with Run(Folder.at(given.out), config, given.steps, process_group) as run:
        fit(task, run, lambda first: steps)
    logging.warning("%s by step: %s", task.metric, run.status.scores)


if __name__ == "__main__":
    main()
