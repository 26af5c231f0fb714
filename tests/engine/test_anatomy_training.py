import math

import pytest
from labelled_sample import FOVEA, disc_mask, sample, write_anatomy
from phantoms import dice

import retinal_vessels as rv
from retinal_vessels.anatomy.examples import AnatomyExample
from retinal_vessels.anatomy.landmarks.api import find_landmarks
from retinal_vessels.anatomy.model import load_anatomy_model
from retinal_vessels.cli import run
from retinal_vessels.training.api import train_anatomy

for module in ("torch", "onnxscript"):
    pytest.importorskip(module, reason="training a network needs the 'train' extra")


def test_fine_tuning_moves_both_landmarks_towards_the_labels():
    mask, fovea = disc_mask(58), (FOVEA[0] + 20, FOVEA[1])
    model = train_anatomy([AnatomyExample(sample(), mask, fovea)], "disc", steps=12)
    before, after = (find_landmarks(rv.Photograph(sample()), one) for one in ("default", model))
    assert dice(after.disc_mask, mask) > dice(before.disc_mask, mask) + 0.03
    assert math.dist(after.fovea, fovea) < 0.7 * math.dist(before.fovea, fovea)
    assert model.card["photographs"] == 1 and len(model.to_bytes()) < 3e6


def test_the_command_fine_tunes_kinds_from_labels_that_lie_apart(tmp_path):
    root, output = write_anatomy(tmp_path / "set"), tmp_path / "out/kinds.rvm"
    labels = (root / "av").rename(tmp_path / "set-AV")
    command = ["train", str(root), "-o", str(output), "--method", "kinds"]
    with pytest.raises(rv.InputError, match="arteries and veins"):
        run(command)
    run([*command, "--set", "steps=1", "--kinds-labels", str(labels)])
    tuned, built_in = (load_anatomy_model(model, "kinds") for model in (output, "default"))
    assert tuned.card["start"] == built_in.fingerprint != tuned.fingerprint
    assert list(output.parent.iterdir()) == [output]


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ({}, {}, "No photograph has a labelled disc"),
        ({"fovea": (5000, 20)}, {}, "is not a"),
        ({"disc_mask": disc_mask()[:100]}, {}, "The size of the disc mask"),
        ({"disc_mask": ~disc_mask()}, {}, "light on dark"),
        ({"fovea": FOVEA}, {"steps": 0}, "steps must be"),
        ({"fovea": FOVEA}, {"batch": 4}, "Unknown setting"),
    ],
)
def test_unfit_labels_and_settings_are_refused(labels, settings, message):
    with pytest.raises(rv.InputError, match=message):
        train_anatomy([AnatomyExample(sample(), **labels)], "disc", **settings)
