from pathlib import Path

import pytest

from clusterrsa import InputError, settings
from clusterrsa.eeg.settings import EegSettings, PreprocessSettings
from clusterrsa.settings import as_path, parse, read_toml


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"highpass": 0.1}, "highpass: give a table, such as { hz = ... }, not 0.1"),
        ({"epoch": 0.3}, "epoch: give a list in square brackets, not 0.3"),
        ({"resample": "fast"}, "resample: give a number, not 'fast'"),
        ({"resample": 1e9}, "resample: Input should be less than or equal to 100000"),
        ({"ica": {"components": 2.5}}, "ica.components: give a whole number, not 2.5"),
        ({"bad_trials": 3}, "bad_trials: give a path in quotes, not 3"),
        ({"bad_trials": "a\0b"}, "bad_trials: 'a\\x00b' is no path"),
        ({"bad_channels": ["T7"]}, "bad_channels: give a table of names and values"),
        (dict.fromkeys("abcd"), "unknown keys 'a', 'b', 'c', 'd'. The choices are 'resample'"),
    ],
)
def test_a_wrong_value_is_explained_in_the_words_of_a_study_file(given, message):
    with pytest.raises(InputError) as refusal:
        parse(PreprocessSettings, given)
    assert message in str(refusal.value)


def test_a_tilde_is_the_home_folder_only_where_there_is_one(tmp_path):
    assert as_path("~/out") == Path.home() / "out"
    assert parse(EegSettings, {"files": "~$1.fif"}, folder=tmp_path).files == tmp_path / "~$1.fif"


def test_a_line_that_is_not_toml_is_quoted_with_what_it_hides(tmp_path):
    (tmp_path / "study.toml").write_text("# Mine\nseed =\xa01\n", encoding="utf-8")
    with pytest.raises(InputError, match=r"line 2.* in 'seed =\\xa01'"):
        read_toml(tmp_path / "study.toml")


def test_a_recording_is_not_read_as_a_study_file(tmp_path, monkeypatch):
    monkeypatch.setattr(settings, "MAX_TOML_BYTES", 1000)
    (tmp_path / "raw.fif").write_bytes(bytes(1001))
    with pytest.raises(InputError, match="no study or site file"):
        read_toml(tmp_path / "raw.fif")


def test_endless_and_bottomless_files_are_refused(tmp_path):
    with pytest.raises(InputError, match="is over 10"):
        read_toml(Path("/dev/zero"))
    (deep := tmp_path / "study.toml").write_text("a = " + "[" * 100_000)
    with pytest.raises(InputError, match="nested too deeply"):
        read_toml(deep)
