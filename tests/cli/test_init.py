import pytest

from clusterrsa.cli import main
from clusterrsa.simulate.studies import write_study

SMALL = {"he": {"scale": 0.05}, "zhang": {"pairs": 20, "fillers": 0}}


@pytest.mark.parametrize("design", SMALL)
def test_the_study_for_a_labs_folder_passes_check(tmp_path, capsys, design):
    study = write_study(tmp_path, design, subjects=2, channels=6, rate=100, **SMALL[design])
    study.unlink()
    assert main(["init", str(tmp_path)]) == 0
    assert "To do" not in capsys.readouterr().out
    assert main(["check", str(study)]) == 0


@pytest.mark.parametrize("folder", ["nouns", "priming-dutch"])
def test_the_study_for_real_data_passes_check(real_data, tmp_path, capsys, folder):
    for name in (folder, "vectors"):
        (tmp_path / name).symlink_to(real_data / name)
    assert main(["init", str(tmp_path)]) == 0
    assert "To do" not in capsys.readouterr().out
    assert main(["check", str(tmp_path / "study.toml")]) == 0


def test_a_recipe_is_copied_once(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--recipe", "he"]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"study.toml", "he-words.csv"}
    assert main(["init", "--recipe", "zhang"]) == 2
