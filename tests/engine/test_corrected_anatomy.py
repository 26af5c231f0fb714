"""What follows from a person's correction of the disc, the fovea or a kind."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data as samples
from skimage.draw import ellipse

import retinal_vessels as rv
from retinal_vessels.analysis.api import WITHOUT_PICTURES
from retinal_vessels.analysis.corrections import as_correction
from retinal_vessels.analysis.running import up_to_date
from retinal_vessels.findings.discs import disc_of_outline, disc_pixels, nearest_ellipse
from retinal_vessels.threads import limited_threads
from retinal_vessels.tree import tracing
from retinal_vessels.tree.editing import swap_kind


@pytest.fixture(scope="module")
def found():
    return rv.analyse(samples.retina())


def corrected(eye, **findings):
    record = eye.record
    for name, value in findings.items():
        record = record.with_finding(name, correction=as_correction(name, value, eye.fov.shape))
    return up_to_date(eye.with_record(record), WITHOUT_PICTURES)


def test_a_corrected_disc_keeps_its_outline(found):
    mask = np.zeros_like(found.fov)
    mask[ellipse(640, 230, 120, 85, rotation=0.3)] = True
    mask[600:640, 140:170] = False
    eye = corrected(found, disc=mask)
    assert np.array_equal(eye.disc_mask, mask)
    assert eye.row()["disc_area"] == pytest.approx(mask.sum())
    assert eye.disc[:2] == pytest.approx(np.argwhere(mask).mean(axis=0))


@given(st.floats(5, 40), st.floats(5, 40), st.floats(0, 3.1), st.floats(-10, 50))
def test_a_drawn_ellipse_comes_back_as_it_was_drawn(long, short, turn, x):
    axes = np.array([[np.cos(turn), np.sin(turn)], [-np.sin(turn), np.cos(turn)]]) * [
        [long],
        [short],
    ]
    corners = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) @ axes + (50, x)
    disc = disc_of_outline(("ellipse", corners.tolist()))
    assert disc[:3] == pytest.approx([50, x, (long * short) ** 0.5], abs=0.02)
    again = disc_of_outline(nearest_ellipse(disc))
    assert (disc_pixels(disc, (100, 100)) != disc_pixels(again, (100, 100))).sum() <= 6


@pytest.mark.parametrize("deleted", [("disc", "fovea"), ("disc",), ("fovea",)])
def test_laterality_goes_with_the_landmarks_that_it_came_from(found, deleted):
    assert found.laterality == "left"
    eye = corrected(found, **dict.fromkeys(deleted, ()))
    assert eye.laterality is None and eye.row()["laterality"] == ""


def test_a_swap_settles_its_doubt_and_traces_nothing_again(found, monkeypatch):
    monkeypatch.delattr(tracing, "find_skeleton")
    measured = found.measure()
    trunk = min((one for one in measured.candidates if one.used), key=lambda one: one.calibre)
    kinds = swap_kind(measured.tree, found.kinds, found.vessels.mask, trunk.at)
    eye = corrected(found, kinds=kinds)
    swapped = min(
        eye.measure().candidates, key=lambda one: np.hypot(*np.subtract(one.at, trunk.at))
    )
    assert swapped.kind == 3 - trunk.kind and swapped.doubt < 0.01


def test_one_thread_and_several_give_the_same_row(found):
    for threads in (1, 2):
        with limited_threads(threads):
            assert rv.analyse(samples.retina()).row() == pytest.approx(found.row(), nan_ok=True)
