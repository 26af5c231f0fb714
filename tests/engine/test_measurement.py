"""Summaries, regions, units and awkward input."""

import math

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
from retinal_vessels.errors import ImpossibleScale
from retinal_vessels.tree.skeleton.thinning import depth_map, thin

FORK = shapes.draw(shapes.fork(), (9, 7, 5), 20).mask
FRAME = np.ones(FORK.shape, bool)
STAR = shapes.star(np.linspace(4, 10, 7), np.linspace(5, 12.5, 7)) > 0
DISC = rv.Disc(*shapes.DISC)
repeatable = settings(deadline=None, derandomize=True, database=None, max_examples=100)


@st.composite
def masks(draw):
    shape = draw(st.integers(1, 70)), draw(st.integers(1, 70))
    noise = np.random.default_rng(draw(st.integers(0, 10**6))).random(shape)
    field = ndimage.gaussian_filter(noise, draw(st.floats(0, 4)))
    return field > np.quantile(field, draw(st.floats(0.1, 1)))


def assert_every_nan_has_a_reason(measured):
    for table in measured.tables().values():
        cells = table.to_numpy(object)
        for index, (name, dtype) in enumerate(table.dtypes.items()):
            if dtype.kind != "f":
                continue
            numbers = cells[:, index].astype(float)
            assert not np.isinf(numbers).any()
            for row in cells[np.isnan(numbers)]:
                assert name in row[table.columns.get_loc("reason")]


@repeatable
@given(masks())
def test_any_mask_gives_consistent_tables(mask):
    kinds = mask * (np.indices(mask.shape)[1] // 5 % 4)
    measured = rv.measure(mask, disc=(20, 20, 8), kinds=kinds)
    assert {type(value) for value in measured.row().values()} <= {int, float, str}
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


def test_without_a_fov_the_frame_does_not_count():
    summary = rv.measure(np.pad(STAR, 100)).summary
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


def test_zones_and_drawn_regions():
    mask = STAR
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


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fov": FRAME[1:]}, "size of the FOV"),
        ({"disc": (1, 2)}, "y, x, radius"),
        ({"disc": (1, 2, 0)}, "radius above 0"),
        ({"disc": (math.nan, 2, 5)}, "needs a centre"),
        ({"regions": {"zone_b": FRAME}}, "standard region"),
        ({"regions": {"macula": FRAME[1:]}}, "region 'macula'"),
        ({"disc": (50, 900, 30)}, "outside the photograph"),
        ({"fovea": (1, math.inf)}, "the fovea as"),
        ({"left_out": [3]}, "leave out as"),
        ({"regions": {"vein": FRAME}}, "standard region"),
        ({"artery_probability": FRAME * 0.5}, "uint8"),
        ({"photograph": np.eye(50)}, "size of the mask"),
        ({"kinds": FORK * 4}, "artery"),
        ({"kinds": FORK[1:] * 1}, "size of the artery"),
    ],
)
def test_bad_input_is_explained(options, message):
    with pytest.raises(rv.InputError, match=message):
        rv.measure(FORK, **options)


@pytest.mark.parametrize(
    ("size", "unit", "disc", "cause"),
    [
        (0.006, "µm", None, "the field of view 1.[0-9]+ µm"),
        (1, "mm", None, "the field of view 2[0-9.]+ mm"),
        (150, "um", None, "the widest vessels 1.[0-9]+ mm"),
        (2, "µm", (100, 100, 36), "the optic disc 144 µm"),
    ],
)
def test_an_impossible_scale_is_refused(size, unit, disc, cause):
    with pytest.raises(ImpossibleScale, match=cause):
        rv.measure(FORK, disc=disc, settings=rv.MeasureSettings(pixel_size=size, unit=unit))


def test_a_scale_from_the_disc_is_called_an_estimate():
    settings = rv.MeasureSettings(pixel_size="disc", unit="mm", disc_size=1500)
    assert rv.MeasureSettings.from_dict(settings.to_dict()) == settings
    row = rv.measure(FORK, disc=(100, 100, 30), fovea=(100, 250), settings=settings).row()
    assert (row["unit"], row["pixel_size"]) == ("mm", pytest.approx(0.025))
    assert "estimate" in row["scale_source"]
    assert row["disc_fovea_distance"] == pytest.approx(3.75)
    assert row["disc_fovea_distance_dd"] == pytest.approx(2.5)
    assert row["median_calibre_dd"] == pytest.approx(row["median_calibre"] / 1.5)
    without = rv.measure(FORK, settings=settings).row()
    assert without["unit"] == "px" and "no optic disc" in without["scale_source"]
    for wrong in ({"pixel_size": "fovea"}, {"pixel_size": "disc", "unit": "degrees"}):
        with pytest.raises(rv.InputError):
            rv.MeasureSettings(**wrong)


def test_progress_can_cancel():
    def cancel(fraction, message):
        if fraction > 0.3:
            raise rv.Cancelled

    with pytest.raises(rv.Cancelled):
        rv.measure(FORK, progress=cancel)


@pytest.mark.parametrize("turn", [20, 45, 90])
def test_rotating_an_experts_mask_hardly_moves_the_summary(data, turn):
    names = "density", "length_density", "median_calibre", "median_tortuosity", "fractal_dimension"
    for case in rv.open_dataset(data / "DRIVE/training")[:3]:
        mask, fov = (ndimage.rotate(m * 1.0, turn, order=1) >= 0.5 for m in (case.labels, case.fov))
        upright, turned = rv.measure(case.labels, fov=case.fov), rv.measure(mask, fov=fov)
        for name in names:
            assert turned.summary[name] == pytest.approx(upright.summary[name], rel=0.02)
