import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import dice
from scipy import ndimage

import retinal_vessels as rv
from retinal_vessels.painting import deleting
from retinal_vessels.painting.brush import stroke_pixels
from retinal_vessels.tree.tracing import trace_segments
from retinal_vessels.tree.tree import grow_tree

AROUND = np.ones((3, 3))


def drawn(distance, width, depth=0.3, reflex=0):
    """Return a photograph of one vessel, from each pixel's distance to its middle."""
    y, x = np.indices(distance.shape)
    fov = np.hypot(y - 280, x - 280) < 270
    shadow = np.clip(width / 2 + 0.5 - distance, 0, 1) - reflex * (distance < width / 8)
    light = 1 - depth * ndimage.gaussian_filter(shadow, 0.6)[..., None]
    noise = np.random.default_rng(0).normal(0, 1.5, (*fov.shape, 3))
    image = ((200, 110, 50) * light + noise) * fov[..., None]
    settings = rv.PhotographSettings(diameter=540, vessels="dark")
    return rv.Photograph(image.clip(0, 255).astype(np.uint8), fov=fov, settings=settings)


@pytest.mark.parametrize(
    ("width", "depth", "reflex"), [(2.5, 0.05, 0), (5, 0.3, 0), (11, 0.3, 0.5)]
)
def test_a_trace_follows_a_half_circle_at_its_width(width, depth, reflex):
    y, x = np.mgrid[:560, :560]
    distance = np.abs(np.hypot(y - 280, x - 280) - 60)
    photograph, half = drawn(distance, width, depth, reflex), (distance <= width / 2) & (y >= 280)
    for points in ([(290, 221), (290, 339)], [(280, 220), (340, 280), (280, 340)]):
        traced = rv.trace(photograph, points)
        assert traced.dtype == bool and all(traced[point] for point in points)
        assert ndimage.label(traced, AROUND)[1] == 1 and dice(traced, half) > 0.75
        assert traced[300:].sum() == pytest.approx(half[300:].sum(), rel=0.15)


def test_a_trace_crosses_a_break_and_does_not_go_round_by_a_strong_vessel():
    y, x = np.mgrid[:560, :560]
    faint = np.where(np.abs(x - 280) > 8, np.abs(y - 280.0), 99)
    photograph = drawn(faint, 2, 0.05)
    photograph.pixels[264:271, 100:460] //= 2
    rows, columns = np.nonzero(rv.trace(photograph, [(280, 240), (280, 320)]))
    assert np.abs(rows - 280).max() <= 3 and set(columns) >= set(range(240, 321))


@pytest.mark.parametrize(
    ("points", "message"),
    [
        ([(150, 150)], "two or more"),
        ([(150, 150), (1, 2, 3)], "two or more"),
        ([(150, 150), (np.nan, 3)], "two or more"),
        ([(150, 150), (150, 320)], "outside the photograph"),
        ([(150, 150), (2, 2)], "outside the field of view"),
    ],
)
def test_bad_points_are_named(eye, points, message):
    with pytest.raises(rv.InputError, match=message):
        rv.trace(rv.Photograph(eye.image, fov=eye.fov), points)


@pytest.fixture
def branching():
    """A trunk with a forked side branch, and an island."""
    mask = np.zeros((560, 560), bool)
    mask[277:284, 20:540] = mask[200:280, 199:202] = mask[229:232, 200:250] = True
    mask[100:104, 100:104] = True
    return mask


def without(mask, pixels):
    left = mask.copy()
    left[pixels] = False
    return left


def test_a_lasso_takes_what_ends_in_it_and_specks_go_by_size(branching):
    outline = np.array([(90, 90), (90, 260), (270, 260), (270, 90)])
    left = without(branching, deleting.lassoed(branching, outline))
    assert not left[:270].any() and np.array_equal(left[271:], branching[271:])
    with pytest.raises(rv.InputError, match="runs through"):
        deleting.lassoed(branching, np.array([(260, 300), (260, 340), (300, 340), (300, 300)]))
    assert len(deleting.specks(branching, 17)[0]) == 16
    with pytest.raises(rv.InputError, match="No island"):
        deleting.specks(branching, 16)


@given(st.floats(-5, 45), st.floats(-5, 45))
def test_a_cut_parts_a_mask_and_a_thin_line_holds_together(top, bottom):
    line = np.array([(-3, top), (43, bottom)]).clip(-3, (43, 34)).clip((-3, 5), 43)
    solid = np.ones((40, 40), bool)
    assert ndimage.label(without(solid, deleting.cut(solid, line)), AROUND)[1] == 2
    assert ndimage.label(~without(solid, stroke_pixels(line, 0, solid.shape)), AROUND)[1] == 1


def test_a_click_takes_an_island_a_branch_with_its_twigs_or_a_bridge_alone(branching):
    def after_click(mask, point):
        tree = grow_tree(trace_segments(mask, np.ones_like(mask)))
        return without(mask, deleting.branch_at(mask, tree, point))

    assert (branching ^ after_click(branching, (105, 101))).sum() == 16
    twig = branching ^ after_click(branching, (230, 240))
    assert twig[229:232, 204:250].all() and not twig[:, :201].any()
    left = after_click(branching, (260, 200))
    assert not left[150:275].any() and left[277:284, 20:540].all() and left[100:104].any()

    branching[340:345, 20:540] = branching[280:340, 400:403] = True
    bridge = branching ^ after_click(branching, (310, 401))
    assert bridge[287:337, 400:403].all() and bridge.sum() < 3 * 58
    with pytest.raises(rv.InputError, match="no vessel"):
        after_click(branching, (450, 450))
