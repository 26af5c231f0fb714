from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from visits import moved, visit

import retinal_vessels as rv
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.change.registration import register
from retinal_vessels.change.vessels import vessels_of

POINTS = np.array([(200.0, 250.0), (300, 400), (420, 300)])


def corrected(eye, **findings):
    record = eye.record
    for name, value in findings.items():
        record = record.with_finding(name, correction=as_correction(name, value, eye.fov.shape))
    return eye.with_record(record)


@cache
def analysed(**changes):
    image, kinds, _ = visit(**changes)
    return corrected(rv.analyse(image), kinds=kinds)


def changes(change):
    return [change.row()[f"{name}_change"] for name in ("artery", "vein", "ratio")]


def test_narrower_arteries_are_measured_through_a_change_of_focus():
    first, second = analysed(), analysed(arteries=0.9, blur=1.5, turn=4)
    change = rv.compare(first, second)
    assert change.same_eye and not change.reason
    assert changes(change) == pytest.approx([-10, 0, -10], abs=1.5)
    assert changes(rv.compare(second, first)) == pytest.approx([11.1, 0, 11.1], abs=2)
    assert 1.2 < change.row()["artery_change_error"] < 2.5
    assert abs(change.row()["tortuosity_change"]) < 0.1

    vessels = change.vessels.query("change_error < 2")
    assert vessels.groupby("kind")["change"].median().tolist() == pytest.approx([-10, 0], abs=2)
    assert vessels["first_calibre"].max() == pytest.approx(0.9 * 8.4, rel=0.1)
    piece = change.piece_at(vessels.query("kind == 'artery'")[["y", "x"]].iloc[0])
    assert np.sum(piece.first.max() - piece.first) > np.sum(piece.second.max() - piece.second)


def test_magnification_and_pose_cancel():
    pose = {"turn": 100, "zoom": 1.3, "shift": (30, -20)}
    change = rv.compare(analysed(), analysed(veins=1.1, **pose))
    assert change.transform(POINTS) == pytest.approx(moved(POINTS, **pose), abs=0.5)
    assert changes(change) == pytest.approx([0, 10, -9.1], abs=1.5)


def test_vessels_that_wind_more_are_more_tortuous_and_no_wider():
    row = rv.compare(analysed(), analysed(winding=1.0, turn=2)).row()
    assert row["tortuosity_change"] > 5 * row["tortuosity_change_error"] > 0
    assert abs(row["artery_change"]) < 1.5 and abs(row["vein_change"]) < 1.5


@settings(max_examples=12)
@given(st.floats(-180, 180), st.floats(0.6, 1.6), st.integers(-120, 120))
def test_any_pose_is_found_without_landmarks(turn, zoom, shift):
    first = replace(vessels_of(analysed()), disc=None)
    lines = replace(first.lines, points=moved(first.points, turn, zoom, (shift + 600, 600)))
    found = register(first, replace(first, lines=lines, fov=np.ones((1800, 1800), bool)))
    assert found.same_eye
    assert found.transform(first.points) == pytest.approx(lines.points, abs=0.5)


def test_another_eye_gets_no_change():
    change = rv.compare(analysed(), visit(seed=1)[0])
    assert not change.same_eye and "different eyes" in change.row()["reason"]
    assert np.isnan(changes(change)).all() and np.isnan(change.transform(POINTS)).all()
    assert change.vessels.empty and change.piece_at((0, 0)) is None
    with pytest.raises(rv.InputError, match="y, x"):
        change.transform([1, 2, 3])


def test_what_cannot_be_compared_says_why():
    eye = analysed()
    only_veins = corrected(eye, kinds=np.minimum(eye.kinds, 1) * np.uint8(2))
    row = rv.compare(eye, only_veins).row()
    assert row["vein_change"] == pytest.approx(0, abs=0.1) and np.isnan(row["ratio_change"])
    assert row["reason"].startswith("artery_change, ratio_change: fewer than")
    stub = np.zeros(eye.fov.shape, bool)
    assert "no vessels" in rv.compare(eye, corrected(eye, vessels=stub)).reason
    stub[300:303, 300:312] = True
    assert not rv.compare(corrected(eye, vessels=stub), eye).same_eye
    assert not rv.compare(eye, corrected(eye, vessels=stub)).same_eye


def test_a_rejected_photograph_is_registered_but_not_measured(real_grades):
    change = rv.compare(analysed(), visit(blur=2.5, turn=1)[0])
    assert change.same_eye and "second photograph is not measured" in change.reason
    assert np.isnan(changes(change)).all()


def test_two_real_photographs_of_one_eye(data):
    first, second, fellow = (data / f"PAIRS/1226_{name}.jpg" for name in ("OD_1", "OD_2", "OS_1"))
    eye = rv.analyse(first)
    assert np.abs(changes(rv.compare(eye, second))).max() < 3
    assert not rv.compare(eye, rv.read_image(fellow)[:, ::-1]).same_eye
