"""Measurements of drawn shapes, whose geometry is known."""

import numpy as np
import pytest
import shapes
from PIL import Image, ImageDraw

import retinal_vessels as rv

TURNS = (0, 15, 45, 60, 105, 150)


def drawings(paths, widths, turns=TURNS):
    rng = np.random.default_rng(0)
    for turn in turns:
        for ends in ("round", "flat"):
            yield turn, shapes.draw(paths, widths, turn, rng.random(2), ends)


def only_segment(mask, **options):
    (segment,) = rv.measure(mask, **options).segments.itertuples()
    return segment


@pytest.mark.parametrize("width", [3, 7.5, 25])
@pytest.mark.parametrize("path", [shapes.line, shapes.arc, shapes.sinusoid])
def test_calibre_length_and_tortuosity(path, width):
    for turn, shape in drawings(path(), width):
        segment = only_segment(shape.mask)
        quantised = path is shapes.line and turn % 45 == 0
        assert segment.calibre == pytest.approx(width, abs=1 if quantised else 0.15)
        assert segment.length == pytest.approx(shape.length, rel=0.015)
        tolerance = 0.002 if path is shapes.line else 0.015
        assert segment.tortuosity == pytest.approx(shape.tortuosity, rel=tolerance)


@pytest.mark.parametrize("turn", [10, 30, 75])
def test_a_bar_drawn_large_and_reduced(turn):
    heading = np.array([np.cos(np.radians(turn)), np.sin(np.radians(turn))])
    image = Image.new("L", (2400, 2400))
    corners = np.array([(0, -36), (2000, -36), (2000, 36), (0, 36)])
    corners = 200 + corners @ [heading, (-heading[1], heading[0])]
    ImageDraw.Draw(image).polygon(corners.ravel().tolist(), fill=255)
    segment = only_segment(np.asarray(image.reduce(8)) > 127)
    assert segment.length == pytest.approx(250, rel=0.01)
    assert segment.calibre == pytest.approx(9, abs=0.2)


def test_a_bar_through_the_frame_runs_from_edge_to_edge():
    y, x = np.mgrid[:200, :300]
    segment = only_segment(np.abs((y - 100) * 0.96 - (x - 150) * 0.28) <= 5)
    assert segment.length == pytest.approx(300 / 0.96, rel=0.01)
    assert segment.calibre == pytest.approx(10, abs=0.15)


@pytest.mark.parametrize("radius", [40, 110])
def test_an_arc_has_the_curvature_of_its_circle_and_no_inflection(radius):
    for _, shape in drawings(shapes.arc(radius), 5, (0, 50)):
        segment = only_segment(shape.mask)
        assert segment.curvature == pytest.approx(1 / radius, rel=0.05)
        assert segment.tortuosity_density == 0


def test_tortuosity_density_follows_grisans_formula():
    half_wave = shapes.draw(shapes.sinusoid(waves=0.5), 5)
    shape = shapes.draw(shapes.sinusoid(waves=2), 5, 20)
    expected = 3 / 4 * 4 * (half_wave.tortuosity - 1) / shape.length
    assert only_segment(shape.mask).tortuosity_density == pytest.approx(expected, rel=0.05)


def test_the_profile_follows_a_taper():
    y, x = np.mgrid[:160, :320]
    along, aside = 0.96 * x + 0.28 * (y - 30), 0.96 * (y - 30) - 0.28 * x
    measured = rv.measure((np.abs(aside) <= 2 + along / 60) & (along > 20) & (along < 300))
    (line,), (profile,) = measured.centrelines, measured.profiles
    expected = 4 + (0.96 * line[:, 1] + 0.28 * (line[:, 0] - 30)) / 30
    assert np.isfinite(profile).mean() > 0.85
    assert np.nanmax(np.abs(profile - expected)) < 0.4


@pytest.mark.parametrize("widths", [3, 18, (15, 12, 5)])
@pytest.mark.parametrize("daughters", [(15, -15), (45, 0), (50, -40)])
def test_a_fork_is_one_bifurcation(daughters, widths):
    for _, shape in drawings(shapes.fork(*daughters), widths, (0, 30, 135)):
        measured = rv.measure(shape.mask)
        (junction,) = measured.junctions.itertuples()
        assert junction.kind == "bifurcation"
        assert junction.angle == pytest.approx(daughters[0] - daughters[1], abs=2)
        assert (junction.y, junction.x) == pytest.approx(shape.origin, abs=2.5)
        assert len(measured.segments) == len(measured.end_points) == 3


def test_the_widest_arm_is_the_parent_of_a_wide_fork():
    measured = rv.measure(shapes.draw(shapes.fork(70, -70), (12, 8, 8), 20).mask)
    assert measured.junctions.angle.item() == pytest.approx(140, abs=2)


@pytest.mark.parametrize("widths", [3, 18, (15, 4)])
@pytest.mark.parametrize("angle", [30, 60, 90])
def test_a_cross_is_one_crossing(angle, widths):
    for _, shape in drawings(shapes.cross(angle), widths, (0, 30, 135)):
        measured = rv.measure(shape.mask)
        assert list(measured.junctions.kind) == ["crossing"]
        assert len(measured.segments) == 4


def test_two_forks_back_to_back_are_no_crossing():
    arms = [shapes.ray(80, turn) for turn in (40, -40)]
    paths = [shapes.ray(40), *(arm + np.array([0, 40]) for arm in arms), *(-arm for arm in arms)]
    assert list(rv.measure(shapes.draw(paths, 6, 20).mask).junctions.kind) == ["bifurcation"] * 2


def test_spurs_and_the_light_reflex_leave_one_segment():
    spur = shapes.ray(9, 90) + np.array([0, 180])
    shape = shapes.draw([*shapes.line(), spur], (11, 3), 20)
    mask = shape.mask & ~shapes.stroke(shape.mask.shape, shape.paths[0][200:360], 2)
    assert only_segment(mask).calibre == pytest.approx(11, abs=0.15)
    assert len(rv.measure(mask, settings=rv.MeasureSettings(hole_width=0)).junctions) > 0
    assert len(rv.measure(mask, settings=rv.MeasureSettings(spur_length=0)).junctions) == 1


def test_a_broken_hairline_is_one_segment():
    mask = np.zeros((40, 120), bool)
    mask[20, 10:60] = mask[20, 62:110] = True
    assert only_segment(mask).length == pytest.approx(100, abs=1.5)
    assert len(rv.measure(mask, settings=rv.MeasureSettings(gap=0)).segments) == 2


def test_a_ring_has_a_length_but_no_tortuosity():
    segment = only_segment(shapes.draw(shapes.arc(50, 360), 7).mask)
    assert segment.length == pytest.approx(100 * np.pi, rel=0.01)
    assert np.isnan(segment.tortuosity)
    assert "closed loop" in segment.reason
