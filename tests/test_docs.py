"""The manual's examples work, its links lead somewhere, and its generated pages are current."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pandas as pd
import pytest

from clusterrsa import open_results, query
from clusterrsa.cli import _parse
from clusterrsa.engine.site import Site
from clusterrsa.settings import parse
from clusterrsa.study.file import read_study
from tests.studies import command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def blocks(text):
    return re.findall(r"^```(\w+)\n(.*?)^```", text, re.S | re.M)


def commands(code):
    lines = (
        shlex.split(line.split(">")[0], comments=True)
        for line in code.replace("\\\n", "").splitlines()
    )
    return [words[1:] for words in lines if words[:1] == ["clusterrsa"]]


@each_page
def test_commands_and_settings_are_valid(page, tmp_path):
    for language, code in blocks(page.read_text(encoding="utf-8")):
        if language == "sh":
            assert all(_parse(arguments).execute for arguments in commands(code))
        elif language == "toml" and page.stem == "clusters":
            assert parse(Site, {"scheduler": "slurm"} | tomllib.loads(code)).is_queue
        elif language == "toml":
            given = tomllib.loads(code)
            lacking = {"eeg": 'eeg.files = "x"\n', "analyses": 'analyses.x.kind = "rsa"\n'}
            (tmp_path / "study.toml").write_text(
                "".join(v for k, v in lacking.items() if k not in given) + code
            )
            assert read_study(tmp_path / "study.toml").analyses


@each_page
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(
        r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")
    ):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_generated_files_are_current(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "docs")
    for name, text in runpy.run_path(str(ROOT / "docs/generate.py"))["generated_files"]().items():
        assert (ROOT / name).read_text(encoding="utf-8") == text, "run python docs/generate.py"


def follow(page, heading=""):
    """Do what the page says, or its section under `heading`.

    A TOML block is the file that its first line names, or else an addition to the demo's study.
    """
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    if heading:
        text = text.split(f"\n## {heading}")[1].split("\n## ")[0]
    names = {}
    for language, code in blocks(text):
        if language == "python":
            exec(code, names)
        elif language == "toml" and code.startswith("# "):
            Path(code.split()[1]).write_text(code, encoding="utf-8")
        elif language == "toml":
            study = Path("demo/study.toml")
            study.write_text(study.read_text() + code)
        elif language == "sh":
            for arguments in commands(code):
                # The report has tests of its own, and takes longer than all the rest.
                quick = ["--no-report", "--workers", 1] * (arguments[0] in ("run", "demo"))
                outcome = command(*arguments, *quick)
                assert outcome.status == 0 and outcome.out, (arguments, outcome.err)


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("tutorial.md")
    shutil.move("demo/out", "out")
    follow("results.md")
    follow("report.md")
    follow("python.md")
    assert Path("figure.pdf").exists() and Path("time_course.png").exists()


def test_the_story_example_finds_the_planted_model(tmp_path, monkeypatch):
    from tests.embeddings.networks import tiny_gpt

    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs/examples.md").read_text(encoding="utf-8")
    tiny_gpt(tmp_path / "gpt")
    page = tmp_path / "examples.md"
    page.write_text(text.replace("distilbert/distilgpt2", "../gpt"), encoding="utf-8")
    follow(page, "Story listening")
    main, slopes = (open_results("story/out")[name] for name in ("main", "slopes"))
    found = (main["p_group"] < 0.05) & (main["p_words"] < 0.05)
    assert list(found["model"].values[found.values]) == ["fasttext"]
    assert not ((slopes["p_group"] < 0.05) & (slopes["p_words"] < 0.05)).any()


def test_the_isolated_words_example_finds_the_n400(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("examples.md", "Isolated words")
    intervals = query("nouns/out", "main", "interval")
    assert intervals[["start", "stop"]].values.tolist() == [pytest.approx([0.3, 0.48])]
    means = pd.read_csv("n400.csv").groupby("category")["eeg"].mean()
    assert means["animal"] - means["tool"] == pytest.approx(-4 * 10 / 11, abs=0.3)


def test_the_priming_example_finds_its_cluster(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    follow("examples.md", "Priming")
    first = query("priming/out", "main", "cluster").iloc[0]
    assert first["p"] < 0.05 and first["peak"] > 0
    assert first["peak_time"] == pytest.approx(0.35, abs=0.05)
