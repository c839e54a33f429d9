import pytest

from clusterrsa import InputError
from clusterrsa.recipes import CONFIGS, RECIPES
from clusterrsa.study.file import read_study
from tests.studies import STUDY


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            STUDY + "estimater = 'plain'",
            "analyses.main: unknown key 'estimater'. Did you mean 'estimator'",
        ),
        (STUDY + "[word]", "unknown key 'word'. Did you mean 'words'"),
        (STUDY + "features = 'times'", "analyses.main.features: .*'time'.*not 'times'"),
        (STUDY + "window = [1, 0]", "analyses.main.window: the start, 1, is after the end"),
        (STUDY + "alpha = 0,05", "not valid TOML.*line 12"),
        (STUDY.replace('"rsa"', '"RSA"'), "there is no kind 'RSA'. Did you mean 'rsa'"),
        (STUDY.replace('kind = "rsa"', ""), "add a kind"),
        (STUDY.replace("analyses.main", 'analyses."../x"'), "cannot name a folder"),
        (STUDY + "[analyses.Main]\nkind = 'rsa'", "cannot name a folder"),
        (STUDY.replace("files", "file"), "Did you mean 'files'"),
        (STUDY.split("[analyses")[0], "analyses: a value is missing"),
        (STUDY + "top = 0\n[words]\ntop = 'ten'", "words.top: .*analyses.main.top"),
        (STUDY + "top = true", "analyses.main.top"),
    ],
)
def test_mistakes_name_the_file_and_the_key(tmp_path, text, message):
    (tmp_path / "study.toml").write_text(text)
    with pytest.raises(InputError, match=f"(?s)study.toml: .*{message}"):
        read_study(tmp_path / "study.toml")


def test_a_file_from_windows_reads_the_same(tmp_path):
    (tmp_path / "clean.toml").write_text(STUDY)
    (tmp_path / "saved.toml").write_text(STUDY, encoding="utf-8-sig", newline="\r\n")
    assert read_study(tmp_path / "saved.toml") == read_study(tmp_path / "clean.toml")


@pytest.mark.parametrize("recipe", RECIPES)
def test_recorded_settings_hold_no_absolute_path(recipe):
    assert str(CONFIGS) not in str(read_study(CONFIGS / f"{recipe}.toml").settings())
