import shutil

import numpy as np
import pandas as pd
import pytest
from labelled_sample import DISC, disc_mask, kinds, write_anatomy
from phantoms import dice, save

import retinal_vessels as rv
from retinal_vessels.anatomy.landmarks.api import Landmarks
from retinal_vessels.cli.labelled import anatomy_examples, vessel_examples
from retinal_vessels.evaluation.anatomy import evaluate_anatomy, score_anatomy, score_kinds
from retinal_vessels.io.anatomy_labels import open_anatomy

HEADER = "file,disc_x,disc_y,fovea_x,fovea_y\n"


def summary_of(scores):
    return scores.summary().set_index("score")["value"].to_dict()


@pytest.fixture
def squares(tmp_path):
    """Two photographs, 100 pixels wide, each with a disc of 10 by 10."""
    disc = np.zeros((80, 100), bool)
    disc[20:30, 70:80] = True
    for name in "ab":
        image = np.random.default_rng(0).integers(90, 256, (80, 100, 3), np.uint8)
        save(tmp_path / f"set/images/{name}.png", image)
        save(tmp_path / f"set/disc/{name}.png", disc)
    (tmp_path / "set/centres.csv").write_text(f"{HEADER}a.png,,,30,25\nb,74.5,24.5,30,25\n")
    return tmp_path / "set"


def test_kinds_are_scored_along_centrelines_within_the_tolerance():
    truth, kinds = np.zeros((2, 50, 100), np.uint8)
    truth[10], truth[30], truth[40] = 1, 2, 3
    kinds[12], kinds[33], kinds[40] = 1, 2, 1
    assert score_kinds(kinds, truth, 540) == (200, 100, 100)
    assert score_kinds(kinds, truth, 810) == (200, 200, 200)
    kinds[11], kinds[10] = 2, 3
    assert score_kinds(kinds, truth, 810) == (200, 200, 100)
    assert score_kinds(0 * kinds, truth, 810) == score_kinds(None, truth, 810) == (200, 0, 0)


def test_a_miss_counts_as_no_overlap(squares):
    shifted = np.roll(rv.read_mask(squares / "disc/a.png"), 2, axis=1)
    answers = iter([Landmarks(shifted, (24.5, 76.5, 5.6), "", (28, 34), "", "right"), Landmarks()])
    scores = score_anatomy(open_anatomy(squares), lambda photograph: next(answers), lambda _: None)
    assert summary_of(scores) == pytest.approx(
        {
            "disc_found": 0.5,
            "disc_dice": 0.4,
            "worst_disc_dice": 0,
            "disc_error": 0.02,
            "fovea_found": 0.5,
            "fovea_error": 0.05,
            "laterality": 0.5,
        }
    )


def test_centres_are_found_from_the_set_its_images_and_a_zip(squares):
    zipped = shutil.make_archive(squares, "zip", squares.parent, "set")
    for path in (squares, squares / "images", squares.parent, zipped):
        found = [(case.disc_centre, case.fovea) for case in open_anatomy(path)]
        assert found == [(None, (25, 30)), ((24.5, 74.5), (25, 30))]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (f"{HEADER}a.png,1,,3,4", "both x and y of the disc"),
        (f"{HEADER}a.png,1,2,3,4\nimages/a,1,2,3,5", "Lines 2 and 3"),
        (f"{HEADER}c.png,1,2,3,4", "No row of centres.csv"),
        (f"{HEADER}a.png,1,2,300,400", "a: .* outside the photograph"),
        ("file,x,y\na.png,1,2", "needs a header"),
    ],
)
def test_unclear_centres_are_refused(squares, table, message):
    (squares / "centres.csv").write_text(table)
    with pytest.raises(rv.InputError, match=message):
        evaluate_anatomy(open_anatomy(squares))


def test_kinds_that_are_published_apart(squares, tmp_path):
    file = save(tmp_path / "set-AV/b_AVmanual.png", np.ones((80, 100), np.uint8))
    assert [case.kinds_file for case in open_anatomy(squares, file.parent)] == [None, file]
    save(tmp_path / "set-AV/b.png", np.ones((80, 100), np.uint8))
    with pytest.raises(rv.InputError, match="Both"):
        open_anatomy(squares, file.parent)
    with pytest.raises(rv.InputError, match="No file"):
        open_anatomy(squares, save(tmp_path / "other/c.png", np.ones((8, 8), np.uint8)).parent)


def test_the_command_scores_a_set_without_vessel_labels(cli, squares, tmp_path):
    assert "disc_dice" in cli("evaluate", squares, "-o", tmp_path / "scores")
    assert len(pd.read_csv(tmp_path / "scores/anatomy_per_image.csv")) == 2
    assert "--kinds-labels" in cli("evaluate", squares, "--kinds-model", "default", status=2)
    said = cli("evaluate", squares, "--predictions", tmp_path / "scores", status=2)
    assert "holds no anatomy" in said


def test_a_study_is_scored_like_its_models_and_teaches_its_corrections(tmp_path, cli):
    root, results = write_anatomy(tmp_path / "set"), tmp_path / "results"
    rv.run_batch(root / "images", results, measure=rv.MeasureSettings(), workers=1)
    cli("evaluate", root, "--model", "default", "-o", tmp_path / "a")
    cli("evaluate", root, "--predictions", results, "-o", tmp_path / "b")
    direct, saved = (pd.read_csv(tmp_path / name / "anatomy_summary.csv") for name in "ab")
    pd.testing.assert_frame_equal(direct, saved)
    scores = saved.set_index("score")["value"]
    assert scores["disc_dice"] > 0.85 and scores["fovea_error"] < 0.02
    assert scores["kinds_coverage"] > 0.9 and 0.2 < scores["kinds_accuracy"] < 0.8
    assert pd.read_csv(tmp_path / "b/summary.csv")["dice"].min() > 0.9

    study = rv.open_study(results)
    study.correct("eye.png", disc=DISC)
    (example,) = anatomy_examples([results], "disc", None)
    assert dice(np.asarray(example.disc_mask), disc_mask()) > 0.99
    assert example.fovea is None and example.kinds is None
    with pytest.raises(rv.InputError, match="has had its vessels corrected"):
        vessel_examples([results])
    study.correct("eye.png", vessels=kinds() == 1, kinds=kinds() % 2)
    assert np.array_equal(anatomy_examples([results], "kinds", None)[0].kinds, kinds() % 2)
    assert np.array_equal(vessel_examples([results])[0].read_labels()[1], kinds() == 1)
    quickly = "--set", "samples=500", "--set", "diameter=200"
    cli("train", results, "-o", tmp_path / "m.rvm", "--method", "gmm", *quickly)
    assert rv.load_model(tmp_path / "m.rvm").card["photographs"] == 1
    study.review("eye.png", "excluded")
    with pytest.raises(rv.InputError, match="has had its disc or fovea corrected"):
        anatomy_examples([results], "disc", None)


def test_the_public_sets_are_paired_as_published(data):
    assert all(case.fovea and case.disc_centre for case in open_anatomy(data / "IDRiD/centres"))
    assert sum(case.has_landmarks for case in open_anatomy(data / "IDRiD")) == 412 + 81
    assert all(case.disc_file for case in open_anatomy(data / "PALM"))
    assert all(case.kinds_file for case in open_anatomy(data / "GAVE"))
    for photographs, labels in (("HRF", "HRF-AV"), ("DRIVE", "RITE")):
        assert all(case.kinds_file for case in open_anatomy(data / photographs, data / labels))
