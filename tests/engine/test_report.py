"""The report, as Chromium shows a copy that was sent alone."""

import re
import shutil
import unicodedata

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import phantom, save
from studies import in_process

import retinal_vessels as rv
from retinal_vessels.study.ranking import outliers
from retinal_vessels.study.report.eyes import Eyes
from retinal_vessels.study.report.page import _template
from retinal_vessels.study.report.plots import Axis, by_group, distributions
from retinal_vessels.study.results.strata import Strata
from retinal_vessels.study.storage.rows import PackedRow, Table

HOSTILE = "<img src=x onerror=alert(1)><script>.png"
ACCENTED = unicodedata.normalize("NFD", f"Zoë{'_long' * 30}.png")
SIZE = 160


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """Four measured eyes of which one has a pixel size, and 52 damaged files."""
    root = tmp_path_factory.mktemp("report")
    out, names = root / "Clinic A", ("a.png", "b.png", HOSTILE, ACCENTED)
    for seed, name in enumerate(names):
        save(root / "in" / name, phantom(seed, SIZE).image)
    for number in range(52):
        (root / f"in/z{number}.png").write_text(f"damaged {number}")
    (root / "in/notes.txt").write_text("no image")
    (root / "sheet.csv").write_text("file,group\na.png,cases\nb.png,cases\nz0.png,controls\n")
    with pytest.MonkeyPatch.context() as patch:
        in_process(patch)
        options = {"sheet": root / "sheet.csv", "overrule": True}
        rv.run_batch(root / "in", out, measure=rv.MeasureSettings(), **options)
    rv.run_batch(root / "in/a.png", out, measure=rv.MeasureSettings(pixel_size=80))
    study = rv.open_study(out)
    study.review("b.png", "excluded", note="</script>blink" + "k" * 300)
    study.correct("a.png", vessels=phantom(0, SIZE).truth)
    rv.open_study(out, reading="second").review("a.png", "accepted")
    study.update()
    return study


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not on the PATH")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield browser
        browser.close()


@pytest.fixture
def page(browser, study, tmp_path):
    page, events = browser.new_page(viewport={"width": 1366, "height": 768}), []
    page.on("pageerror", lambda error: events.append(error))
    page.on("dialog", lambda dialog: events.append(dialog.message) or dialog.dismiss())
    page.on("request", lambda r: r.url.startswith("data") or events.append(r.url.split("#")[0]))
    shutil.copy(study.path / "report.html", tmp_path)
    page.goto(address := (tmp_path / "report.html").as_uri())
    yield page
    page.close()
    assert set(events) <= {address, "about:blank"}


def names(page):
    return page.locator("#eyes tbody td:first-child").all_inner_texts()


def test_the_flow_adds_up_and_the_methods_are_true(page):
    counts = page.locator("#flow .count").all_inner_texts()
    assert counts == [
        *("57 files", "1 passed over: files that are no images", "56 photographs"),
        *("52 failed", "1 excluded", "0 rejected", "3 included"),
    ]
    for count in counts[3:]:
        page.get_by_role("button", name=count).click()
        assert f"of {count.split()[0]} that" in page.inner_text("#position")
    methods = page.inner_text("#methods")
    assert "3 were included" in methods and rv.load_model("default").fingerprint in methods
    assert "in pixels for 2 photographs" in methods and "1 photograph was 80 µm/px" in methods
    assert "Density is the share" in methods and "1800" not in methods
    text = page.inner_text("body")
    assert page.title().startswith("Clinic A") and not re.search(r"\b1 (eyes|photographs)", text)
    assert "By group" in text and "Both readings graded 1 eye." in text
    assert "calibre, µm, calibrated" in text and "calibre, px, 160-pixel frames" in text


def test_rows_open_their_pictures_and_back_keeps_the_filter_and_the_order(page, study):
    by_density = list(study.table().sort_values("density", ascending=False)["file"][:4])
    for _ in range(2):
        page.get_by_role("button", name="density").click()
    assert names(page)[:4] == by_density and page.locator("#pictures img").count() == 4
    page.fill("#filter", "zoë")
    assert names(page) == [ACCENTED] and page.locator("#pictures img").count() == 1
    page.fill("#filter", "included")
    before = names(page)
    page.get_by_role("link", name=HOSTILE).click()
    page.wait_for_function("document.querySelector('dialog img').naturalWidth > 100")
    page.go_back()
    assert not page.is_visible("dialog") and names(page) == before
    page.goto("about:blank")
    page.go_back()
    assert names(page) == before and page.input_value("#filter") == "included"


def test_it_fits_a_phone_and_prints_every_row_and_column(page):
    def overflow(element):
        return page.evaluate(f"{element}.scrollWidth - {element}.clientWidth")

    page.fill("#filter", "o")
    assert overflow("document.querySelector('#eyes').parentNode") == 0
    page.set_viewport_size({"width": 360, "height": 640})
    assert overflow("document.documentElement") == 0
    page.fill("#filter", "")
    page.set_viewport_size({"width": 718, "height": 1000})  # A4, within its margins
    page.emulate_media(media="print")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert len(names(page)) == 56 and overflow("document.documentElement") == 0


@given(st.lists(st.floats(-1e6, 1e6).map(lambda value: round(value, 6)), min_size=1))
def test_an_axis_holds_its_values_between_distinct_ticks(values):
    axis = Axis.around(np.array(values))
    labels = [float(text) for _, text in axis.ticks]
    assert 2 <= len(labels) <= 7 and labels == sorted(set(labels))
    assert all(-1e-6 <= axis.at(value) <= 1 + 1e-6 for value in values)


def test_outliers_are_judged_among_comparable_eyes_that_are_not_excluded():
    def texts(*runs):
        return np.array([text for text, count in runs for _ in range(count)], object)

    columns = {
        "crae": np.r_[np.linspace(99, 101, 9), 130, np.full(12, 130), np.linspace(139, 141, 8)],
        "review": texts(("unseen", 10), ("excluded", 12), ("unseen", 8)),
        "unit": texts(("µm", 30)),
        "scale_source": texts(("given", 22), ("an estimate", 8)),
    }
    table = Table([""] * 30, columns)
    assert [len(rows) for rows in Strata(table).of("crae").values()] == [22, 8]
    assert list(np.flatnonzero(outliers(table)[1] != "")) == list(range(9, 22))


def test_an_unmeasured_eye_and_one_without_a_scale_hide_no_plot_and_give_no_nan():
    rows = [
        {"avr": 0.7, "measure_version": 3, "unit": "µm", "pixel_size": 5, "group": "a"},
        {"avr": 0.8, "measure_version": 3, "unit": "µm", "pixel_size": None, "group": "b"},
        {"group": ""},
    ]
    table = Table.of([("id", PackedRow.of({"status": "ok", **row})) for row in rows])
    eyes, strata = Eyes(table), Strata(table)
    (avr,) = distributions(eyes, strata)
    assert [plot["count"] for plot in avr["plots"]] == [2] and not avr["unshown"]
    (grouped,) = by_group(eyes, strata, eyes.groupings["group"])
    assert [row["label"] for row in grouped["rows"]] == ["a", "b"]
    assert eyes.scales.tolist() == ["5 µm/px", "", ""]


def test_the_report_needs_no_temporary_folder(study, monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    _template.cache_clear()
    (study.path / "report.html").unlink()
    study.update()
    assert "Of 56 photographs" in (study.path / "report.html").read_text("utf-8")
