import pytest
from phantoms import dice, strokes_on

import retinal_vessels as rv
from retinal_vessels.vessels.network.model import GRAPH

torch = pytest.importorskip("torch", reason="training a network needs the 'train' extra")
pytest.importorskip("onnxscript", reason="training a network needs the 'train' extra")

SMALL = {"batch": 4, "patch": 64, "variety": 0.5}


def test_a_resumed_run_gives_the_same_network(eye, tmp_path):
    examples = [rv.Example(eye.image, eye.truth)]
    options = {"start": "scratch", "steps": 60, **SMALL}

    def cancel_after(share, checkpoint):
        def progress(fraction, message):
            if fraction >= share:
                raise rv.Cancelled

        with pytest.raises(rv.Cancelled):
            rv.train(examples, "network", checkpoint=checkpoint, progress=progress, **options)

    cancel_after(0.5, tmp_path / "c")
    with pytest.raises(rv.InputError, match="other photographs or settings"):
        rv.train(examples, "network", checkpoint=tmp_path / "c", seed=1, **options)
    steps = []
    resumed = rv.train(
        examples,
        "network",
        checkpoint=tmp_path / "c",
        progress=lambda f, m: steps.append(m),
        **options,
    )
    assert "Training, step 1" not in steps
    cancel_after(0.97, tmp_path / "whole")  # after the last step, and before the slow export
    _, taken, _, weights, _ = torch.load(tmp_path / "c")
    *_, expected, _ = torch.load(tmp_path / "whole")
    assert taken == 60 and all(torch.equal(weights[name], expected[name]) for name in expected)
    assert rv.evaluate(rv.segment(eye.image, resumed, warn=False), eye.truth).auc > 0.9
    assert (
        b"retinal_vessels/" not in resumed.parts[GRAPH]
        and b".py" not in resumed.parts[GRAPH][:9000]
    )


def test_fine_tuning_on_strokes_within_a_time_budget(eye, tmp_path):
    model = rv.train([rv.Example(eye.image, strokes_on(eye))], "network", minutes=0.005, **SMALL)
    model.save(tmp_path / "m.rvm")
    assert (tmp_path / "m.rvm").stat().st_size < 3e6
    assert model.parts[GRAPH] != rv.load_model("default").parts[GRAPH]
    assert dice(rv.segment(eye.image, tmp_path / "m.rvm").mask, eye.truth) > 0.8
