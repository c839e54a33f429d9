"""The manual's examples work, its links lead somewhere, and its generated pages are current."""

import re
import runpy
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

from clusterrsa.cli import _parse
from clusterrsa.engine.site import Site
from clusterrsa.settings import parse
from clusterrsa.study.file import read_study
from tests.studies import command

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)


def commands(code):
    lines = (
        shlex.split(line.split(">")[0], comments=True)
        for line in code.replace("\\\n", "").splitlines()
    )
    return [words[1:] for words in lines if words[:1] == ["clusterrsa"]]


@each_page
def test_commands_and_settings_are_valid(page, tmp_path):
    for language, code in blocks(page):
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


def follow(page):
    """Do what the page says. A TOML block with no [eeg] is added to the demo's study."""
    names = {}
    for language, code in blocks(ROOT / "docs" / page):
        if language == "python":
            exec(code, names)
        elif language == "toml" and "[eeg]" not in code:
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
