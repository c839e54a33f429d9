"""The page in a browser, alone in an empty folder."""

import csv
import re
import shlex
import shutil
import zlib
from base64 import b64decode
from io import BytesIO
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import clusterrsa
from clusterrsa.report.values import Slice, Values
from clusterrsa.wording import bounds, ms, number, p_is
from tests.report.browser import CHROMIUM, DESKTOP, PHONE, browser
from tests.report.helpers import MODEL, WORDS, reported_run, result
from tests.studies import command

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")
COURSE = "#course-time_course"


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return shutil.copy(
        reported_run() / "out/report.html", tmp_path_factory.mktemp("alone") / "r.html"
    )


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("browser")) as tab:
        yield tab


def stored(name):
    return clusterrsa.open_results(reported_run() / "out")[name]


def assert_reads(tab, *parts):
    text = tab.text("#readout", *parts)
    assert [part for part in parts if part not in text] == [], text


def expected_readout(sample):
    own = stored("course").isel(time=sample, model=0)
    size = f"ρ = {number(own['score_mean'].item())}, 95% CI {bounds(own['score_interval'].values)}"
    return (
        f"{ms(own['time'].item())} ms",
        f"unrelated: {size}; {p_is(own['p_group'].item())}",
    )


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_the_first_screen_has_the_lead_finding_and_the_key(tab, page, size):
    tab.open(page, size)
    assert tab.value("$('.lead .found').innerText").startswith(
        f"Responses to words resemble “{MODEL}”"
    )
    assert tab.box(".key")["top"] < tab.box(".lead .found")["bottom"] < size[1]
    assert tab.value("document.documentElement.scrollWidth") <= size[0]
    asked = [event["request"]["url"] for event in tab.events("Network.requestWillBeSent")]
    assert [url for url in asked if not url.startswith("data:")] == [page.as_uri()]
    assert all(
        re.match("#|data:", link) for link in tab.value("$$('a').map(a => a.attributes.href.value)")
    )
    assert not tab.events("Runtime.exceptionThrown")


def test_the_page_is_readable_without_scripts(tab, page):
    tab.open(page, scripts=False)
    expression = "[document.body.innerText, [...document.images].map(image => image.naturalWidth)]"
    text, widths = tab.call("Runtime.evaluate", expression=expression, returnByValue=True)[
        "result"
    ]["value"]
    assert len(widths) == len(list((reported_run() / "out/figures").glob("*.svg"))) and all(widths)
    assert all(name in text for name in (MODEL, *WORDS))
    assert "Enlarge" not in text and "arrow keys" not in text


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_pointing_at_the_line_s_highest_point_reads_its_value(tab, page, size):
    """The place comes from the drawn line, and so checks where the probe says that it is."""
    svg = ElementTree.parse(reported_run() / "out/figures/course-time_course.svg").getroot()
    line = next(group for group in svg.iter() if group.get("id") == "series-0-0")[0]
    points = np.array(re.findall(r"-?[\d.]+", line.get("d")), float).reshape(-1, 2)
    x, y = points[points[:, 1].argmin()] / np.array(svg.get("viewBox").split()[2:], float)
    tab.open(page, size)
    tab.point(f"{COURSE} img", x, y)
    assert_reads(tab, *expected_readout(stored("course")["score_mean"].values.argmax()))


def test_the_keyboard_reads_values(tab, page):
    tab.open(page)
    tab.value(f"$('{COURSE} .sheet').focus()")
    tab.press("End", "ArrowLeft", "ArrowLeft")
    assert_reads(tab, *expected_readout(-3))
    tab.value("$('#main-scores .sheet').focus()")
    assert_reads(tab, MODEL)
    tab.press("ArrowDown")
    assert_reads(tab, "unrelated", number(stored("main")["score_mean"].values[1]))


def test_a_model_can_be_switched_off_and_the_figure_saved(tab, page):
    def colours():
        image = Image.open(
            BytesIO(tab.download("#all-scores_by_analysis [value=png]").read_bytes())
        )
        assert image.width == 7 * 300
        return {colour for _, colour in image.convert("RGB").getcolors(2**24)}

    first, second = (0x00, 0x72, 0xB2), (0xD5, 0x5E, 0x00)
    tab.open(page)
    assert {first, second} <= colours()
    tab.click("#all-scores_by_analysis input[value=unrelated]")
    assert {first, second} & colours() == {first}
    saved = tab.download(f"{COURSE} [value=svg]")
    assert saved.read_bytes() == (reported_run() / "out/figures" / saved.name).read_bytes()


def test_a_figure_can_be_enlarged_on_a_phone(tab, page):
    tab.open(page, PHONE)
    assert tab.box(f"{COURSE} img")["width"] < PHONE[0]
    tab.click(f"{COURSE} .enlarge")
    assert tab.box(f"{COURSE} img")["width"] > 2 * PHONE[0]
    tab.press("Escape")
    assert tab.box(f"{COURSE} img")["width"] < PHONE[0]


def test_a_table_downloads_as_numbers_and_as_harmless_text(tab, page):
    def rows(selector):
        return list(csv.DictReader(tab.download(selector).read_text("utf-8-sig").splitlines()))

    tab.open(page)
    best, own = rows("#findings a[download]")[0], stored("main").sel(model=MODEL)
    assert best["Model"] == MODEL
    ends = [float(best[f"95% CI, {end}"]) for end in ("lower", "upper")]
    np.testing.assert_allclose(ends, own["score_interval"], atol=0.0005)
    assert "'=1+1" in [row["Word"] for row in rows("a[download*=each-word]")]


def test_printing_shows_every_row_or_says_what_it_leaves_out(tab, page):
    tab.open(page, (673, 1000))
    assert tab.printed().startswith(b"%PDF")
    tab.call("Emulation.setEmulatedMedia", media="print")
    assert tab.value("$$('table').every(own => own.getBoundingClientRect().right <= 673)")
    counts = """$$('.table').map(own => [
        [...own.querySelectorAll('tbody tr')].filter(row => row.checkVisibility()).length,
        own.querySelectorAll('tbody tr').length, own.innerText])"""
    tables = tab.value(counts)
    assert any(100 < shown < held for shown, held, _ in tables)
    for shown, held, text in tables:
        assert shown == held or f"the first {shown} of" in text


def test_every_figure_s_query_runs(tab, page):
    tab.open(page)
    codes = "[...own.querySelectorAll('.query code')].map(code => code.innerText)"
    queries = tab.value(f"$$('figure').map(own => {codes})")
    for first, *others in queries:
        _, *words, variable = shlex.split(first)
        for name in (variable, *others):
            arguments = [reported_run() / "out" if word == "OUT" else word for word in words]
            outcome = command(*arguments, name)
            assert outcome.status == 0 and len(outcome.out.splitlines()) > 1, (first, name)


def test_a_map_s_values_are_packed_by_channel_and_time():
    found = result("priming")
    packed = Values(found).packed(Slice("score", {"model": "glove"}))
    assert list(packed["dims"]) == ["channel", "time"]
    texts = np.full(found["score"].shape[1:], "", object)
    for field in packed["fields"]:
        codes = np.frombuffer(zlib.decompress(b64decode(field["codes"])), f"<u{field['bytes']}")
        texts += np.array(field["texts"], object)[codes].reshape(texts.shape)
    own = found.sel(model="glove")
    values, ends, p = (own[name].values for name in ("score", "score_interval", "p_group"))
    for place in np.ndindex(texts.shape):
        size = f"r = {number(values[place])}, 95% CI {bounds(ends[:, *place])}"
        assert texts[place].startswith(f"{size}; {p_is(p[place])} with the pairing shuffled")
