"""Summaries, regions, units and awkward input."""

import math
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapes
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage
from skimage.measure import euler_number

import retinal_vessels as rv
from retinal_vessels.measurement.equivalents import knudtson
from retinal_vessels.measurement.thinning import depth_map, thin

FORK = shapes.draw(shapes.fork(), (9, 7, 5), 20).mask
FRAME = np.ones(FORK.shape, bool)
DISC = rv.Disc(200.3, 200.1, 36)
repeatable = settings(deadline=None, derandomize=True, database=None, max_examples=100)


@st.composite
def masks(draw):
    shape = draw(st.integers(1, 70)), draw(st.integers(1, 70))
    noise = np.random.default_rng(draw(st.integers(0, 10**6))).random(shape)
    field = ndimage.gaussian_filter(noise, draw(st.floats(0, 4)))
    return field > np.quantile(field, draw(st.floats(0.1, 1)))


@pytest.fixture(scope="module")
def star():
    """Seven arteries and seven veins that radiate from the disc, with the arteries' widths."""
    kinds = np.zeros((400, 400), np.uint8)
    widths = np.linspace(4, 10, 7)
    for index in range(14):
        path = shapes.ray(170, 7 + index * 25.7, start=50) + DISC[:2]
        width = widths[index // 2] * (1.25 if index % 2 else 1)
        kinds[shapes.stroke(kinds.shape, path, width)] = 1 + index % 2
    return kinds, widths


def assert_every_nan_has_a_reason(measured):
    for table in measured.tables().values():
        numbers = table.select_dtypes("number")
        assert not np.isinf(numbers.to_numpy(float)).any()
        for name in numbers.columns[numbers.isna().any()]:
            assert all(name in reason for reason in table.reason[table[name].isna()])


@repeatable
@given(masks())
def test_any_mask_gives_consistent_tables(mask):
    measured = rv.measure(mask, disc=(20, 20, 8), kinds=mask.astype(int))
    segments = measured.segments
    assert_every_nan_has_a_reason(measured)
    assert len(measured.centrelines) == len(measured.profiles) == len(segments)
    assert (segments.length > 0).all()
    assert not (segments.calibre <= 0).any()
    assert not (segments.tortuosity < 1).any()
    assert 0 <= measured.summary["density"] <= 1
    for line, length in zip(measured.centrelines, segments.length, strict=True):
        assert np.hypot(*np.diff(line, axis=0).T).sum() == pytest.approx(length)


@repeatable
@given(masks())
def test_depth_is_exact_and_thinning_keeps_the_topology(mask):
    mask = np.pad(mask, 1)
    depth = depth_map(mask)
    np.testing.assert_allclose(depth, ndimage.distance_transform_edt(mask), rtol=1e-6)
    skeleton = np.zeros_like(mask)
    skeleton.flat[thin(np.flatnonzero(mask), depth)] = True
    assert euler_number(skeleton) == euler_number(mask)
    assert ndimage.label(~skeleton)[1] == ndimage.label(~mask)[1]


def test_a_scale_converts_every_quantity():
    pixels = rv.measure(FORK)
    scaled = rv.measure(FORK, settings=rv.MeasureSettings(pixel_size=0.01, unit="mm"))
    assert (pixels.unit, scaled.unit, *set(scaled.segments.unit)) == ("px", "mm", "mm")
    for name, power in {
        "length": 1,
        "calibre": 1,
        "tortuosity": 0,
        "curvature": -1,
        "y": 0,
    }.items():
        np.testing.assert_allclose(scaled.segments[name], pixels.segments[name] * 0.01**power)
    for name, power in {"area": 2, "density": 0, "length_density": -1, "median_calibre": 1}.items():
        assert scaled.summary[name] == pytest.approx(pixels.summary[name] * 0.01**power)
    np.testing.assert_allclose(scaled.profiles[0], pixels.profiles[0] * 0.01)


def test_a_file_a_segmentation_and_any_memory_order_agree(tmp_path):
    Image.fromarray(FORK).save(tmp_path / "mask.png")
    expected = rv.measure(rv.Segmentation(FORK.astype(np.float32), FORK, FRAME))
    assert expected.summary["density"] == FORK.mean()
    for source in (tmp_path / "mask.png", np.asfortranarray(FORK), FORK * np.uint8(255)):
        pd.testing.assert_frame_equal(rv.measure(source, fov=FRAME).regions, expected.regions)


def test_without_a_fov_the_frame_does_not_count(star):
    summary = rv.measure(np.pad(star[0] > 0, 100)).summary
    assert summary["area"] == pytest.approx(np.pi * 175**2, rel=0.03)
    assert "no FOV was given" in summary["fov_source"]


@pytest.mark.parametrize(("cover", "why"), [(0, "no vessel"), (0.3, "scattered"), (1, "fills")])
def test_masks_without_vessels_have_only_a_density(cover, why):
    measured = rv.measure(np.random.default_rng(0).random((600, 900)) < cover)
    assert measured.summary["density"] == pytest.approx(cover, abs=0.01)
    assert why in measured.summary["reason"]
    assert math.isnan(measured.summary["median_calibre"])
    assert measured.segments.empty
    assert list(measured.segments) == list(rv.measure(FORK).segments)
    assert_every_nan_has_a_reason(measured)


def test_fractal_dimension_of_known_sets():
    y, x = np.mgrid[:512, :512]
    for mask, dimension in [(y == 200, 1), (y & x == 0, math.log2(3)), (y >= 0, 2)]:
        found = rv.measure(mask, fov=y >= 0).summary["fractal_dimension"]
        assert found == pytest.approx(dimension, abs=0.1)


def test_zones_and_drawn_regions(star):
    mask = star[0] > 0
    top = np.indices(mask.shape)[0] <= 200
    measured = rv.measure(mask, fov=top, disc=DISC, regions={"all": top | ~top, "hidden": ~top})
    regions = measured.regions.set_index("region")
    assert list(regions.index) == ["fov", "zone_b", "zone_c", "all", "hidden"]
    assert list(regions.visible_share) == pytest.approx([1, 0.5, 0.5, 0.5, 0], abs=0.01)
    assert regions.length["zone_b"] == pytest.approx(7 * DISC.radius, rel=0.02)
    assert regions.density["all"] == mask[top].mean()
    assert measured.row()["zone_b_length"] == regions.length["zone_b"]
    assert_every_nan_has_a_reason(measured)


def test_a_zone_beyond_the_frame_is_not_visible():
    regions = rv.measure(FORK, fov=FRAME, disc=(-0.5, -0.5, 20)).regions
    assert list(regions.visible_share) == pytest.approx([1, 0.25, 0.25], abs=0.001)


def test_knudtson_carries_the_middle_vessel():
    # 3 and 4 join as 5, the middle 3.75 is carried, and 3.75 and 5 join as 6.25.
    assert knudtson([4, 3, 3.75], 1) == pytest.approx(6.25)


def test_equivalents_from_complete_labels_and_from_dabs(star):
    kinds, widths = star
    measured = rv.measure(kinds > 0, disc=DISC, kinds=kinds)
    crae, crve = knudtson(widths[1:], 0.88), knudtson(1.25 * widths[1:], 0.95)
    found = [measured.summary[name] for name in ("crae", "crve", "avr")]
    assert found == pytest.approx([crae, crve, crae / crve], rel=0.01)
    dabs = np.zeros_like(kinds)
    where = tuple(measured.segments[["y", "x"]].to_numpy().round().astype(int).T + 1)
    dabs[where] = kinds[where]
    assert rv.measure(kinds > 0, disc=DISC, kinds=dabs).summary["avr"] == found[2]


def test_a_vessel_that_forks_in_zone_b_counts_once(star):
    kinds, widths = star[0].copy(), star[1]
    start = shapes.ray(88, 7 + 12 * 25.7)[-1] + DISC[:2]
    kinds[shapes.stroke(kinds.shape, shapes.ray(30, 12 * 25.7 + 50) + start, 9)] = 1
    crae = rv.measure(kinds > 0, disc=DISC, kinds=kinds).summary["crae"]
    assert crae == pytest.approx(knudtson(widths[1:], 0.88), rel=0.01)


def test_too_few_veins_give_no_crve(star):
    summary = rv.measure(star[0] > 0, disc=DISC, kinds=star[0] % 2).summary
    assert summary["crae"] > 0
    assert math.isnan(summary["avr"])
    assert "crve: zone B has 0 of the 6" in summary["reason"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fov": FRAME[1:]}, "size of the FOV"),
        ({"disc": (1, 2)}, "y, x, radius"),
        ({"disc": (1, 2, 0)}, "radius above 0"),
        ({"disc": (math.nan, 2, 5)}, "needs a centre"),
        ({"regions": {"zone_b": FRAME}}, "standard region"),
        ({"regions": {"macula": FRAME[1:]}}, "region 'macula'"),
        ({"kinds": FORK * 3}, "1 artery"),
        ({"kinds": FORK[1:] * 1}, "size of the artery"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(rv.InputError, match=message):
        rv.measure(FORK, **options)


def test_progress_can_cancel():
    def cancel(fraction, message):
        if fraction > 0.3:
            raise rv.Cancelled

    with pytest.raises(rv.Cancelled):
        rv.measure(FORK, progress=cancel)


@pytest.mark.skipif(
    "RETINAL_VESSELS_DATA" not in os.environ, reason="RETINAL_VESSELS_DATA is unset"
)
@pytest.mark.parametrize("turn", [20, 45, 90])
def test_rotating_an_experts_mask_hardly_moves_the_summary(turn):
    names = "density", "length_density", "median_calibre", "median_tortuosity", "fractal_dimension"
    for case in rv.open_dataset(Path(os.environ["RETINAL_VESSELS_DATA"], "DRIVE/training"))[:3]:
        mask, fov = (ndimage.rotate(m * 1.0, turn, order=1) >= 0.5 for m in (case.labels, case.fov))
        upright, turned = rv.measure(case.labels, fov=case.fov), rv.measure(mask, fov=fov)
        for name in names:
            assert turned.summary[name] == pytest.approx(upright.summary[name], rel=0.02)
