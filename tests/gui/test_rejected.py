"""Eyes that the grade rejects, in the viewer."""

import numpy as np
import pytest
from phantoms import save
from PIL import Image
from skimage.data import retina
from studies import rows

import retinal_vessels as rv

pytestmark = pytest.mark.usefixtures("real_grades")


@pytest.fixture
def squashed():
    return np.asarray(Image.fromarray(retina()[::2, ::2]).resize((560, 706)))


def test_a_rejected_eye_says_why_and_has_numbers_only_while_accepted(user, squashed, tmp_path):
    out = tmp_path / "out"
    save(tmp_path / "in/a.png", retina()[::2, ::2])
    save(tmp_path / "in/b.png", squashed)
    rv.run_batch(tmp_path / "in", out, measure=rv.MeasureSettings(), workers=1)
    panel = user.open("Workflow")
    browser, review = panel.stage("Open"), panel.stage("Review")
    browser.open(out)
    user.settle()
    assert user.name == "b" and user.mask().any() and user.eye.measurements.trunks.empty
    assert "squashed or stretched" in browser.status.value
    assert "Quality reject" in browser.headline.facts.value
    unmeasured = browser.headline.numbers.value
    assert unmeasured.startswith("vessel share")
    user.press("g")
    assert review.trunks.shown.trunks  # for the grader to judge by
    user.press("g")

    review.eyes.state.value = "doubtful"
    assert len(user.link.browser.listing.order) == 1 and not rows(out)["b.png"]["density"]
    user.click(review.accept_button)
    user.settle(saved=True)
    row = rows(out)["b.png"]
    assert float(row["density"]) > 0 and row["quality"] == "reject" and "squashed" in row["message"]
    assert browser.headline.numbers.value != unmeasured
    user.click(review.withdraw_button)
    user.settle(saved=True)
    assert not rows(out)["b.png"]["density"] and browser.headline.numbers.value == unmeasured


def test_measure_says_why_a_rejected_layer_has_no_numbers_until_it_is_accepted(user, squashed):
    user.viewer.add_image(squashed)
    user.open("Segment")()
    measure = user.open("Measure")
    user.click(measure.call_button)
    assert "squashed" in measure.status.value and measure.measured.segments.empty
    assert not user.layer("centrelines").data.size
    user.click(user.open("Review").accept_button)
    user.settle(saved=True)
    assert len(measure.measured.segments) > 20 and user.layer("centrelines").data.size


def test_a_refused_picture_has_a_warning_and_no_numbers(user):
    user.viewer.add_image(np.random.default_rng(0).integers(0, 256, (330, 330, 3), np.uint8))
    segment, review = user.open("Segment"), user.open("Review")
    segment()
    user.settle(saved=True)
    assert "not look like a retina" in segment.status.value
    assert "refused" in review.headline.facts.value and not review.headline.numbers.value
    review.eyes.state.value = "failed"
    assert len(user.link.browser.listing.order) == 1
