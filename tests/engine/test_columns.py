"""The table of columns, the measures that peers report, and the scale of a whole study."""

import math

import numpy as np
import pytest
import shapes
from scipy import ndimage
from shapes import DISC, spoke, stroke

import retinal_vessels as rv
from retinal_vessels.analysis.table import finished
from retinal_vessels.measurement.columns import describe, trunk_dictionary
from retinal_vessels.measurement.equivalents.knudtson import knudtson
from retinal_vessels.measurement.scale import find_scale

ARTERIES = np.linspace(4, 10, 7)
STAR = shapes.star(ARTERIES, 1.25 * ARTERIES)
FRAME = np.ones(STAR.shape, bool)
FOVEA = (DISC[0], DISC[1] + 180)


def measured(kinds=STAR, fovea=FOVEA, disc=DISC, fov=FRAME, **options):
    return rv.measure(kinds > 0, fov=fov, disc=disc, fovea=fovea, kinds=kinds, **options)


def photograph_of(kinds):
    return (200 - ndimage.gaussian_filter(60.0 * (kinds > 0), 1)).astype(np.uint8)


def test_every_column_is_described_once_and_the_main_ones_lead(eye):
    row = rv.analyse(eye.image).row()
    row |= measured(settings=rv.MeasureSettings(quadrants=True, etdrs_grid=True)).row()
    assert [name for name in row if not describe(name)] == []
    table = rv.columns()
    assert list(table) == ["name", "unit", "definition", "source"]
    assert table.name.is_unique and table.definition.str.endswith(".").all()
    assert list(measured().row())[1:4] == ["crae", "crve", "avr"]
    units = table.set_index("name").unit
    assert list(units[["crae", "zone_b_area", "vein_length_density"]]) == [
        "length",
        "length²",
        "1/length",
    ]


def test_each_column_scales_by_its_own_power():
    """A drawing at twice the size, with pixels half as large, shows the same eye."""
    rows = []
    for zoom in (1, 2):
        paths = [zoom * path for path in shapes.fork(50, -30)] + [zoom * shapes.arc(60)[0] + 20]
        mask = shapes.draw(paths, zoom * np.array([9, 7, 6, 5]), 20).mask
        rows.append(rv.measure(mask, settings=rv.MeasureSettings(pixel_size=10 / zoom)).summary)
    for name in ("area", "length", "length_density", "median_calibre", "widest_mask_width"):
        assert rows[1][name] == pytest.approx(rows[0][name], rel=0.05)


def test_squared_curvature_of_an_arc_is_one_over_its_radius_squared():
    mask = shapes.draw(shapes.arc(60, 200), 5, 10).mask
    summary = rv.measure(mask, settings=rv.MeasureSettings(pixel_size=10)).summary
    assert summary["squared_curvature_tortuosity"] == pytest.approx(1 / 600**2, rel=0.08)


def test_specks_and_stubs_do_not_swamp_the_squared_curvature():
    arc = np.pad(shapes.draw(shapes.arc(60, 200), 5, 10).mask, ((0, 60), (0, 0)))
    specked = arc.copy()
    specked[-50:] = (
        ndimage.gaussian_filter(np.random.default_rng(0).random(arc[-50:].shape), 1) > 0.62
    )
    clean, found = (rv.measure(m).summary["squared_curvature_tortuosity"] for m in (arc, specked))
    assert clean < found < 1.5 * clean


def test_the_branching_coefficient_of_a_fork():
    shape = shapes.draw(shapes.fork(), (12, 10, 8), 20)
    summary = rv.measure(shape.mask, disc=(*shape.paths[0][-1], 20)).summary
    assert summary["branching_coefficient"] == pytest.approx((10**2 + 8**2) / 12**2, rel=0.03)


def test_the_skeletons_dimension_ignores_width():
    bars = [stroke(STAR.shape, spoke(3, 0, 195), width) for width in (3, 20)]
    thin, wide = (rv.measure(bar, fov=FRAME, disc=DISC).row() for bar in bars)
    assert wide["zone_c_skeleton_dimension"] == pytest.approx(
        thin["zone_c_skeleton_dimension"], abs=0.02
    )
    assert thin["zone_c_skeleton_dimension"] == pytest.approx(1, abs=0.1)
    assert wide["zone_c_fractal_dimension"] > thin["zone_c_fractal_dimension"] + 0.2


def test_temporal_equivalents_and_the_arcade_angle():
    row = measured().row()
    # Spokes 0 to 3 and 10 to 13 lie within 100° of the fovea.
    assert row["temporal_crae"] == pytest.approx(knudtson([4, 5, 9, 10], 0.88), rel=0.015)
    assert row["temporal_crve"] == pytest.approx(1.25 * knudtson([4, 5, 9, 10], 0.95), rel=0.015)
    assert row["artery_arcade_angle"] == pytest.approx(360 - 10 * 25.7, abs=0.5)
    assert row["vein_arcade_angle"] == pytest.approx(360 - 10 * 25.7, abs=0.5)
    assert row["calibre_ratio"] == row["artery_median_calibre"] / row["vein_median_calibre"]
    assert "the fovea is needed" in measured(fovea=None).summary["reason"]


@pytest.mark.parametrize("side", [1, -1])
def test_quadrants_and_the_etdrs_grid_follow_the_eye(side):
    upper = stroke(STAR.shape, shapes.ray(190, -90) + DISC[:2], 6).astype(np.uint8)
    settings = rv.MeasureSettings(quadrants=True, etdrs_grid=True)
    fovea = DISC[0], DISC[1] + side * 95
    regions = measured(upper, fovea, settings=settings).regions.set_index("region")
    assert regions.length["superior"] == pytest.approx(3 * DISC[2], rel=0.02)
    assert regions.length[["inferior", "nasal", "temporal"]].sum() == 0
    assert regions.area["superior"] == pytest.approx(regions.area["zone_c"] / 4, rel=0.02)
    grid = regions.area[regions.index.str.startswith("etdrs")]
    assert len(grid) == 9 and grid.sum() == pytest.approx(math.pi * 60**2, rel=0.01)
    assert "superior" not in set(measured().regions.region)


def test_the_gaze_decides_the_field_whether_or_not_the_fovea_is_found():
    options = {"photograph": photograph_of(STAR)}
    for disc, field in ((DISC, "zone C"), ((200, 90, 30), "the posterior pole")):
        for fovea in ((200, disc[1] + 165), None):
            assert measured(STAR, fovea, disc, **options).summary["summary_basis"] == field


def test_a_field_that_is_mostly_out_of_view_gives_no_number():
    y, x = np.indices(STAR.shape)
    close_up = np.hypot(y - DISC[0], x - DISC[1]) < 2.3 * DISC[2]
    row = measured(fov=close_up, photograph=photograph_of(STAR)).row()
    for name in (
        "density",
        "vein_density",
        "fractal_dimension",
        "zone_c_density",
        "median_calibre",
    ):
        assert math.isnan(row[name])
    assert "only 6% of zone C is in view" in row["reason"] and row["fov_density"] > 0


def test_density_counts_every_vessel_pixel_of_its_kind():
    row = measured(photograph=photograph_of(STAR)).row()
    y, x = np.indices(STAR.shape)
    field = STAR[np.abs(np.hypot(y - DISC[0], x - DISC[1]) / DISC[2] - 3.5) < 1.5]
    found = [row[name] for name in ("density", "artery_density", "vein_density")]
    assert found == pytest.approx([np.mean(field > 0), np.mean(field == 1), np.mean(field == 2)])


def study_of(eyes, **others):
    """Return the finished table of eyes, each given as its disc's diameter and its frame."""
    rows = []
    for diameter, side in eyes:
        row = {"crae": 15.0, "disc_diameter": diameter, "area": 1e5, "height": side, "width": side}
        scale = find_scale(rv.MeasureSettings(pixel_size="disc"), row)
        rows.append(scale.applied(row) | scale.columns() | {"review": "unseen"})
    columns = {name: np.array([row[name] for row in rows], object) for name in rows[0]}
    texts = ("unit", "scale_source", "review")
    return finished({n: v if n in texts else v.astype(float) for n, v in columns.items()} | others)


def test_a_camera_has_one_factor_from_its_median_disc():
    eyes = [(90, 600), (100, 600), (130, 604), (math.nan, 600), (200, 1200), (math.nan, 300)]
    table = study_of(eyes)
    np.testing.assert_allclose(table["pixel_size"], [18, 18, 18, 18, 9, math.nan])
    np.testing.assert_allclose(table["crae"], [270, 270, 270, 270, 135, math.nan])
    assert set(table["unit"]) == {"µm"} and "median disc" in table["scale_source"][3]
    named = study_of(eyes[:2], camera=np.array(["Canon", "Topcon"], object))
    np.testing.assert_allclose(named["pixel_size"], [20, 18])


def test_an_axial_length_corrects_the_scale_by_bennetts_formula():
    longer = (27 - 1.82) / (24 - 1.82)
    scale = find_scale(rv.MeasureSettings(pixel_size=6), {}, axial_length=27)
    assert scale.size == pytest.approx(6 * longer) and "Bennett" in scale.source
    table = study_of([(100, 600)] * 3, axial_length=np.array([24, math.nan, 27]))
    np.testing.assert_allclose(table["pixel_size"], [18, 18, 18 * longer])


@pytest.mark.parametrize(("spacing", "width"), [(0.006, "600 µm"), (0.044, "4.4 mm")])
def test_a_files_spacing_that_no_human_disc_fits_is_not_used(spacing, width):
    row = {"disc_diameter": 100, "area": 3e5}
    scale = find_scale(rv.MeasureSettings(), row, spacing)
    assert scale.unit == "px" and f"optic disc {width} wide" in scale.doubt
    usual = find_scale(rv.MeasureSettings(), row, 0.018)
    assert (usual.size, usual.unit, usual.doubt) == (18, "µm", "") and "file" in usual.source
    assert width in find_scale(rv.MeasureSettings(pixel_size=1000 * spacing), row).doubt


def test_every_column_of_the_trunks_is_defined():
    bar = np.zeros((60, 200), bool)
    bar[25:33, 20:180] = True
    trunks = rv.measure(bar, disc=(30, 20, 20)).trunks
    defined = {column.name: column for column in trunk_dictionary("µm")}
    assert [*defined, "unit"] == list(trunks.columns)
    assert defined["calibre"].unit == "µm" and defined["y"].unit == "px"
