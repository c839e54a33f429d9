import tomllib

from clusterrsa.cli import main
from tests.embeddings.helpers import dataset


def test_the_printed_settings_read_the_trained_vectors(tmp_path, capsys):
    (tmp_path / "corpus.txt").write_text("The cat sat on a mat\n" * 20)
    command = ["train", str(tmp_path / "corpus.txt"), "--out", str(tmp_path / "new/v.vec")]
    assert main([*command, "--method", "cwe", "--size", "7", "--lowercase"]) == 0
    table = tomllib.loads(capsys.readouterr().out.partition("\n")[2])["models"]["cwe"]
    assert dataset(["the", "tan"], **table)["vector"].shape == (1, 2, 7)
    assert main([*command, "--method", "glove", "--negative", "3"]) == 2
    assert "negative applies only to cbow" in capsys.readouterr().err
