"""Findings that do not fit an eye get a message, and the numbers that rest on them stay empty."""

import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFilter
from scipy import ndimage
from skimage.data import retina

import retinal_vessels as rv
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.running import up_to_date, with_predictions
from retinal_vessels.findings.steps import STEPS
from retinal_vessels.photograph.rim import rim_aspect
from retinal_vessels.tree.editing import pixels_of

pytestmark = pytest.mark.usefixtures("real_grades")
SHARP = retina()[::2, ::2]


@pytest.fixture(scope="module")
def sharp():
    return rv.analyse(SHARP)


def as_if_found(eye, step, **findings):
    found = {name: eye.get(name) for name in STEPS[step].gives} | findings
    record = with_predictions(eye.record, step, found)
    return up_to_date(eye.with_record(record), ["kinds", "measure", "quality"])


@given(st.floats(0.6, 1.6), st.floats(0, 0.2))
def test_the_rim_gives_the_aspect_however_it_is_cut(aspect, cut):
    y, x = np.ogrid[-1:1:400j, -1.7:1.7:680j]
    fov = (np.hypot(y, x / aspect) < 0.95) & (np.abs(y) < 0.95 - cut)
    assert rim_aspect(fov) == pytest.approx(aspect, abs=0.01)
    assert rim_aspect(np.ones_like(fov)) is None


def smeared(eye, corners, width):
    """Paint blood along points that are given in disc radii from the disc, as (down, right)."""
    y, x, radius = eye.disc
    line = [(x + right * radius, y + down * radius) for down, right in corners]
    smear = Image.new("L", SHARP.shape[1::-1])
    ImageDraw.Draw(smear).line(line, 255, round(width * radius), joint="curve")
    cover = np.asarray(smear.filter(ImageFilter.GaussianBlur(1.2)))[..., None] / 255
    return (SHARP * (1 - cover * (0.25, 0.55, 0.5))).astype(np.uint8)


def shaded(centre, radius):
    distance = np.hypot(*(np.indices(SHARP.shape[:2]) - np.reshape(centre, (2, 1, 1))))
    return (SHARP * (1 - 0.93 * np.exp(-((distance / radius) ** 8)))[..., None]).astype(np.uint8)


@pytest.mark.parametrize("width", [550, 650, 770])
def test_a_squashed_picture_is_rejected_by_that_name(width):
    row = rv.analyse(np.asarray(Image.fromarray(SHARP).resize((width, 706)))).row()
    assert "squashed or stretched" in row["message"] and np.isnan(row["crae"])


def test_two_frames_full_of_retina_are_not_measured_as_one():
    frame = SHARP[130:570, 70:540]
    both = np.hstack([frame, frame[:, ::-1]])
    row = rv.analyse(both, fov=np.ones(both.shape[:2], bool)).row()
    assert "two optic discs" in row["message"] and np.isnan(row["density"])
    assert "two eyes" not in rv.analyse(SHARP[200:480, 50:650]).quality.reasons


def test_blood_in_zone_b_is_not_believed_as_the_widest_trunk(sharp):
    row = rv.analyse(smeared(sharp, [(0.4, 1.2), (0.8, 2.2), (0.9, 3.4)], 0.28)).row()
    assert "trunk too wide" in row["quality_reasons"] and np.isnan([row["crve"], row["avr"]]).all()


def test_blood_that_touches_the_vessels_is_named(sharp):
    row = rv.analyse(smeared(sharp, [(0.8, 2.5), (2.5, 3.5), (3.2, 6), (2, 9)], 0.32)).row()
    assert "blood, pigment" in row["message"] and np.isnan(row["density"])


def test_vessels_that_are_cut_off_from_the_disc_are_named(sharp):
    mask = sharp.vessels.mask.copy()
    mask[:, 290:350] = False
    row = as_if_found(sharp, "vessels", vessels=mask).row()
    assert "vessels in pieces" in row["quality_reasons"] and np.isnan(row["density"])


def test_a_shadow_at_the_rim_empties_only_the_sums_over_the_whole_field(sharp):
    row = rv.analyse(shaded((350, 900), 380)).row()
    assert "hides part of the rim" in row["message"] and np.isnan(row["fov_density"])
    assert row["density"] == pytest.approx(sharp.row()["density"], rel=0.03)


def test_a_shadow_on_the_macula_empties_the_summaries_and_the_fovea(sharp):
    eye = rv.analyse(shaded(sharp.fovea, 110), fov=sharp.fov)
    row = as_if_found(eye, "landmarks", fovea=list(sharp.fovea)).row()
    assert "field in shadow, fovea in shadow" in row["quality_reasons"]
    assert np.isnan([row["density"], row["fovea_x"]]).all() and row["crve"] > 0


def test_a_dark_disc_that_is_filled_in_spoils_the_whole_fields_sums(sharp):
    pixels = np.where(sharp.disc_mask[..., None], SHARP // 3, SHARP)
    eye = as_if_found(rv.analyse(pixels), "landmarks", disc=list(sharp.disc))
    row = as_if_found(eye, "vessels", vessels=sharp.vessels.mask | sharp.disc_mask).row()
    assert "filled in as vessel" in row["message"] and np.isnan(row["fov_density"])


def test_a_wide_field_has_no_kinds_and_no_sums_over_the_whole_field():
    row = rv.analyse(retina(), settings=rv.PhotographSettings(diameter=900)).row()
    assert "wide field" in row["message"] and row["zone_b_density"] > 0
    assert np.isnan([row["avr"], row["artery_length"], row["fov_density"]]).all()


def test_a_picture_without_a_disc_says_what_its_summaries_cover():
    row = rv.analyse(retina()[250:1150, 420:1200]).row()
    assert "No optic disc" in row["message"] and np.isnan(row["avr"]) and row["density"] > 0


def test_a_poor_mask_is_not_blamed_on_the_photograph(sharp):
    mask = sharp.vessels.mask & (np.arange(706) < 170)
    record = sharp.record.edited("vessels", as_correction("vessels", mask, mask.shape))
    reasons = up_to_date(sharp.with_record(record)).quality.reasons
    assert reasons[0] == "few vessels found" and "blur" not in reasons
    assert "few vessels found" not in as_if_found(sharp, "vessels", vessels=mask).quality.reasons


def test_a_loose_blot_is_not_taken_for_the_widest_vessel(sharp):
    mask = sharp.vessels.mask.copy()
    mask[300:400, 330:520] = False
    mask[340:362, 350:500] = True
    row = as_if_found(sharp, "vessels", vessels=mask).row()
    assert "blood, pigment" in row["message"] and np.isnan(row["density"])


def test_a_misplaced_disc_is_named(sharp):
    row = as_if_found(sharp, "landmarks", disc=[420, 400, sharp.disc.radius]).row()
    assert row["quality"] == "reject" and np.isnan(row["avr"])


def test_a_fovea_on_a_vessel_empties_only_what_rests_on_it(sharp):
    trunk = max(sharp.measure().candidates, key=lambda one: np.nan_to_num(one.calibre))
    eye = as_if_found(sharp, "landmarks", fovea=list(trunk.at))
    row = eye.row()
    assert row["quality"] == "usable" and "fovea misplaced" in row["quality_reasons"]
    assert np.isnan([row["fovea_x"], row["density"], eye.measurements.summary["density"]]).all()
    assert row["crae"] == sharp.row()["crae"] and "The fovea was placed" in row["message"]
    accepted = eye.with_record(eye.record.reviewed("accepted")).row()
    assert accepted["density"] > 0 and "The fovea was placed" in accepted["message"]


def test_swapped_kinds_are_not_believed(sharp):
    eye = as_if_found(sharp, "artery_map", artery_map=255 - sharp.get("artery_map"))
    row = eye.row()
    assert "seem swapped" in row["message"] and row["density"] == sharp.row()["density"]
    assert np.isnan([row["avr"], row["vein_length"]]).all() and eye.measurements.trunks.empty


def test_a_side_in_the_file_that_the_picture_contradicts_is_left_empty(sharp):
    def told(side):
        return sharp.with_record(
            replace(sharp.record, origin=replace(sharp.record.origin, laterality=side))
        )

    assert told("left").row()["laterality"] == "left" and not told("left").row()["message"]
    assert told("right").laterality is None and "laterality" in told("right").row()["message"]


@pytest.mark.parametrize(
    ("name", "reason", "empty", "kept"),
    [
        ("odd/blood_as_vessel", "blots as vessels", "density", None),
        ("odd/pigment_as_vessel", "blots as vessels", "density", None),
        ("odd/fovea_in_shadow", "fovea in shadow", "fovea_x", None),
        ("odd/infrared_fovea_wrong", "fovea misplaced", "fovea_x", "zone_b_density"),
        ("odd/infrared_dark_disc", "dark disc", "fov_density", "zone_b_density"),
        ("odd/autofluorescence_rejected", "dark disc", "fov_density", "density"),
        ("odd/infant_kinds_flip", "wide field", "avr", None),
        ("odd/wide_field_missed_1", "wide field", "fov_density", "zone_b_density"),
        ("hard/frame_full_of_retina", "wide field", "length", "zone_b_density"),
        ("hard/rim_shadow_1", "rim in shadow", "fov_density", "density"),
        ("hard/rim_shadow_2", "rim in shadow", "fov_density", "density"),
        ("hard/phone_lens_holder", "no disc", "density", None),
    ],
)
def test_real_pictures_are_told_what_is_wrong(data, name, reason, empty, kept):
    row = rv.analyse(data / f"{name}.jpg").row()
    assert reason in row["quality_reasons"] and row["message"] and np.isnan(row[empty])
    assert not kept or row[kept] > 0


def test_an_oct_angiogram_is_named_as_a_kind_that_is_not_measured(data):
    row = rv.analyse(data / "odd/oct_angiogram.jpg", warn=False).row()
    assert row["status"] == "failed" and "OCT angiograms" in row["message"]


def test_correcting_a_trunks_kind_removes_that_doubt(sharp):
    """The swapped trunk's kind is now far from the network's, which would be the greatest doubt."""
    measured = sharp.measure()
    trunk = max((one for one in measured.candidates if one.used), key=lambda one: one.calibre)
    own = pixels_of(measured.tree, measured.tree.vessels[trunk.vessel], sharp.vessels.mask)[0]
    kinds = np.where(own, 3 - trunk.kind, sharp.kinds).astype(np.uint8)
    by_person = sharp.record.edited("kinds", as_correction("kinds", kinds, kinds.shape))
    by_model = with_predictions(sharp.record, "kinds", {"kinds": kinds})
    eyes = (rv.Analysis(record, sharp.original) for record in (by_person, by_model))
    settled, unsettled = (
        min(eye.measure().candidates, key=lambda one: math.dist(one.at, trunk.at)) for eye in eyes
    )
    assert settled.kind == 3 - trunk.kind and settled.doubt < unsettled.doubt / 3


def corrected(eye, name, value):
    record = eye.record.edited(name, as_correction(name, value, eye.fov.shape))
    return up_to_date(eye.with_record(record), ["vessels", "scale", "kinds", "measure", "quality"])


def but_one_pixel(labels):
    changed = labels.copy()
    changed[tuple(np.argwhere(labels)[0])] = 0
    return changed


def test_correcting_the_fov_does_not_make_a_squashed_picture_round():
    eye = rv.analyse(np.asarray(Image.fromarray(SHARP).resize((550, 706))))
    for fov in (but_one_pixel(eye.fov), np.hypot(*np.ogrid[-353:353, -275:275]) < 250):
        assert "squashed" in corrected(eye, "fov", fov).quality.reasons


def test_only_erasing_a_blot_lifts_that_flaw(sharp):
    eye = rv.analyse(smeared(sharp, [(0.8, 2.5), (2.5, 3.5), (3.2, 6), (2, 9)], 0.32))
    barely = corrected(eye, "vessels", but_one_pixel(eye.vessels.mask))
    assert "blots as vessels" in barely.quality.reasons
    assert "blots as vessels" not in corrected(eye, "vessels", sharp.vessels.mask).quality.reasons


def test_only_a_choice_about_the_wide_trunk_itself_lifts_that_flaw(sharp):
    eye = rv.analyse(smeared(sharp, [(0.4, 1.2), (0.8, 2.2), (0.9, 3.4)], 0.28))
    used = (trunk for trunk in eye.measure().candidates if trunk.used)
    thinnest, *_, widest = sorted(used, key=lambda trunk: trunk.calibre)
    for name, value, stays in (
        ("disc", tuple(eye.disc), True),
        ("put_in", [thinnest.at], True),
        ("put_in", [widest.at], False),
        ("left_out", [widest.at], False),
    ):
        assert ("trunk too wide" in corrected(eye, name, value).quality.reasons) == stays, name


def test_complete_labels_settle_every_kind_and_a_dab_does_not(sharp):
    eye = as_if_found(sharp, "artery_map", artery_map=sharp.get("artery_map") // 2 + 64)
    own_outline = ndimage.maximum_filter(eye.kinds, 3) * (eye.kinds == 0) + eye.kinds
    dabbed, drawn = (corrected(eye, "kinds", k) for k in (but_one_pixel(eye.kinds), own_outline))
    before, after_dab, after_all = (
        sum(trunk.doubt**2 for trunk in one.measure().candidates) for one in (eye, dabbed, drawn)
    )
    assert after_dab == pytest.approx(before, rel=0.01) and after_all < 0.7 * before
