"""Calibre from the photograph, and the summaries that rest on it."""

import math
from dataclasses import replace

import numpy as np
import pytest
import shapes
from cylinders import SHAPES, cylinders
from hypothesis import given
from hypothesis import strategies as st
from phantoms import phantom
from scipy import ndimage

import retinal_vessels as rv
from retinal_vessels.measurement.calibre.cross_sections import cross_section
from retinal_vessels.measurement.columns import FIELD_COLUMNS as HEADLINES

WIDTHS = (7, 10, 14, 19, 25)


def measured(drawn, image=None, **options):
    image = drawn.image if image is None else image
    return rv.measure(drawn.mask, photograph=image, fov=np.ones_like(drawn.mask), **options)


@pytest.mark.parametrize("shape", ["cylinder", "absorbing"])
@pytest.mark.parametrize(("blur", "reflex", "mask_error"), [(0.8, 0.3, 3), (2.2, 0, -2)])
def test_calibre_is_the_width_at_half_depth_without_blur(shape, blur, reflex, mask_error):
    drawn = cylinders(
        WIDTHS, blur=blur, reflex=reflex, mask_error=mask_error, shape=shape, quality=80
    )
    result = measured(drawn)
    errors = np.abs(drawn.errors(result))
    assert result.summary["calibre_source"] == "photograph"
    assert np.median(errors) < 0.025 and errors.max() < 0.06


@pytest.mark.parametrize("options", [{"gap": 5}, {"step": 0.25}])
def test_neither_a_neighbour_nor_the_discs_edge_misleads(options):
    drawn = cylinders((12, 20, 9, 16, 25), reflex=0.2, **options)
    assert np.abs(drawn.errors(measured(drawn))).max() < 0.06


def test_an_artery_and_a_vein_that_touch_have_their_own_calibres():
    drawn = cylinders((12, 18), gap=0)
    radius = np.hypot(*(np.indices(drawn.mask.shape).T - drawn.centre).T)
    kinds = drawn.mask * np.where(radius < drawn.radii[0] + 6, 1, 2)
    assert np.abs(drawn.errors(measured(drawn, kinds=kinds))).max() < 0.06


@pytest.mark.parametrize("widths", [(2, 20, 25), (2,)])
def test_a_vessel_too_thin_to_resolve_has_no_calibre(widths):
    thinnest = (
        measured(cylinders(widths, blur=2.2, mask_error=3)).segments.nsmallest(1, "y").iloc[0]
    )
    assert math.isnan(thinnest.calibre) and "too thin" in thinnest.reason


def test_a_pale_vessel_among_dark_ones_keeps_its_width(monkeypatch):
    monkeypatch.setitem(SHAPES, "pale", lambda chord, width: (0.18 if width < 9 else 0.35) * chord)
    drawn = cylinders((8, 12, 16, 20, 25), shape="pale")
    assert np.abs(drawn.errors(measured(drawn))).max() < 0.06


def test_two_vessels_that_the_mask_has_merged_have_no_calibre():
    gaps = np.array([30, 6, 40, 40, 40, 40])
    drawn = cylinders((6, 6, 12, 16, 20, 25), gap=gaps, mask_error=7, shape="absorbing")
    calibres = measured(drawn).segments.sort_values("y").calibre
    assert calibres.isna().tolist() == [True, False, False, False, False]


def test_a_mask_over_bare_retina_has_no_calibre():
    drawn = cylinders((10, 20))
    blank = np.random.default_rng(0).normal(120, 2, drawn.mask.shape).astype(np.uint8)
    result = measured(drawn, blank)
    assert result.segments.calibre.isna().all()
    assert "median_calibre" in result.summary["reason"]


def test_narrowing_is_measured_although_the_mask_stays():
    wide, narrow = (
        cylinders(np.multiply(WIDTHS, k), reflex=0.2, gap=45 + 15 * (1 - k)) for k in (1, 0.95)
    )
    image = np.pad(narrow.image, ((0, 9), (0, 0), (0, 0)), "edge")[: len(wide.image)]
    before, after = (measured(wide, i).summary["median_calibre"] for i in (wide.image, image))
    assert 0.04 < 1 - after / before < 0.06


def test_bright_vessels_are_measured_like_dark_ones():
    drawn = cylinders(WIDTHS)
    dark, bright = (measured(drawn, image).segments for image in (drawn.image, 255 - drawn.image))
    np.testing.assert_allclose(bright.calibre, dark.calibre, rtol=0.005)


def test_a_cross_section_shows_the_fit_and_the_edges():
    drawn = cylinders((20,), reflex=0.3)
    settings = rv.MeasureSettings(pixel_size=5)
    for result in (measured(drawn, settings=settings), rv.measure(drawn.mask, settings=settings)):
        section = cross_section(result, drawn.image, 0)
        assert np.diff(section.edges) == pytest.approx(5 * drawn.calibres[0], rel=0.04)
        assert np.abs(section.fitted - section.intensities).max() < 0.1 * np.ptp(section.fitted)
    with pytest.raises(rv.InputError, match="no segment 7"):
        cross_section(result, drawn.image, 7)


def test_a_loss_of_faint_vessels_lowers_density_and_leaves_the_medians():
    drawn = cylinders((22, 4, 18, 4, 20, 4, 16, 4, 15, 4, 17, 4), gap=14, blur=1, shape="absorbing")
    wide = ndimage.binary_dilation(ndimage.binary_erosion(drawn.mask, iterations=4), iterations=9)
    options = {"photograph": drawn.image, "fov": np.ones_like(wide), "disc": (170, 10, 30)}
    every, few = (
        rv.measure(m, fovea=(170, 200), **options).row() for m in (drawn.mask, drawn.mask & wide)
    )
    assert few["fov_density"] < 0.85 * every["fov_density"]
    assert every["summary_basis"] == "the posterior pole"
    assert few["density"] < 0.85 * every["density"]
    assert few["fractal_dimension"] < every["fractal_dimension"] - 0.03
    for name in ("median_calibre", "median_tortuosity"):
        assert few[name] == pytest.approx(every[name], rel=0.01)


def test_headlines_do_not_move_with_the_gaze():
    eye = phantom(size=600)
    rows = []
    for left in (0, 110):
        fov = eye.fov & (np.indices(eye.fov.shape)[1] >= left)
        landmarks = {"disc": (300, 200, 30), "fovea": (300, 350)}
        rows.append(rv.measure(eye.truth, photograph=eye.image, fov=fov, **landmarks).row())
    assert rows[1]["fov_density"] != pytest.approx(rows[0]["fov_density"], rel=0.02)
    for name in HEADLINES:
        assert rows[1][name] == pytest.approx(rows[0][name], rel=0.01)


def test_headline_tortuosity_runs_through_junctions():
    wave, twig = shapes.sinusoid(12, 90, 5)[0], shapes.ray(30, 90)
    found = []
    for twigs in ([], [twig + wave[index] for index in range(90, 1700, 360)]):
        drawn = shapes.draw([wave, *twigs], [10] + [3] * len(twigs))
        drawn = replace(drawn, mask=np.pad(drawn.mask, [(600, 600), (300, 300)]))
        image = (200 - ndimage.gaussian_filter(60.0 * drawn.mask, 1)).astype(np.uint8)
        options = {"fov": np.ones_like(drawn.mask)}
        found.append(rv.measure(drawn.mask, photograph=image, **options).summary)
    assert found[0]["median_tortuosity"] == pytest.approx(drawn.tortuosity, abs=0.03)
    assert found[1]["median_tortuosity"] == pytest.approx(found[0]["median_tortuosity"], abs=0.015)


@given(st.integers(0, 10**6), st.integers(16, 70), st.floats(0.5, 4), st.booleans())
def test_any_photograph_gives_numbers_or_reasons(seed, side, smoothness, related):
    rng = np.random.default_rng(seed)
    mask = ndimage.gaussian_filter(rng.random((side, 60)), smoothness) > 0.51
    image = np.uint8(255) * ~mask if related else rng.integers(0, 3, mask.shape, np.uint8)
    options = {"fov": np.ones_like(mask), "disc": (9, 9, 6), "fovea": (9, 40), "kinds": mask * 1}
    result = rv.measure(mask, photograph=image, **options)
    assert not (result.segments.calibre <= 0).any()
    for name, value in result.summary.items():
        assert isinstance(value, str) or math.isfinite(value) or name in result.summary["reason"]
