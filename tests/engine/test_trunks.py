"""The trunks of zone B: which count, where they are measured, and what a person can change."""

import numpy as np
import pytest
import shapes
from hypothesis import given
from hypothesis import strategies as st
from shapes import DISC, spoke, stroke

import retinal_vessels as rv
from retinal_vessels.measurement.equivalents.knudtson import knudtson

ARTERIES = np.linspace(4, 10, 7)
STAR = shapes.star(ARTERIES, 1.25 * ARTERIES)
FRAME = np.ones(STAR.shape, bool)
NAMES = ("crae", "crve", "avr")
RADIUS = DISC[2]


def measured(kinds, fov=FRAME, **options):
    return rv.measure(kinds > 0, fov=fov, disc=DISC, kinds=kinds, **options)


def forked(radii):
    """Return one artery, 10 wide, that forks this many radii out into two of 7 and 6."""
    kinds = stroke(STAR.shape, spoke(0, 30, radii * RADIUS), 10)
    for turn, width in ((40, 7), (-40, 6)):
        kinds |= stroke(
            STAR.shape, shapes.ray(85, 7 + turn) + spoke(0, 0, radii * RADIUS)[-1], width
        )
    return kinds.astype(np.uint8)


def used(result, kind="artery"):
    return result.trunks.query("used and kind == @kind")


@pytest.mark.parametrize(
    ("radii", "calibres"), [(1.4, [7, 6]), (2.1, [7, 6]), (2.6, [10]), (3.3, [10])]
)
def test_a_trunk_or_its_branches_count_and_never_both(radii, calibres):
    trunks = used(measured(forked(radii)))
    assert list(trunks.calibre) == pytest.approx(calibres, abs=0.3)
    assert (trunks.inner >= 2).all() and (trunks.outer <= 3).all()


def test_every_candidate_says_why_it_is_not_used():
    result = measured(forked(2.5))
    trunk, *branches = result.trunks.itertuples()
    assert result.trunks.vessel.is_unique
    assert [one.reason for one in branches] == [f"it is a branch of vessel {trunk.vessel}"] * 2
    assert "its branches stand in" in measured(forked(2.1)).trunks.reason.iloc[-1]
    assert all("not among the 6 widest" in why for why in measured(STAR).trunks.reason[12:])


def test_a_trunk_is_measured_in_zone_b_alone():
    kinds = stroke(STAR.shape, spoke(0, 30, 170), 8) | stroke(STAR.shape, spoke(0, 30, 66), 9.8)
    (trunk,) = used(measured(kinds.astype(np.uint8))).itertuples()
    assert trunk.calibre == pytest.approx(8, abs=0.15)
    assert (trunk.inner, trunk.outer) == pytest.approx((2, 3), abs=0.04)


def test_only_where_the_rim_hides_the_zone_does_the_last_stretch_stand_in():
    y, x = np.indices(STAR.shape)
    seen = (np.hypot(y - DISC[0], x - DISC[1]) < 70) | (x > 170)
    trunks = measured(STAR, fov=seen).trunks.query("used")
    at_rim = trunks.reason.str.contains("rim hides")
    assert (
        at_rim.any() and (trunks.outer[at_rim] < 2.3).all() and (trunks.inner[~at_rim] >= 2).all()
    )
    stump = stroke(STAR.shape, spoke(0, 30, 68), 10).astype(np.uint8)
    assert used(measured(stump, fov=y >= 0)).empty


def test_a_person_can_put_a_trunk_in_and_choose_branches():
    result = measured(STAR, put_in=[spoke(0)[200]])
    assert result.summary["crae"] == pytest.approx(knudtson([4, *ARTERIES[2:]], 0.88), rel=0.01)
    assert used(result).reason.iloc[-1] == "put in by a person"
    kinds = forked(2.5)
    trunk, branch, _ = measured(kinds).trunks[["y", "x"]].to_numpy()
    for choice in ({"branches": [trunk]}, {"put_in": [branch]}):
        result = measured(kinds, **choice)
        assert list(used(result).calibre) == pytest.approx([7, 6], abs=0.3)
        assert "chose its branches" in result.trunks.reason.iloc[-1]
    assert used(measured(kinds, left_out=[branch])).empty


@given(st.integers(0, 10**6))
def test_the_formula_on_the_used_rows_gives_the_equivalents_exactly(seed):
    rng = np.random.default_rng(seed)
    kinds = STAR.copy()
    for index in rng.choice(14, 4):
        start = spoke(index, 0, rng.uniform(55, 115))[-1]
        branch = shapes.ray(40, 7 + index * 25.7 + rng.uniform(-70, 70)) + start
        kinds[stroke(kinds.shape, branch, rng.uniform(3, 8))] = 1 + index % 2
    result = measured(kinds, settings=rv.MeasureSettings(pixel_size=20))
    trunks, segments = result.trunks.query("used"), result.segments
    for name, kind, factor in (("crae", "artery", 0.88), ("crve", "vein", 0.95)):
        assert knudtson(used(result, kind).calibre, factor) == pytest.approx(result.summary[name])
    assert (trunks.inner >= 2).all() and (trunks.outer <= 3).all()
    children = segments.dropna(subset="parent")
    parents = segments.loc[children.parent]
    assert set(zip(children.kind, parents.kind, strict=True)).isdisjoint(
        {("artery", "vein"), ("vein", "artery")}
    )
    is_new = children.vessel.to_numpy() != parents.vessel.to_numpy()
    assert (children.order.to_numpy() == parents.order.to_numpy() + is_new).all()


def test_segments_know_their_parent_vessel_and_order():
    kinds = forked(2.5)
    kinds[stroke(kinds.shape, shapes.ray(25, 97) + spoke(0, 0, 55)[-1], 3)] = 1
    segments = measured(kinds).segments.sort_values(["order", "x"])
    assert list(segments.order) == [1, 1, 2, 2, 2] and segments.vessel.nunique() == 4
    first, second, twig, *branches = segments.itertuples()
    assert segments.parent.isna().sum() == 1 and second.parent == twig.parent == first.segment
    assert [branch.parent for branch in branches] == [second.segment] * 2


def errors(result):
    return np.array([result.summary[f"{name}_error"] / result.summary[name] for name in NAMES])


def test_a_doubtful_kind_raises_the_errors_and_is_pointed_out():
    sure = np.where(STAR == 2, 0, 255).astype(np.uint8)
    unsure = np.where(stroke(STAR.shape, spoke(13), 16), 110, sure).astype(np.uint8)
    before, after = (measured(STAR, artery_probability=values) for values in (sure, unsure))
    assert (errors(before) < 0.04).all() and errors(after)[2] > 3 * errors(before)[2]
    most_doubtful = max(after.candidates, key=lambda trunk: trunk.doubt)
    assert most_doubtful.calibre == pytest.approx(12.5, abs=0.2)
    settled = measured(STAR, artery_probability=unsure, put_in=[spoke(13)[200]])
    assert errors(settled) == pytest.approx(errors(before))


def test_a_disc_at_the_rim_gives_temporal_equivalents_alone():
    kinds = shapes.star([8] * 7, [10] * 7)
    options = {"fovea": (DISC[0], DISC[1] + 180), "settings": rv.MeasureSettings(widest_vessels=3)}
    summary = measured(kinds, np.indices(STAR.shape)[1] > DISC[1] - 8, **options).summary
    assert (
        np.isnan([summary["crae"], summary["crve"]]).all() and "too doubtful" in summary["reason"]
    )
    assert summary["temporal_crae"] > 0 and summary["avr_error"] > 0.1 * summary["avr"]


def test_a_gross_doubt_empties_the_avr_however_little_its_sort_weighs(monkeypatch):
    monkeypatch.setattr("retinal_vessels.measurement.equivalents.doubts.WEIGHTS", np.zeros(4))
    sure, unsure = np.where(STAR == 2, 0, 255).astype(np.uint8), np.full(STAR.shape, 128, np.uint8)
    assert measured(STAR, artery_probability=sure).summary["avr"] > 0
    summary = measured(STAR, artery_probability=unsure).summary
    assert np.isnan(summary["avr"]) and "too doubtful" in summary["reason"]
