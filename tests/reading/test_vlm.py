import numpy as np
import pytest
import torch
from peft import LoraConfig, get_peft_model

from sightread.errors import SightreadError
from sightread.imaging.loading import load_photo
from sightread.reading.base import Region
from sightread.reading.vlm.answers import extract_text
from sightread.reading.vlm.canvas import canvas_for, masked_canvas
from sightread.reading.vlm.chat import Chat
from sightread.reading.vlm.fast_decoding.greedy import FastDecoder
from sightread.reading.vlm.generation import StockDecoder
from sightread.reading.vlm.reader import VlmReader, load_vlm
from sightread.reading.vlm.settings import VlmReaderSettings
from tests.support.commands import printed, sightread
from tests.support.pictures import box, sign
from tests.support.tiny import SMOLVLM

CPU = torch.device("cpu")


def reader_for(model, **settings):
    return VlmReader.load(
        VlmReaderSettings(kind="vlm", model=str(model), **settings), "word", "cpu", batch_size=16
    )


@pytest.fixture(scope="module")
def smolvlm():
    return reader_for(SMOLVLM)


def test_the_canvas_is_the_padded_polygon_on_white():
    diamond = np.array([[100, 50], [159, 109], [100, 168], [41, 109]], float)
    dark = masked_canvas(np.zeros((200, 200, 3), np.uint8), diamond, 256, 5)[..., 0] == 0
    area = 2 * 59**2 + 5 * 4 * 59 * 2**0.5 + np.pi * 5**2
    assert dark.shape == (256, 256)
    assert dark.sum() == pytest.approx(area * 2**2, rel=0.03)
    assert dark[128, 2:-2].all()
    assert not dark[:40, :40].any()


@pytest.mark.parametrize(
    ("answer", "text"),
    [
        (" BAKERY.", "BAKERY"),
        ('The text in the image is "Open".', "Open"),
        ("The word reads: SALE", "SALE"),
        ("**EXIT**", "EXIT"),
        ("U.S.A.", "U.S.A."),
        ("1,000,000", "1,000,000"),
        ("NO TEXTING", "NO TEXTING"),
        ("IMAGE", "IMAGE"),
        ("Take a photo", "Take a photo"),
        ("No text messaging", "No text messaging"),
        ("The Big Picture", "The Big Picture"),
        ("hahahaha", "hahahaha"),
        ("The image is blurry.", ""),
        ("A picture of", ""),
        ("There is no text in the image.", ""),
        ("No text", ""),
        ("I'm sorry, I can't read this.", ""),
        ("A red sign on a wall", ""),
        ("SALE SALE SALE", ""),
        ("hahahahahaha", ""),
        ("Supercalifragilisticexpialidocious", ""),
    ],
)
def test_chatter_and_repetition_are_not_text(answer, text):
    assert extract_text(answer, aspect=4, granularity="word") == text


def test_real_smolvlm_reads_words_alike_alone_and_in_a_batch(smolvlm):
    regions = [
        Region(load_photo(sign(word)), box(70, 40, 250, 88)) for word in ("BAKERY", "Parking")
    ]
    together, alone = smolvlm.read(regions), smolvlm.read(regions[1:])
    assert [reading.text for reading in together] == ["BAKERY", "Parking"]
    assert 0.1 < alone[0].confidence == pytest.approx(together[1].confidence, abs=0.01)


def test_the_qwen_preset_runs_the_real_class_and_hides_its_babble(qwen_folder, photos):
    arguments = (
        "spot",
        photos / "a.jpg",
        "--json",
        "--config",
        "qwen",
        "--set",
        f"reader.model={qwen_folder}",
    )
    (record,) = printed(sightread(*arguments, "--set", "min_confidence=0"))
    assert [instance["text"] for instance in record["instances"]] == [None, None]


@pytest.mark.parametrize("trained", [True, False])
def test_an_adapter_changes_the_model_or_is_refused(qwen_folder, tmp_path, trained):
    lora = LoraConfig(r=2, target_modules=["q_proj", "v_proj"], init_lora_weights=not trained)
    get_peft_model(load_vlm(str(qwen_folder), CPU)[0], lora).save_pretrained(tmp_path)
    if not trained:
        with pytest.raises(SightreadError, match="changes nothing"):
            reader_for(qwen_folder, adapter=str(tmp_path))
        return
    picture = [np.zeros((64, 64, 3), np.uint8)]
    assert reader_for(qwen_folder, adapter=str(tmp_path)).answer(picture) != reader_for(
        qwen_folder
    ).answer(picture)


def strips(words, settings):
    return [canvas_for(load_photo(sign(word)), box(70, 40, 250, 88), settings) for word in words]


def assert_same_answers(quick, stock):
    assert [one.numbers for one in quick] == [one.numbers for one in stock]
    for ours, theirs in zip(quick, stock, strict=True):
        assert ours.certainties == pytest.approx(theirs.certainties, abs=1e-3)


@pytest.mark.parametrize("crop", ["polygon", "tight"])
def test_quick_qwen_gives_the_tokens_of_generate_as_rows_end_at_different_steps(qwen_folder, crop):
    reader = reader_for(qwen_folder, crop=crop, canvas=128)
    pictures = strips(["OPEN", "Bakery", "24/7", "EXIT"], reader.settings)
    pictures += list(np.random.default_rng(0).integers(0, 256, (3, *pictures[0].shape), np.uint8))
    endless = reader.stock(pictures, 8)
    reader.chat.ends += [endless[0].numbers[2], endless[-1].numbers[5]]
    stock = reader.stock(pictures, 8)
    assert isinstance(reader.answers, FastDecoder)
    assert len({len(one.numbers) for one in stock}) > 1
    assert_same_answers(reader.answers(pictures, 8), stock)


def test_quick_smolvlm_gives_the_tokens_of_generate(smolvlm):
    pictures = strips(["EXIT", "Qzvrtex"], smolvlm.settings)
    model, processor = load_vlm(SMOLVLM, CPU)
    stock = StockDecoder(model, Chat(model, processor, smolvlm.settings))(pictures, 24)
    assert len(stock[0].numbers) < len(stock[1].numbers)
    assert_same_answers(smolvlm.answers(pictures, 24), stock)
