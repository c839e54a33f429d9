from clusterrsa.cli import main
from clusterrsa.tables import read_table
from tests.eeg.alignments.helpers import spoken, write_grid


def test_align_writes_events_and_prints_the_comparison(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    write_grid(tmp_path / "a.TextGrid", words=spoken("it isn't"))
    (tmp_path / "t.csv").write_text("subject;onset\n07;1,5\n")
    (tmp_path / "r.csv").write_text("word,onset\nit,0.27\n")
    command = ["align", "a.TextGrid", "--triggers", "t.csv", "--out", "events"]
    assert main([*command, "--reference", "r.csv", "--tokens", "words"]) == 0
    assert "Bias (aligned minus reference): -20.0 ms" in capsys.readouterr().out
    events = read_table("events/sub-07.tsv")
    assert events[["word", "onset"]].values.tolist() == [["it", 1.75], ["isn't", 2]]
    assert main([*command, "--marker", "1"]) == 2
    assert "remove them" in capsys.readouterr().err
