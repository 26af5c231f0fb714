import numpy as np
import pandas as pd
import pytest
from phantoms import dice, phantom

import retinal_vessels as rv
from retinal_vessels.cli import run

QUICKLY = "--set", "samples=600", "--set", "diameter=282"


@pytest.mark.parametrize(
    "command",
    ["demo", "view", "segment", "train", "evaluate", "measure", "cross-validate", "papers"],
)
def test_help_lists_each_command_and_its_options(command, capsys):
    assert run([]) == 2 and command in capsys.readouterr().out
    with pytest.raises(SystemExit, match="0"):
        run([command, "--help"])
    assert ("--masked" if command == "view" else "--output") in capsys.readouterr().out


def test_demo(cli, tmp_path):
    cli("demo", "-o", tmp_path, "--no-viewer")
    assert 0.05 < rv.read_mask(tmp_path / "sample_vessels.png").mean() < 0.15
    assert rv.read_image(tmp_path / "sample_overlay.jpg").shape == (1411, 1411, 3)


def test_train_segment_and_evaluate_agree_with_a_script(cli, drive, tmp_path):
    model, out = tmp_path / "m.rvm", tmp_path / "out"
    said = cli("train", drive, "-o", model, "--method", "gmm", *QUICKLY)
    assert "not trained on" in said
    expected = rv.train(rv.open_dataset(drive / "training"), "gmm", samples=600, diameter=282)
    assert rv.load_model(model).fingerprint == expected.fingerprint
    cli("segment", drive / "test", "-o", out, "--model", model)
    mask = rv.read_mask(out / "images/01_test_vessels.png")
    assert np.array_equal(mask, rv.segment(phantom(1).image, expected).mask)
    assert dice(mask, phantom(1).truth) > 0.9
    for name, source in (("a", ("--model", model)), ("b", ("--predictions", out))):
        assert "Protocol" in cli("evaluate", drive / "test", *source, "-o", tmp_path / name)
    a, b = (pd.read_csv(tmp_path / name / "per_image.csv") for name in "ab")
    assert list(a["dice"]) == list(b["dice"]) and np.allclose(a["auc"], b["auc"], atol=1e-3)
    assert (tmp_path / "a/roc.png").exists() and "FOV" in a["protocol"][0]


def test_evaluate_scores_the_built_in_network_unless_told_otherwise(drive, capsys):
    assert not run(["evaluate", str(drive / "test")])
    expected = rv.evaluate_dataset(rv.open_dataset(drive / "test"), "default").pooled.dice
    assert f"{expected:.4f}" in capsys.readouterr().out


def test_three_ways_to_measure_give_the_same_numbers(cli, drive, tmp_path):
    (tmp_path / "d.csv").write_text("file,x,y,radius\n01_test.tif,90,150,15\n")
    options = "--discs", tmp_path / "d.csv", "--pixel-size", 10, "--overrule"
    cli("segment", drive / "test/images/01_test.tif", "-o", tmp_path / "a", "--measure", *options)
    cli("measure", tmp_path / "a", "-o", tmp_path / "b", *options)
    settings = rv.MeasureSettings(pixel_size=10)
    eye = rv.open_study(tmp_path / "a").eye("01_test.tif")
    known = {"disc": (150, 90, 15), "fovea": eye.fovea, "kinds": eye.kinds}
    row = rv.measure(rv.segment(phantom(1).image), settings=settings, **known).row()
    for table in ("a/results.csv", "b/measurements.csv"):
        (found,) = pd.read_csv(tmp_path / table).to_dict("records")
        for name in ("density", "median_calibre", "length", "zone_b_density", "unit"):
            assert found[name] == pytest.approx(row[name])


def test_cross_validate(cli, drive, tmp_path):
    said = cli(
        "cross-validate",
        drive / "training",
        "--search",
        *QUICKLY,
        "--set",
        "landmarks=40",
        "-o",
        tmp_path,
    )
    assert "Best: --set c=" in said and len(pd.read_csv(tmp_path / "cross_validation.csv")) == 9
    assert (tmp_path / "pca.png").exists() and (tmp_path / "search.png").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("segment missing.png -o out", "does not exist"),
        ("segment . -o out --model nothing", "fcm-paper"),
        ("train . -o m.rvm", "no photographs"),
        ("train . -o m.rvm --method tree", "gmm"),
        ("evaluate .", "no photographs"),
        ("evaluate . --model fcm --predictions .", "--model or --predictions"),
        ("view missing.png", "does not exist"),
        ("segmnet . -o out", "cross-validate"),
        ("segment .", "--output"),
        ("segment . -o out --workers 0", "whole number"),
        ("segment . -o out --over", "--over"),
        ("segment . -o out --set clusters", "NAME=VALUE"),
        ("segment . -o out --pixel-size 5", "need --measure"),
        ("segment -o out -- -a.png", "-a.png does not exist"),
        ("measure a.png -o out b.png --pixel-size wide", "pixel_size"),
    ],
)
def test_wrong_usage_is_one_line(cli, arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (line,) = cli(*arguments.split(), status=2).splitlines()
    assert message in line and not list(tmp_path.iterdir())
