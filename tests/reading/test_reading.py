from collections import Counter
from itertools import groupby, product

import numpy as np
import pytest
import torch
from PIL import Image

from sightread import Spotter
from sightread.config.loading import load_config
from sightread.config.models import identity
from sightread.detection.networks.heads import load_head
from sightread.detection.postprocessing import Detection
from sightread.errors import UsageError
from sightread.imaging.loading import load_photo
from sightread.models.tensors import weights_file
from sightread.reading.base import Region
from sightread.reading.ctc.decoding import likeliest, places, text_probabilities
from sightread.reading.ctc.hypotheses import Hypothesis
from sightread.reading.ctc.reader import CompactReader
from sightread.reading.ctc.rescoring import rescore
from sightread.reading.ctc.second_look import SecondLookReader
from sightread.reading.ctc.spec import BLANK, ReaderSpec
from sightread.reading.vlm.reader import VlmReader
from sightread.stages.read import ReadStage
from sightread.storage.files import Folder
from sightread.text.word_prior import latin_prior
from sightread.training.spotter_folder import write_spotter
from sightread.training.tasks.base import Export
from tests.support.commands import printed, sightread
from tests.support.pictures import box, sign, words, write
from tests.support.tiny import SMOLVLM

SPEC = ReaderSpec(alphabet=ReaderSpec().alphabet + "ДОМ")


def view(*columns):
    """Each column is a character, or the odds of several. A blank follows each."""
    chances = torch.full((2 * len(columns), len(SPEC.alphabet) + 1), 1e-7)
    chances[1::2, BLANK] = 1
    for at, column in enumerate(columns):
        for character, chance in ({column: 1} if isinstance(column, str) else column).items():
            chances[2 * at, SPEC.encode(character) or BLANK] = chance
    return (chances / chances.sum(1, keepdim=True)).log().numpy()


def test_the_beam_finds_the_likeliest_text_where_the_best_path_does_not():
    predicted = torch.tensor([[0.6, 0.4], [0.6, 0.4]]).log().numpy()
    assert likeliest(predicted) == [(1,), ()]
    assert text_probabilities(predicted, [(1,), ()]) == pytest.approx([0.64, 0.36])


@pytest.mark.parametrize("seed", range(10))
def test_the_beam_and_the_probabilities_agree_with_every_alignment_added_up(seed):
    chances = np.random.default_rng(seed).dirichlet([2, 2, 2], 5)
    totals = Counter()
    for path in product(range(3), repeat=5):
        text = tuple(index for index, _ in groupby(path) if index != BLANK)
        totals[text] += chances[range(5), path].prod()
    assert text_probabilities(np.log(chances), list(totals)) == pytest.approx([*totals.values()])
    beam = likeliest(np.log(chances))
    assert beam[0] == totals.most_common(1)[0][0]
    assert len(set(beam)) == len(beam) == 10


def test_each_character_is_placed_where_it_was_seen():
    assert places(view(*"AA B"), SPEC.encode("AA B")) * 8 == pytest.approx([0.5, 2.5, 4.5, 6.5])


@pytest.mark.parametrize(
    ("columns", "plain", "with_prior"),
    [
        ([*"WELCOM", {"L": 0.7, "E": 0.3}], "WELCOML", "WELCOME"),
        (["1", {"O": 0.6, "0": 0.4}, "5"], "1O5", "105"),
        ([*"WELCOML"], "WELCOML", "WELCOML"),
        ([*"XQ", {"Z": 0.8, "2": 0.2}, "T"], "XQZT", "XQZT"),
        (["Д", {"О": 0.6, "": 0.4}, "М"], "ДОМ", "ДОМ"),  # noqa: RUF001 (Cyrillic)
    ],
)
def test_the_word_prior_settles_doubts_and_leaves_what_is_clear(columns, plain, with_prior):
    assert rescore([view(*columns)], SPEC, 0).spellings[0] == plain
    assert rescore([view(*columns)], SPEC, 0.6).spellings[0] == with_prior


def test_corrections_keep_case_and_punctuation():
    assert "(Bakery)," in latin_prior().neighbours("(Bakary),")


@pytest.mark.parametrize(
    ("halves", "settings", "expected"),
    [
        (("AUTH", "ENTIC"), {}, ["AUTHENTIC"]),
        (("AUTH", "ENTIC"), {"word_prior": 0}, ["AUTHENTIC"]),
        (("AUTH", "ENTIC"), {"join_words": False}, ["AUTH", "ENTIC"]),
        (("TO", "DAY"), {}, ["TO", "DAY"]),
    ],
)
def test_a_word_cut_in_two_is_joined_and_two_words_are_not(halves, settings, expected):
    picture = Image.new("RGB", (360, 100), "white")
    first = write(picture, halves[0], (20, 30), 36)
    second = write(picture, halves[1], (first[1, 0] - 2, 30), 36)
    found = [Detection(half + box(0, -4, 0, 4), 1) for half in (first, second)]
    read = ReadStage.load(load_config(overrides={"reader": settings}), "cpu")
    assert words(read([load_photo(picture)], [found])[0]) == expected


@pytest.fixture(scope="module")
def second_look(qwen_folder):
    settings = {"model": str(qwen_folder), "crop": "strip", "canvas": 64, "between": [0, 1]}
    return Spotter.load(overrides={"reader.second_look": settings}, device="cpu")


def test_a_babbling_second_look_does_not_spoil_clear_words(second_look):
    assert words(second_look.spot(sign("FRESH BREAD"))) == ["FRESH", "BREAD"]


def test_the_second_look_corrects_a_word_that_the_compact_reader_doubts(monkeypatch):
    """The real SmolVLM sees WINDOW. The compact reader's output leans to WIDOW, also a word."""
    look = load_config("accurate").vlm.replace(model=SMOLVLM, adapter=None, between=(0, 1))
    region = Region(load_photo(sign("WINDOW")), box(80, 42, 240, 86))
    outputs = [view(*"WI", {"": 0.7, "N": 0.3}, *"DOW")]
    first = CompactReader(None, SPEC)
    doubted = Hypothesis(region, outputs, rescore(outputs, SPEC, 0))
    monkeypatch.setattr(first, "hypotheses", lambda regions: [doubted])
    assert first.read([region])[0].text == "WIDOW"
    reader = SecondLookReader(first, VlmReader.load(look, "word", "cpu"), look)
    assert reader.read([region])[0].text == "WINDOW"


def test_only_doubted_words_get_a_second_look(second_look, monkeypatch):
    reader, shown = second_look.read.reader, []
    monkeypatch.setattr(reader, "settings", reader.settings.replace(between=(0, 0.5)))
    monkeypatch.setattr(reader.vlm, "consult", shown.append)
    assert words(second_look.spot(sign("EXIT"))) == ["EXIT"]
    assert not shown


def test_rating_from_the_cache_gives_the_probability_of_a_whole_pass(second_look):
    from sightread.config.training import LoraSchedule
    from sightread.training.lora import Lora

    picture, texts = load_photo(sign("EXIT", (64, 64))), ["EXIT", "Entrance", "a"]
    settings = second_look.read.reader.settings
    lora = Lora(settings, LoraSchedule(), torch.device("cpu"))
    losses = lora.score([torch.tensor(picture).permute(2, 0, 1)] * 3, texts)[0].detach().numpy()
    counts = [len(lora.chat.answer(one)) for one in texts]
    rated = second_look.read.reader.vlm.consult(picture)[1](texts)
    np.testing.assert_allclose(rated, -losses * counts, rtol=0.01)


def test_a_job_cannot_resume_with_another_second_look(second_look):
    before = identity(second_look.config)
    other = second_look.read.reader.settings.replace(weight=2).model_dump()
    after = identity(load_config(overrides={"reader.second_look": other}))
    assert [key for key in before if before[key] != after[key]] == ["reader.second_look.weight"]


def test_the_accurate_preset_names_a_shipped_adapter_that_a_trained_folder_keeps(tmp_path):
    config = load_config("accurate")
    write_spotter(Folder.at(tmp_path), config, Export({}, {}))
    kept = load_config(tmp_path)
    assert kept.vlm.adapter == str(tmp_path / "adapter")
    assert identity(kept) == identity(config)


def test_inlets_are_refused_for_a_head_that_they_were_not_trained_for(tmp_path):
    network = load_head(spec := load_config().detector)
    (other := tmp_path / "head.safetensors").write_bytes(weights_file(network, spec))
    with pytest.raises(UsageError, match="trained for other weights"):
        Spotter.load("accurate", overrides={"detector.weights": other, "reader": None})


def test_the_accurate_preset_reads_from_the_command_line(qwen_folder, photos):
    tiny = f"model: {qwen_folder}, adapter: null, canvas: 64, between: [0, 1]"
    small = f"reader.second_look={{{tiny}}}"
    result = sightread("spot", photos / "a.jpg", "--json", "--config", "accurate", "--set", small)
    assert [word["text"] for word in printed(result)[0]["instances"]] == ["FRESH", "BREAD"]
