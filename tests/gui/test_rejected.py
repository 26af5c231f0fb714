"""Eyes that the grade rejects, in the viewer."""

import numpy as np
from phantoms import save
from PIL import Image
from qtpy.QtWidgets import QLabel
from skimage.data import retina
from studies import rows

import retinal_vessels as rv


def test_a_rejected_eye_comes_first_says_why_and_can_be_accepted(user, real_grades, tmp_path):
    sharp, out = retina()[::2, ::2], tmp_path / "out"
    save(tmp_path / "in/a.png", sharp)
    save(tmp_path / "in/b.png", np.asarray(Image.fromarray(sharp).resize((560, 706))))
    rv.run_batch(tmp_path / "in", out, measure=rv.MeasureSettings(), workers=1)
    panel = user.open("Workflow")
    panel.stage("Open").open(out)
    user.settle()
    review = panel.stage("Review")
    user.settle()
    assert user.name == "b" and user.mask().any() and user.eye.measurements.trunks.empty
    assert any("squashed or stretched" in label.text() for label in labels(review))
    review.eyes.state.value = "doubtful"
    assert len(user.link.browser.listing.order) == 1 and not rows(out)["b.png"]["density"]
    user.click(review.accept_button)
    user.settle(saved=True)
    row = rows(out)["b.png"]
    assert float(row["density"]) > 0 and row["quality"] == "reject" and "squashed" in row["message"]


def labels(widget):
    return widget.native.window().findChildren(QLabel)
