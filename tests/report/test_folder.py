import shutil
import subprocess
import sys
import threading
import weakref
from xml.etree import ElementTree

import pytest

import clusterrsa
from clusterrsa.engine import lock
from clusterrsa.engine.folder import FolderRunner
from clusterrsa.engine.records import BLOCKS, read_promise, write_promise
from clusterrsa.report import drawing, figures
from clusterrsa.report.colours import MODEL_COLOURS
from clusterrsa.report.figures import style
from clusterrsa.report.folder import new_report
from tests.report.helpers import FURTHER, MODEL, STUDY, WORDS, copied, reported_run, run_with_report
from tests.studies import command, run


@pytest.fixture
def reported():
    return reported_run()


@pytest.fixture
def out(reported, tmp_path):
    return shutil.copytree(reported, tmp_path / "study") / "out"


def page(out):
    return (out / "report.html").read_text(encoding="utf-8")


def test_each_figure_comes_in_both_formats_and_names_stay_text(reported):
    folder = reported / "out" / "figures"
    svg, png = ({file.stem for file in folder.glob(f"*.{kind}")} for kind in ("svg", "png"))
    assert svg == png > {"main-scores", "course-time_course", "quality-word_counts"}
    assert MODEL in ElementTree.parse(folder / "main-scores.svg").getroot().itertext()
    drawn = ElementTree.parse(folder / "quality-word_counts.svg").getroot().itertext()
    assert set(WORDS) < set(drawn)
    assert MODEL not in page(reported / "out")


def test_a_model_has_one_colour_in_every_analysis(reported):
    alone = (reported / "out/figures/course-time_course.svg").read_text(encoding="utf-8")
    assert MODEL_COLOURS[1] in alone
    assert MODEL_COLOURS[0] not in alone


def test_a_current_report_is_skipped_without_matplotlib(out):
    written = (out / "report.html").stat().st_mtime_ns
    code = (
        "import sys, clusterrsa\n"
        "report = clusterrsa.run('study.toml', 'out', workers=1)\n"
        "assert report.findings['main'] and 'matplotlib' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], cwd=out.parent, check=True)
    assert (out / "report.html").stat().st_mtime_ns == written


def test_a_lost_figure_is_drawn_again_as_it_was(out):
    file = out / "figures/main-scores.svg"
    before = file.read_bytes()
    file.unlink()
    assert run_with_report(out.parent).status == 0
    assert file.read_bytes() == before


def test_a_run_draws_only_the_figures_of_what_changed(out):
    def drawn_by(step):
        before = {file: file.stat().st_mtime_ns for file in (out / "figures").iterdir()}
        assert step().status == 0
        return {f.name.split("-")[0] for f, then in before.items() if f.stat().st_mtime_ns != then}

    study = out.parent / "study.toml"
    study.write_text(study.read_text(encoding="utf-8") + "window = [0.1, 0.5]\n", encoding="utf-8")
    assert drawn_by(lambda: run_with_report(out.parent)) == {"course"}
    patched = page(out)
    assert drawn_by(lambda: command("report", out)) == {"main", "late", "all", "course", "quality"}
    assert page(out) == patched


def test_our_stale_figures_go_and_the_user_s_stay(out, caplog):
    (out / "figures/mine.png").write_text("mine")
    (out / "figures/course-time_course.svg").write_text("edited")
    (out.parent / "study.toml").write_text(STUDY + FURTHER, encoding="utf-8")
    assert run(out.parent).status == 0
    assert "from an earlier run" in caplog.text
    assert run_with_report(out.parent).status == 0
    assert [file.name for file in (out / "figures").glob("course*")] == ["course-time_course.svg"]
    assert (out / "figures/mine.png").exists()
    assert "analysis-course" not in page(out)


def test_finished_figures_do_not_pile_up_in_memory(out, monkeypatch):
    made, alive, panels = weakref.WeakSet(), [], style.panels

    def counted(*arguments, **keywords):
        figure, axes = panels(*arguments, **keywords)
        made.add(figure)
        alive.append(len(made))
        return figure, axes

    monkeypatch.setattr(style, "panels", counted)
    clusterrsa.write_report(out, workers=1)
    assert len(alive) > 4
    assert max(alive) == 1


def test_a_failed_figure_costs_nothing_else(tmp_path, monkeypatch):
    def scores(result):
        raise ValueError("no ink")

    folder = copied(tmp_path)
    with monkeypatch.context() as patch:
        patch.setattr(figures, "scores", scores)
        assert run_with_report(folder).status == 1
    assert "main-scores failed (ValueError: no ink)" in page(folder / "out")
    assert (folder / "out/figures/main-word_map.png").exists()
    assert clusterrsa.open_results(folder / "out")["main"]["score"].notnull().all()
    assert run_with_report(folder).status == 0
    assert "no ink" not in page(folder / "out")


def test_an_unfinished_run_says_what_is_missing(out):
    write_promise(out, read_promise(out)[0], finished=False)
    for place in ("results.zarr/main", "results.zarr/late", "quality.zarr", "trials/02.zarr"):
        shutil.rmtree(out / place)
    assert command("report", out).status == 1
    for text in ("not finished", "The analysis main is not there", "For 1 subject", "data quality"):
        assert text in page(out)
    assert {file.stem for file in (out / "figures").iterdir()} == {"course-time_course"}


def test_a_run_that_has_only_begun_has_a_page_too(tmp_path):
    (tmp_path / ".clusterrsa").mkdir()
    assert command("report", tmp_path).status == 1
    assert "The run is not finished." in page(tmp_path)


def test_another_folder_is_left_alone(tmp_path):
    assert "not a run folder" in command("report", tmp_path).err
    assert not list(tmp_path.iterdir())


def test_workers_draw_the_same_figures_and_leave_nothing_behind(out, monkeypatch):
    from distributed import Client

    def files():
        return {
            file: file.read_bytes() for file in out.rglob("*") if file.suffix in (".svg", ".html")
        }

    def here(*arguments):
        assert threading.current_thread() is not threading.main_thread()
        return draw(*arguments)

    before, draw, blocks = files(), drawing.draw, set((out / BLOCKS).rglob("*.*"))
    for file in (out / "figures").glob("main-*"):
        file.unlink()
    monkeypatch.setattr(drawing, "draw", here)
    local = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    with Client(**local, n_workers=1, dashboard_address="127.0.0.1:0") as client:
        assert not clusterrsa.run(out.parent / "study.toml", out, client=client).problems
    assert files() == before
    assert set((out / BLOCKS).rglob("*.*")) == blocks


def test_the_report_command_has_workers_draw_while_a_run_holds_the_folder(out, monkeypatch):
    asked = []
    monkeypatch.setattr(FolderRunner, "aside", lambda _, stages: asked.extend(stages))
    monkeypatch.setattr(drawing, "draw", lambda *_: drawing.Drawn(error="no ink"))
    with lock.locked(out):
        command("report", out, "--workers", 2)
    stems = {order.stem for stage in asked for order in stage.parameters["orders"]}
    assert {"main-scores", "course-time_course"} < stems


@pytest.mark.parametrize("short_by", [1_000, 150_000])
def test_the_page_keeps_to_its_size_and_says_what_it_lacks(out, monkeypatch, short_by):
    most = (out / "report.html").stat().st_size - short_by
    monkeypatch.setattr("clusterrsa.report.page.MOST_PAGE_BYTES", most)
    assert not new_report(out, redraw=False).problems
    assert 0.8 * most < (out / "report.html").stat().st_size <= most
    assert "no room for" in page(out)
    assert page(out).count("<table") == page(reported_run() / "out").count("<table")


def test_a_missing_font_is_reported_once_with_its_remedy(out, monkeypatch, caplog):
    monkeypatch.setitem(style.parameters(), "font.family", ["DejaVu Sans"])
    for file in (out / "figures").glob("*-word_*"):
        file.unlink()
    assert run_with_report(out.parent).status == 0
    assert caplog.text.count("No installed font") == 1
    assert "星" in caplog.text and "Noto Sans CJK" in caplog.text
