import base64
import io
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from phantoms import phantom, save
from PIL import Image, ImageFilter
from scipy import ndimage
from skimage.data import retina
from studies import no_network, rows

import retinal_vessels as rv
from retinal_vessels.findings import steps
from retinal_vessels.quality.api import grade_eye
from retinal_vessels.quality.found import Found

pytestmark = pytest.mark.usefixtures("real_grades")
MEASURE = rv.MeasureSettings()
SHARP = retina()[::2, ::2]
TINY = np.asarray(Image.fromarray(SHARP).resize((224, 224)))


@pytest.fixture(scope="module")
def sharp():
    return rv.analyse(SHARP)


def dark():
    noise = np.random.default_rng(0).normal(0, 2, SHARP.shape)
    return (0.06 * SHARP + noise).clip(0, 255).astype(np.uint8)


def half_hidden():
    return (SHARP * np.where(np.arange(706) < 330, 0.04, 1)[:, None, None]).astype(np.uint8)


@pytest.mark.parametrize(
    ("degraded", "reason"),
    [
        (lambda: np.asarray(Image.fromarray(SHARP).filter(ImageFilter.GaussianBlur(5))), "blur"),
        (dark, "dark"),
        (lambda: (3.0 * SHARP).clip(0, 255).astype(np.uint8), "glare"),
        (half_hidden, "part hidden"),
    ],
)
def test_each_fault_is_rejected_by_its_name(sharp, degraded, reason):
    quality = rv.analyse(degraded(), fov=sharp.fov, overrule=True).quality
    assert (quality.grade, quality.reasons[0]) == ("reject", reason)
    assert 0 <= quality.score < 0.5 < sharp.quality.score <= 1


def test_a_dim_photograph_and_a_narrow_field_are_measured(sharp):
    dim = rv.analyse((0.4 * SHARP).round().astype(np.uint8))
    assert dim.row()["avr"] == pytest.approx(sharp.row()["avr"], rel=0.1)
    y, x = np.ogrid[-470:470, -470:470]
    narrow = retina()[180:1120, 60:1000] * (np.hypot(y, x) < 470)[..., None]
    assert "blur" not in rv.analyse(narrow).quality.reasons


@pytest.mark.parametrize("shape", [(16, 16), (16, 900), (700, 20)])
def test_any_field_of_view_gets_a_grade(shape):
    pixels = np.random.default_rng(0).integers(0, 255, shape, np.uint8)
    found = Found(rv.Photograph(pixels, fov=np.ones(shape, bool)), pixels > 200)
    assert 0 <= grade_eye(found).score <= 1


def test_a_rejected_eye_keeps_its_masks_and_one_option_gives_its_numbers():
    eye = rv.analyse(TINY)
    assert (eye.quality.grade, eye.quality.reasons[0]) == ("reject", "too small")
    assert eye.vessels.mask.any() and eye.kinds.any() and eye.row()["status"] == "ok"
    assert np.isnan(eye.row()["density"]) and "too small" in eye.row()["reason"]
    measured = eye.measurements
    assert np.isnan(measured.summary["density"]) and measured.regions["density"].isna().all()
    assert measured.segments.empty and not measured.centrelines
    kept = rv.analyse(TINY, overrule=True)
    assert kept.row()["density"] == kept.measurements.summary["density"] > 0
    assert kept.quality == eye.quality and "may be far off" in kept.row()["message"]
    assert kept.row().keys() == eye.row().keys()


def test_accepting_a_rejected_eye_fills_in_its_numbers(tmp_path, monkeypatch, cli):
    out = tmp_path / "out"
    result = rv.run_batch(save(tmp_path / "a.png", TINY), out, measure=MEASURE)
    row = rows(out)["a.png"]
    assert not result.failed and (out / row["mask"]).exists()
    assert (row["quality"], row["density"], row["crae"]) == ("reject", "", "")
    report = (out / "report.html").read_text("utf-8")
    assert "rejected by the automatic quality grade" in report and "too small" in report
    assert "Rejected for its quality" in cli("measure", out, "-o", tmp_path / "tables")
    assert not rows(tmp_path / "tables", "measurements.csv")["a_vessels.png"]["density"]
    study = rv.open_study(out)
    with no_network(monkeypatch):
        study.review("a.png", "accepted")
        study.update()
        assert float(rows(out)["a.png"]["density"]) > 0
        study.review("a.png", "unseen")
        assert np.isnan(study.table()["density"][0])
    assert "their quality: 1 of 1" in cli("segment", tmp_path / "a.png", "-o", out)
    assert "Rejected" not in cli("segment", tmp_path / "a.png", "-o", out, "--overrule")
    assert float(rows(out)["a.png"]["density"]) > 0


@pytest.fixture
def remarks(monkeypatch):
    """Set the problem and the doubt that every segmentation is given."""
    given, real = {}, steps.vessel_findings
    monkeypatch.setattr(steps, "vessel_findings", lambda result: real(result) | {"remarks": given})
    return given


@pytest.mark.parametrize("by", ["review", "option"])
def test_a_refusal_can_be_overruled(by, remarks, tmp_path):
    remarks |= {"problem": "No retina.", "doubt": "Two eyes."}
    file, out = save(tmp_path / "a.png", phantom().image), tmp_path / "out"
    assert rv.run_batch(file, out, measure=MEASURE).failed and not list(out.glob("a_*"))
    study = rv.open_study(out)
    assert rows(out)["a.png"]["quality"] == "reject" and study.eye("a.png").quality.score == 0
    assert "base64" not in (out / "report.html").read_text("utf-8")
    if by == "review":
        study.review("a.png", "accepted")
        study.update()
    else:
        rv.run_batch(file, out, overrule=True)
    row = rows(out)["a.png"]
    assert row["status"] == "ok" and float(row["density"]) > 0 and (out / row["mask"]).exists()
    assert "No retina. Two eyes." in row["message"]
    assert "Two eyes." in (out / "report.html").read_text("utf-8")


def test_no_picture_shows_what_lies_outside_the_retina(tmp_path):
    eye, out = phantom(), tmp_path / "out"
    outside = ~ndimage.binary_dilation(eye.fov, iterations=10)
    eye.image[4:24, 4:44:3] = 255  # like a burnt-in name
    rv.run_batch(save(tmp_path / "a.png", eye.image), out)
    assert rv.read_image(out / "a_overlay.jpg")[outside].max() < 30
    study = rv.open_study(out)
    study.correct(
        "a.png", fov=eye.fov & (np.arange(320) > 150) | np.eye(300, 320, dtype=bool)[::-1]
    )
    study.update()
    (jpeg,) = re.findall('base64,([^"]+)', (out / "report.html").read_text("utf-8"))
    for picture in (out / "a_overlay.jpg", io.BytesIO(base64.b64decode(jpeg))):
        assert np.asarray(Image.open(picture))[:130, :130].max() < 30


@pytest.mark.parametrize("saved", ["results-unversioned.zip", "results-1.zip"])
def test_an_earlier_study_gains_the_grade_and_keeps_what_people_did(saved, tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "saved" / saved, tmp_path)
    study = rv.open_study(tmp_path / "results")
    before, edited = study.table(), study.eye("edited.jpg").vessels.mask
    study.update(workers=1)
    after, kept = study.table(), ["file", "status", "review", "note", "corrected"]
    assert after[kept].equals(before[kept])
    assert set(after["quality"][after["status"] == "ok"]) == {"reject"}  # they are 200 pixels high
    assert np.array_equal(study.eye("edited.jpg").vessels.mask, edited)


@pytest.mark.parametrize("radius", [15, 141])
def test_measure_takes_no_disc_or_field_of_view_for_vessels(radius, tmp_path):
    rows, columns = np.ogrid[:260, :320]
    patch = np.hypot(rows - 130, columns - 160) < radius
    for mask in (patch, save(tmp_path / "mask.png", patch)):
        with pytest.raises(rv.InputError, match=r"solid patch|Most of"):
            rv.measure(mask)
