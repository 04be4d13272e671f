import shutil

import pytest
from safetensors.numpy import save_file

from sightread.config.loading import load_config, parse_overrides, preset_names, recipe_names
from sightread.config.models import fetch_models
from sightread.errors import SightreadError, UsageError
from sightread.models.weight_files import locate


def with_set(*assignments, name="default"):
    return load_config(name, parse_overrides(assignments))


@pytest.mark.parametrize("name", preset_names() + recipe_names())
def test_every_preset_is_valid(name):
    detector = load_config(name).detector
    assert detector.kernels == (
        6 if not detector.train_encoders else 1 if "one-kernel" in name else 2
    )


def test_overrides_reach_nested_settings_and_the_weights_own():
    config = with_set("detector.min_score=0.5", "limits.megapixels=1e1", "reader=null")
    assert (config.detector.min_score, config.limits.megapixels, config.reader) == (
        0.5,
        10,
        None,
    )


def test_another_kind_of_reader_starts_from_its_own_defaults():
    reader = with_set(
        "reader.kind=vlm", "reader.model=a/b", "reader.prompt=Read: the #1 word"
    ).reader
    assert (reader.model, reader.prompt, reader.canvas) == ("a/b", "Read: the #1 word", 256)


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("min_confidance=0.5", "Did you mean 'min_confidence'"),
        ("detector.min_scor=0.5", "Did you mean 'detector.min_score'"),
        ("min_score=0.5", "Did you mean 'detector.min_score'"),
        ("reader.model=a/b", "Set reader.kind first"),
        ("min_confidence=50", "'min_confidence' cannot be 50"),
        ("min_confidence", "key=value"),
    ],
)
def test_a_mistake_in_a_setting_names_the_mend(assignment, message):
    with pytest.raises(UsageError, match=message):
        with_set(assignment)


def test_a_misspelt_preset_names_the_nearest():
    with pytest.raises(UsageError, match="Did you mean 'qwen'"):
        load_config("qwan")


def test_a_file_holds_only_its_differences_and_paths_are_relative_to_it(tmp_path):
    shutil.copy(locate("reader-latin"), tmp_path / "mine.safetensors")
    (tmp_path / "config.yaml").write_bytes(
        b"\xef\xbb\xbfreader:\r\n  weights: mine.safetensors\r\n"
    )
    for name in (tmp_path, tmp_path / "config.yaml"):
        assert load_config(name).reader.weights == str(tmp_path / "mine.safetensors")
        assert load_config(name).detector == load_config().detector


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("min_confidence: 0.1\nmin_confidence: 0.9", "line 2: 'min_confidence' is set twice"),
        ("reader:\n\tkind: vlm", "line 2"),
        ("extends: mine.yaml", "extends itself"),
        ("a: !!python/object/apply:os.getcwd []", "line 1"),
        ("just words", "must hold settings"),
    ],
)
def test_a_bad_file_names_its_line(tmp_path, content, message):
    (tmp_path / "mine.yaml").write_text(content)
    with pytest.raises(UsageError, match=message):
        load_config(tmp_path / "mine.yaml")


def test_only_sightreads_own_safetensors_load_as_weights(tmp_path):
    (tmp_path / "model.pt").write_bytes(b"\x80\x04pickle")
    save_file({}, tmp_path / "newer.safetensors", {"format_version": "99", "spec": "{}"})
    for weights, message in [
        (tmp_path / "model.pt", "not a safetensors file"),
        (tmp_path / "newer.safetensors", "newer sightread"),
        ("reader-latin", "does not hold the weights of a sightread detector"),
    ]:
        with pytest.raises(SightreadError, match=message):
            fetch_models(with_set(f"detector.weights={weights}"))


def test_shipped_weights_are_small_and_each_has_a_card():
    shipped = locate("reader-latin").parent
    files = [*shipped.rglob("*.safetensors"), *shipped.glob("*.onnx"), *shipped.glob("*.txt")]
    assert max(file.stat().st_size for file in files) <= 16 * 2**20
    assert sum(file.stat().st_size for file in files) <= 32 * 2**20
    assert all(
        (shipped / file.relative_to(shipped).parts[0]).with_suffix(".md").is_file()
        for file in files
    )
