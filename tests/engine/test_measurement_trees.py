"""Arteries and veins: their equivalents, their summaries and clicks on them."""

import math

import numpy as np
import pytest
import shapes
from PIL import Image
from shapes import DISC, spoke, stroke

import retinal_vessels as rv
from retinal_vessels.measurement.equivalents.knudtson import knudtson
from retinal_vessels.tree.editing import swap_kind

ARTERIES = np.linspace(4, 10, 7)
VEINS = 1.25 * ARTERIES
STAR = shapes.star(ARTERIES, VEINS)
CRAE, CRVE = knudtson(ARTERIES[1:], 0.88), knudtson(VEINS[1:], 0.95)


def measured(kinds, **options):
    return rv.measure(kinds > 0, disc=DISC, kinds=kinds, **options)


def branch(index, radius, length, degrees):
    return shapes.ray(length, 7 + index * 25.7 + degrees) + spoke(index, 0, radius)[-1]


def test_knudtson_carries_the_middle_vessel():
    # 3 and 4 join as 5, the middle 3.75 is carried, and 3.75 and 5 join as 6.25.
    assert knudtson([4, 3, 3.75], 1) == pytest.approx(6.25)


def test_equivalents_from_complete_labels_dabs_and_a_file(tmp_path):
    whole = measured(STAR)
    found = [whole.summary[name] for name in ("crae", "crve", "avr", "crae_dd")]
    assert found == pytest.approx([CRAE, CRVE, CRAE / CRVE, CRAE / 72], rel=0.01)
    assert whole.segments.equivalent.value_counts().to_dict() == {"crae": 6, "crve": 6, "": 2}
    dabs = np.zeros_like(STAR)
    where = tuple(whole.segments[["y", "x"]].to_numpy().round().astype(int).T + 1)
    dabs[where] = STAR[where]
    colours = np.array([(0, 0, 0), (255, 0, 0), (0, 0, 255)], np.uint8)
    Image.fromarray(colours[STAR]).save(tmp_path / "av.png")
    for kinds in (dabs, tmp_path / "av.png"):
        assert rv.measure(STAR > 0, disc=DISC, kinds=kinds).summary["avr"] == found[2]


def test_a_vessel_that_forks_in_zone_b_counts_once():
    kinds = STAR.copy()
    kinds[stroke(kinds.shape, branch(12, 88, 30, 43), 9)] = 1
    assert measured(kinds).summary["crae"] == pytest.approx(CRAE, rel=0.01)


@pytest.mark.parametrize(("radius", "degrees"), [(66, 60), (77, 60), (77, 110), (84, 90)])
def test_a_twig_is_not_taken_for_its_trunk(radius, degrees):
    kinds = shapes.star([12] * 6, [])
    for index in range(0, 12, 2):
        kinds[stroke(kinds.shape, branch(index, radius, 28, degrees), 3)] = 1
    assert measured(kinds).summary["crae"] == pytest.approx(20.97, rel=0.015)


@pytest.mark.parametrize("gap", [4, 14])
def test_a_broken_vessel_counts_once(gap):
    kinds = STAR.copy()
    kinds[stroke(kinds.shape, spoke(12, 90 - gap / 2, 90 + gap / 2), 14, "flat")] = 0
    result = measured(kinds)
    assert result.summary["crae"] == pytest.approx(CRAE, rel=0.01)
    assert (result.segments.equivalent == "crae").sum() == 7


@pytest.mark.parametrize("turn", [12, 40, 80])
def test_an_artery_and_a_vein_side_by_side_are_two_vessels(turn):
    pair = shapes.draw([shapes.ray(240), shapes.ray(240) + np.array([10, 0])], (8, 12), turn)
    kinds = np.where(stroke(pair.mask.shape, pair.paths[0], 8), 1, 2 * pair.mask)
    segments = rv.measure(pair.mask, kinds=kinds).segments.sort_values("kind")
    assert list(segments.kind) == ["artery", "vein"]
    assert list(segments.calibre) == pytest.approx([8, 12], abs=0.2)


def test_a_change_of_label_along_a_vessel_does_not_cut_it():
    mask = shapes.draw(shapes.line(), 12, 30).mask
    kinds = mask * np.where(np.indices(mask.shape)[1] < 90, 1, 2)
    (segment,) = rv.measure(mask, kinds=kinds).segments.itertuples()
    assert segment.kind == "vein" and 0.5 < segment.confidence < 0.8


def test_fewer_vessels_give_what_can_be_compared():
    summary = measured(shapes.star(ARTERIES[1:], VEINS[4:])).summary
    assert summary["crae"] == pytest.approx(CRAE, rel=0.01)
    assert math.isnan(summary["crve"]) and "3 of the 6 veins" in summary["reason"]
    ratio = knudtson(ARTERIES[4:], 0.88) / knudtson(VEINS[4:], 0.95)
    assert summary["avr"] == pytest.approx(ratio, rel=0.01)
    assert "AVR from the 3 widest of each" in summary["equivalents_basis"]
    no_veins = rv.measure(STAR > 0, disc=DISC, kinds=STAR % 2).summary
    assert math.isnan(no_veins["avr"]) and "zone B has 0 of the 6" in no_veins["reason"]


def test_a_hidden_part_of_zone_b_is_named():
    summary = measured(STAR, fov=np.indices(STAR.shape)[0] <= 200).summary
    assert summary["avr"] > 0
    assert "50% of zone B" in summary["equivalents_basis"]


def test_vessels_that_meet_the_rim_before_zone_b_are_measured_where_they_are_seen():
    y, x = np.indices(STAR.shape)
    near = np.hypot(y - DISC[0], x - DISC[1]) < 70
    summary = measured(STAR, fov=near | (x > 170)).summary
    assert [summary["crae"], summary["crve"]] == pytest.approx([CRAE, CRVE], rel=0.02)
    assert "only 0% of zone B" in measured(STAR, fov=near).summary["reason"]


def test_a_vessel_that_is_left_out_makes_room_for_the_next():
    summary = measured(STAR, left_out=[spoke(12)[200], (1, 1)]).summary
    assert summary["crae"] == pytest.approx(knudtson(ARTERIES[:-1], 0.88), rel=0.01)
    assert summary["crve"] == pytest.approx(CRVE, rel=0.01)


def test_each_tree_is_summarised_as_if_it_were_alone():
    frame = np.ones(STAR.shape, bool)
    row = measured(STAR, fov=frame).row()
    for tree, kind in (("artery", 1), ("vein", 2)):
        alone = rv.measure(np.equal(STAR, kind), fov=frame).summary
        for name in ("length", "segments", "end_points", "median_calibre", "median_tortuosity"):
            assert row[f"{tree}_{name}"] == pytest.approx(alone[name], rel=0.001)
        assert row[f"{tree}_density"] == pytest.approx(alone["density"], rel=0.07)


def test_confidence_is_the_probability_of_a_segments_own_kind():
    segments = measured(STAR, artery_probability=np.full((50, 50), 204, np.uint8)).segments
    assert segments.groupby("kind").confidence.mean().tolist() == pytest.approx([0.8, 0.2])


@pytest.mark.parametrize("disc", [DISC, None])
def test_a_swap_runs_to_the_tips_and_spares_the_trunk_and_a_crossing_vessel(disc):
    shape = STAR.shape
    trunk, sister = stroke(shape, spoke(0, 20, 60), 12), stroke(shape, branch(0, 60, 60, -60), 7)
    onward = stroke(shape, spoke(0, 60, 180), 8) | stroke(shape, branch(0, 150, 35, 50), 5)
    crossing = stroke(shape, shapes.ray(50, 80, -30) + spoke(0, 0, 120)[-1], 6)
    kinds = (trunk | sister | onward | crossing).astype(np.uint8)
    before = rv.measure(kinds > 0, kinds=kinds, disc=disc)
    point = spoke(0, 0, 90)[-1]
    assert before.segments.calibre[before.tree.segments.nearest(point)] == pytest.approx(8, abs=0.3)
    swapped = swap_kind(before.tree, kinds, kinds > 0, point)
    assert ((swapped > 0) == (kinds > 0)).all()
    assert (swapped[onward] >= 2).mean() > 0.9
    assert (swapped[~onward] == 2).sum() < 0.05 * onward.sum()
    after = rv.measure(kinds > 0, kinds=swapped, disc=disc)
    again = swap_kind(after.tree, swapped, kinds > 0, point)
    assert (again != kinds).sum() < 0.02 * onward.sum()
    with pytest.raises(rv.InputError, match="no vessel"):
        swap_kind(before.tree, kinds, kinds > 0, (5, 5))
