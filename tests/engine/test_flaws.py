"""Findings that do not fit an eye get a message, and the numbers that rest on them stay empty."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage.data import retina

import retinal_vessels as rv
from retinal_vessels.analysis.running import up_to_date, with_predictions
from retinal_vessels.findings.steps import STEPS
from retinal_vessels.photograph.rim import rim_aspect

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


def test_a_squashed_picture_is_rejected_by_that_name():
    row = rv.analyse(np.asarray(Image.fromarray(SHARP).resize((600, 706)))).row()
    assert "squashed or stretched" in row["message"] and np.isnan(row["crae"])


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
        ("hard/phone_lens_holder", "no disc", "density", None),
    ],
)
def test_real_pictures_are_told_what_is_wrong(data, name, reason, empty, kept):
    row = rv.analyse(data / f"{name}.jpg").row()
    assert reason in row["quality_reasons"] and row["message"] and np.isnan(row[empty])
    assert not kept or row[kept] > 0
