"""Telling arteries from veins: the vote on drawn vessels, and the network on photographs."""

from io import BytesIO

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from PIL import Image
from scipy import ndimage
from skimage import data as samples

import retinal_vessels as rv
from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.kinds.api import artery_map, label_kinds
from retinal_vessels.evaluation.anatomy import score_kinds
from retinal_vessels.io.labels import read_kinds
from retinal_vessels.io.trees import ARTERY, BOTH, VEIN
from retinal_vessels.networks.runtime import Network
from retinal_vessels.photograph.resample import resize

SIDE = 400


def line(start, stop, width):
    offsets = np.moveaxis(np.mgrid[:SIDE, :SIDE], 0, 2) - start
    along = np.subtract(stop, start)
    nearest = (offsets @ along / (along @ along)).clip(0, 1)[..., None] * along
    return np.linalg.norm(offsets - nearest, axis=2) <= width / 2


def map_of(artery, vein):
    """Return a map that is sure on and beside these vessels, and knows nothing elsewhere."""
    to_artery, to_vein = (ndimage.distance_transform_edt(~mask) for mask in (artery, vein))
    values = np.where(
        np.minimum(to_artery, to_vein) > 3, 128, np.where(to_artery < to_vein, 243, 12)
    )
    return resize(values.astype(np.uint8), (SIDE // 2, SIDE // 2))


def share(kinds, where, kind):
    return np.isin(kinds[where], (kind, BOTH)).mean()


def test_a_vessel_keeps_its_kind_along_its_course_and_into_a_branch():
    trunk, branch = line((200, 10), (200, 390), 7), line((200, 120), (110, 230), 3)
    vein = line((218, 10), (350, 390), 8)
    values = map_of(trunk | line((200, 120), (146, 186), 3), vein)
    values[96:104, 140:150] = 90
    kinds = label_kinds(values, trunk | branch | vein)
    assert np.array_equal(kinds, ARTERY * (trunk | branch) + VEIN * vein)


@pytest.mark.parametrize("rise", [190, 90])
@pytest.mark.parametrize("zoom", [1, 4])
def test_both_vessels_pass_through_a_crossing(rise, zoom):
    vein, artery = line((200, 10), (200, 390), 8), line((200 - rise, 90), (200 + rise, 310), 5)
    known = artery.copy()
    known[190:] = False
    values = map_of(known, vein)
    artery, vein = (mask.repeat(zoom, 0).repeat(zoom, 1) for mask in (artery, vein))
    kinds = label_kinds(values, artery | vein)
    for kind, vessel in ((ARTERY, artery), (VEIN, vein)):
        assert share(kinds, vessel, kind) > 0.97
        sizes = np.bincount(ndimage.label(np.isin(kinds, (kind, BOTH)), np.ones((3, 3)))[0].ravel())
        assert sizes[1:].max() > 0.99 * sizes[1:].sum()
    assert 0.5 < np.count_nonzero(kinds == BOTH) / np.count_nonzero(artery & vein) < 2


def test_an_artery_and_a_vein_that_touch_stay_two_vessels():
    vein = line((204, 10), (204, 390), 8)
    artery = line((120, 10), (197, 120), 6) | line((197, 120), (197, 280), 6)
    artery |= line((197, 280), (120, 390), 6)
    across = label_kinds(map_of(artery, vein), artery | vein)[:, 130:270]
    assert (across == ARTERY).sum(axis=0) == pytest.approx(artery[:, 200].sum(), abs=1)
    assert (across == VEIN).sum(axis=0) == pytest.approx(vein[:, 200].sum(), abs=1)


@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=2, max_side=20)),
    st.tuples(st.integers(1, 90), st.integers(1, 90)),
    st.sampled_from([0, 0.002, 0.05, 0.3, 0.6, 1]),
)
def test_any_mask_is_labelled_whole(values, shape, density):
    mask = np.random.default_rng(0).random(shape) < density
    kinds = label_kinds(values, mask)
    assert kinds.dtype == np.uint8 and kinds.max() <= BOTH
    assert np.array_equal(kinds > 0, mask)


@pytest.fixture(scope="module")
def retina():
    pixels = samples.retina()
    mask = rv.segment(pixels).mask
    values = artery_map(rv.Photograph(pixels)).values
    return pixels, mask, values, label_kinds(values, mask)


def agreement(pixels, mask, kinds):
    return (label_kinds(artery_map(rv.Photograph(pixels)).values, mask) == kinds)[mask].mean()


def test_veins_are_the_darker_vessels(retina):
    pixels, mask, _, kinds = retina
    depth = ndimage.uniform_filter(pixels[..., 0].astype(float), 61) - pixels[..., 0]
    assert 0.3 < share(kinds, mask, ARTERY) < 0.65
    assert depth[kinds == VEIN].mean() > 1.5 * depth[kinds == ARTERY].mean() > 0


def test_the_vote_favours_neither_kind_and_runs_no_network(retina, monkeypatch):
    _, mask, values, kinds = retina
    monkeypatch.delattr(Network, "run")
    swapped = np.uint8([0, VEIN, ARTERY, BOTH])[label_kinds(255 - values, mask)]
    assert (swapped == kinds)[mask].mean() > 0.999


def test_the_map_covers_the_whole_frame(retina):
    pixels, mask, _, kinds = retina
    margins = [(301, 0), (35, 900)]
    framed = np.pad(pixels, [*margins, (0, 0)]), np.pad(mask, margins), np.pad(kinds, margins)
    assert agreement(*framed) > 0.95


def test_subsampled_colour_does_not_change_the_map(retina):
    pixels, mask, _, _ = retina
    maps = []
    for subsampling in ("4:4:4", "4:2:0"):
        small, file = Image.fromarray(pixels).resize((900, 900)), BytesIO()
        small.save(file, "JPEG", quality=100, subsampling=subsampling)
        maps.append(artery_map(rv.Photograph(np.array(Image.open(file)))).values)
    change = np.abs(resize(maps[0], mask.shape).astype(int) - resize(maps[1], mask.shape))
    assert change[mask].mean() < 0.02 * 255


def test_swapped_red_and_blue_give_the_same_map(retina):
    photograph = rv.Photograph(retina[0][..., ::-1], fov=rv.Photograph(retina[0]).fov)
    assert np.array_equal(artery_map(photograph).values, retina[2])


def test_a_grey_photograph_gets_kinds_only_if_they_differ(retina, eye):
    pixels, mask, _, kinds = retina
    assert agreement(pixels[..., 1], mask, kinds) > 0.85
    found = artery_map(rv.Photograph(eye.image[..., 1]))  # its vessels are all drawn alike
    assert found.values is None and "grey" in found.reason


def test_an_angiogram_gets_a_reason(retina):
    photograph = rv.Photograph(retina[0])
    found = artery_map(rv.Photograph((255 - retina[0][..., 1]) * photograph.fov))
    assert found.values is None and "bright" in found.reason


@pytest.mark.parametrize(
    ("image", "labels", "least"),
    [
        ("GAVE/images/g_008.jpg", "GAVE/av/g_008.png", 0.92),
        ("DRIVE/test/images/01_test.tif", "RITE/01_test.png", 0.88),
    ],
)
def test_accuracy_on_the_experts_own_mask(data, image, labels, least):
    photograph, truth = rv.Photograph(data / image), read_kinds(data / labels)
    kinds = label_kinds(artery_map(photograph).values, truth > 0)
    counts = score_kinds(kinds, truth, photograph.diameter)
    assert counts.right > least * counts.pixels


def test_fine_tuning_learns_from_partial_labels(retina, tmp_path):
    pytest.importorskip("onnxscript", reason="training a network needs the 'train' extra")
    pixels, mask, values, kinds = retina
    opposite = np.uint8([0, VEIN, ARTERY, BOTH])[kinds]
    opposite[:400] = 0
    for labels, message in (
        (None, "No photograph has"),
        (mask * ARTERY, "both"),
        (kinds[1:], "size"),
    ):
        with pytest.raises(rv.InputError, match=message):
            rv.train_anatomy([AnatomyExample(pixels, kinds=labels)], "kinds")

    model = rv.train_anatomy([AnatomyExample(pixels, kinds=opposite)], "kinds", steps=4)
    model.save(path := tmp_path / "m.rvm")
    tuned = artery_map(rv.Photograph(pixels), path).values
    before, after = (resize(v, mask.shape)[opposite == ARTERY].mean() for v in (values, tuned))
    assert after > before + 2
    assert path.stat().st_size < 4e6
