import subprocess
import sys

import pytest

import clusterrsa
from clusterrsa.cli import COMMANDS, main
from tests.analyses.rsa.reference import make_study
from tests.studies import command, run, write_study


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_help(name, capsys):
    with pytest.raises(SystemExit) as stop:
        main([name, "--help"])
    assert stop.value.code == 0 and f"clusterrsa {name}" in capsys.readouterr().out


@pytest.mark.parametrize("place", ["absent", "folder", "binary"])
@pytest.mark.parametrize(
    "arguments",
    [
        "check {}",
        "run {} --out {}-out",
        "submit {} --out {}-out --site {}",
        "status {}",
        "cancel {}",
        "query {} main score",
        "report {}",
        "init {}",
        "train {} --method cbow --out {}-out.vec",
    ],
)
def test_a_wrong_path_gets_a_message_that_names_it(tmp_path, arguments, place):
    (tmp_path / "folder").mkdir()
    (tmp_path / "binary").write_bytes(bytes(range(128, 256)))
    outcome = command(*(word.replace("{}", str(tmp_path / place)) for word in arguments.split()))
    assert outcome.status != 0 and place in outcome.err + outcome.out


def test_the_demo_finds_its_effect_and_spares_other_files(tmp_path):
    (tmp_path / "study.toml").write_text("mine")
    assert command("demo", tmp_path).status == 2 and (tmp_path / "study.toml").read_text() == "mine"
    assert command("demo", tmp_path / "demo", "--workers", 1, "--no-report").status == 0
    results = clusterrsa.open_results(tmp_path / "demo/out")
    for p in ("p_group", "p_words"):
        assert (results["main"][p] < 0.05).values.tolist() == [True, False]
    assert set(results["time_course"]["interval_model"].values) == {"planted"}
    assert results["time_course"]["peak_time"][0].item() == pytest.approx(0.35, abs=0.04)


def test_a_rerun_imports_nothing_slow(tmp_path):
    folder = write_study(tmp_path, *make_study(0))
    assert run(folder).status == 0
    script = (
        "import sys; from clusterrsa.cli import main;"
        "assert not main(['run', 'study.toml', '--out', 'out', '--no-report']); print(*sys.modules)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=folder, capture_output=True, text=True, check=True
    )
    assert not {"mne", "numba", "distributed", "matplotlib", "scipy.stats"} & set(
        done.stdout.split()
    )


def test_running_out_of_memory_gets_a_message(monkeypatch):
    monkeypatch.setattr("clusterrsa.cli.check.execute", lambda given: bytearray(2**62))
    outcome = command("check", "study.toml")
    assert outcome.status == 1 and "out of memory" in outcome.err


def test_an_option_of_the_other_design_is_named_as_it_was_typed(tmp_path):
    outcome = command("simulate", tmp_path, "--design", "zhang", "--rare-tokens", 3)
    assert outcome.status == 2 and "--rare-tokens does not apply to --design zhang" in outcome.err
