import shutil
import unicodedata

import numpy as np
import pandas as pd
import pytest
from phantoms import phantom, save
from skimage.data import retina
from studies import no_network, rows, stamps

import retinal_vessels as rv
from retinal_vessels.findings.declaration import shipped_fingerprint

MEASURE = rv.MeasureSettings()
DISC = (150, 90, 15)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    root = tmp_path_factory.mktemp("study")
    for seed, name in enumerate("ab"):
        save(root / f"in/{name}.png", phantom(seed).image)
        rv.run_batch(root / f"in/{name}.png", root / "out", measure=MEASURE)
    return root


@pytest.fixture
def out(finished, tmp_path):
    """A measured study of two eyes, whose photographs are in ``in`` beside it."""
    shutil.copytree(finished, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def upper_half_erased(seed=0):
    mask = phantom(seed).truth
    mask[:150] = False
    return mask


def test_analyse_gives_the_row_of_a_study_and_of_its_parts(tmp_path):
    file = save(tmp_path / "eye.png", retina()[::2, ::2])
    eye = rv.analyse(file)
    assert np.array_equal(eye.vessels.mask, rv.segment(file).mask)
    assert eye.laterality == "left" and np.hypot(eye.disc.y - 320, eye.disc.x - 113) < 15
    assert eye.disc_mask.sum() == pytest.approx(np.pi * eye.disc.radius**2, rel=0.02)
    assert np.array_equal(eye.kinds > 0, eye.vessels.mask) and 0.5 < eye.row()["avr"] < 1
    parts = rv.measure(eye.vessels, disc=eye.disc, fovea=eye.fovea, kinds=eye.kinds)
    assert eye.measurements.summary["crae"] == parts.summary["crae"]
    rv.run_batch(file, tmp_path / "out", measure=MEASURE)
    (row,) = rv.open_study(tmp_path / "out").table().to_dict("records")
    for name in set(row) - {"mask", "source"}:
        assert row[name] == pytest.approx(eye.row()[name], nan_ok=True), name


def test_a_batch_says_when_it_leaves_part_of_a_study_unmeasured(out):
    assert not rv.run_batch(out.parent / "in", out).remark
    save(out.parent / "in/c.png", phantom(2).image)
    assert rv.run_batch(out.parent / "in", out).remark.endswith("are: 1. Add --measure.")


def test_a_column_of_your_own_takes_no_name_from_the_trunks(out):
    (sheet := out.parent / "sheet.csv").write_text("file,kind\na.png,case\nb.png,control")
    study = rv.open_study(out)
    study.describe(sheet=sheet)
    study.update()
    assert list(pd.read_csv(out / "trunks.csv").filter(like="kind")) == ["kind", "sheet_kind"]
    definitions = pd.read_csv(out / "columns.csv", index_col="name")["definition"]
    assert definitions.index.is_unique and " In trunks.csv: " in definitions["reason"]


def test_a_correction_reaches_its_row_alone_and_runs_no_network(out, monkeypatch):
    before, study = rows(out), rv.open_study(out)
    with no_network(monkeypatch):
        study.correct("a.png", vessels=upper_half_erased(), disc=DISC)
        assert np.isnan(study.table()["density"][0])  # never the numbers of the old mask
        study.review("b.png", "excluded", note="=blink")
        study.update()
    after = rows(out)
    assert after["a.png"]["corrected"] == "vessels, disc" and after["a.png"]["disc_y"] == "150"
    assert float(after["a.png"]["length"]) < 0.7 * float(before["a.png"]["length"])
    changed = {name for name, value in before["b.png"].items() if after["b.png"][name] != value}
    assert changed == {"review", "note", "grader", "reviewed_at"}
    assert after["b.png"]["note"] == "'=blink"
    assert np.array_equal(rv.read_mask(out / "a_vessels.png"), upper_half_erased())
    table, read = study.table(), pd.read_csv(out / "results.csv")
    numbers = table.select_dtypes("number")
    assert list(read.columns) == list(table.columns) and np.allclose(
        read[numbers.columns], numbers, equal_nan=True
    )
    study.correct("a.png", vessels=None, disc=None)
    study.update()
    assert {name: rows(out)["a.png"][name] for name in before["a.png"]} == before["a.png"]


def test_adding_measure_segments_nothing_again(tmp_path):
    file = save(tmp_path / "a.png", phantom().image)
    rv.run_batch(file, tmp_path / "out")
    before = stamps(tmp_path / "out")
    (outcome,) = rv.run_batch(file, tmp_path / "out", measure=MEASURE).records
    assert "measure" in outcome.steps and not {"fov", "vessels"} & outcome.steps
    assert stamps(tmp_path / "out") == before
    assert not rv.run_batch(file, tmp_path / "out").records[0].steps
    assert rows(tmp_path / "out")["a.png"]["density"]


@pytest.mark.parametrize("rerun", [{}, {"model": "fcm"}, {"overwrite": True}])
def test_a_mask_edited_on_disk_is_a_correction_that_survives(out, rerun):
    save(out / "a_vessels.png", np.dstack([upper_half_erased() * np.uint8(255)] * 3))
    save(out / "b_vessels.png", rv.read_mask(out / "b_vessels.png"), compress_level=0)
    rv.run_batch(out.parent / "in/a.png", out, **rerun)
    assert [row["corrected"] for row in rows(out).values()] == ["vessels", ""]
    (out / "a_vessels.png").unlink()
    rv.open_study(out).update()
    assert np.array_equal(rv.read_mask(out / "a_vessels.png"), upper_half_erased())


def test_an_edit_that_cannot_be_used_is_named_and_never_replaced(out):
    edit = save(out / "a_vessels.png", upper_half_erased()[:200]).read_bytes()
    result = rv.run_batch(out.parent / "in/a.png", out, overwrite=True)
    assert (
        "a_vessels.png was changed" in result.failed[0].message
        and not rows(out)["a.png"]["density"]
    )
    assert (out / "a_vessels.png").read_bytes() == edit
    (out / "a_vessels.png").unlink()
    assert not rv.run_batch(out.parent / "in/a.png", out).failed


def test_corrections_follow_a_renamed_photograph_and_never_a_replaced_one(tmp_path):
    out = tmp_path / "out"
    rv.run_batch(save(tmp_path / "fresh/a.png", phantom(2).image), out)
    study, file = rv.open_study(out), out.parent / "fresh/b.png"
    study.correct("a.png", vessels=upper_half_erased(2))
    study.review("a.png", "accepted")
    (out.parent / "fresh/a.png").rename(file)
    assert rv.run_batch(file, out).reused == 1 and rows(out)["b.png"]["corrected"] == "vessels"
    save(file, phantom(1).image)
    rv.run_batch(file, out)
    (row,) = rows(out).values()
    assert (row["corrected"], row["review"]) == ("", "unseen") and "another photo" in row["message"]
    assert np.array_equal(rv.read_mask(out / row["mask"]), rv.segment(file).mask)
    save(file, phantom(2).image)
    study.update()
    assert np.array_equal(rv.read_mask(out / row["mask"]), upper_half_erased(2))


def test_a_new_model_says_that_an_accepted_eye_has_changed(out):
    rv.open_study(out).review("a.png", "accepted")
    rv.run_batch(out.parent / "in/a.png", out, "fcm")
    assert "since it was accepted" in rows(out)["a.png"]["message"]


def test_each_camera_keeps_its_own_settings(out):
    for name, size in (("a", 40), ("b", 50)):
        settings = rv.PhotographSettings(diameter=7 * size)
        scale = rv.MeasureSettings(pixel_size=size)
        rv.run_batch(out.parent / f"in/{name}.png", out, measure=scale, settings=settings)
    before = rows(out)
    assert [row["pixel_size"] for row in before.values()] == ["40", "50"]
    result = rv.run_batch(out.parent / "in", out, measure=MEASURE)
    assert not any(outcome.steps for outcome in result.records) and rows(out) == before


def test_an_impossible_scale_is_refused_and_not_kept(out):
    file, before = out.parent / "in/a.png", rows(out)
    (failed,) = rv.run_batch(file, out, measure=rv.MeasureSettings(pixel_size=0.006)).failed
    assert "cannot be right" in failed.message and (out / "a_vessels.png").exists()
    assert not rv.run_batch(file, out).failed and rows(out) == before


def test_measure_on_a_study_gives_its_numbers_and_changes_nothing(out, cli):
    study = rv.open_study(out)
    study.correct("a.png", disc=DISC, vessels=upper_half_erased())
    study.update()
    before = rows(out)
    cli("measure", out, "-o", out.parent / "tables")
    for row in rows(out.parent / "tables", "measurements.csv").values():
        own = before[row["photograph"]]
        for name in ("density", "median_calibre", "zone_b_density", "disc_y"):
            assert float(row[name] or "nan") == pytest.approx(
                float(own[name] or "nan"), nan_ok=True
            )
    assert rows(out) == before
    said = cli(
        "measure", save(out.parent / "fov.png", phantom().fov), "-o", out.parent / "t", status=1
    )
    assert "solid patch" in said


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        ({"disc": (0, 0, 0)}, "radius of 0"),
        ({"disc": (900, 20, 15)}, "outside the photograph"),
        ({"vessels": np.ones((9, 9), bool)}, "9x9"),
        ({"disc": DISC, "fovea": "middle"}, "y, x"),
        ({"disk": DISC}, "Choose from"),
    ],
)
def test_a_bad_correction_changes_nothing(out, findings, message):
    study = rv.open_study(out)
    before = study.table()
    with pytest.raises(rv.InputError, match=message):
        study.correct("a.png", **findings)
    assert study.table().equals(before)


def test_accents_match_however_they_are_written(tmp_path):
    on_disk, typed = (unicodedata.normalize(form, "Zoë.png") for form in ("NFD", "NFC"))
    (tmp_path / "d.csv").write_text(f"file,y,x,radius\n{typed},150,90,15\n", "utf-8")
    file = save(tmp_path / on_disk, phantom().image)
    rv.run_batch(file, tmp_path / "out", measure=MEASURE, discs=tmp_path / "d.csv")
    assert rv.open_study(tmp_path / "out").eye(typed).disc == DISC


def test_a_correction_made_while_a_batch_runs_is_kept(out, monkeypatch):
    from retinal_vessels.study.jobs import runner

    def slow_job(*arguments):
        rv.open_study(out).correct("a.png", vessels=upper_half_erased())
        return run_job(*arguments)

    run_job = runner.run_job
    monkeypatch.setattr(runner, "run_job", slow_job)
    rv.run_batch(out.parent / "in/a.png", out, "fcm")
    row = rows(out)["a.png"]
    assert row["corrected"] == "vessels" and row["model"].startswith("fcm")
    share = upper_half_erased().sum() / phantom().fov.sum()
    assert float(row["vessel_share"]) == pytest.approx(share, rel=0.02)


def test_a_photograph_follows_settings_that_are_set_after_use(eye):
    photograph, settings = rv.Photograph(eye.image), rv.PhotographSettings(diameter=150)
    rv.segment(photograph)
    photograph.settings = settings
    assert np.array_equal(
        rv.segment(photograph).mask, rv.segment(eye.image, settings=settings).mask
    )


def test_a_model_that_is_added_to_the_built_in_ones_loads(monkeypatch):
    from retinal_vessels.vessels.registry import BUILT_IN

    monkeypatch.setitem(BUILT_IN, "mine", ("fcm", "paper"))
    assert rv.load_model("mine").fingerprint == rv.load_model("fcm-paper").fingerprint


def test_a_large_probability_is_rounded_but_gives_the_same_mask(tmp_path):
    from retinal_vessels.io.results import encode_png, read_probability

    probability = np.random.default_rng(0).random((900, 900), np.float32)
    (tmp_path / "p.png").write_bytes(encode_png(probability))
    saved = read_probability(tmp_path / "p.png")
    assert rv.read_image(tmp_path / "p.png").dtype == np.uint16
    assert np.abs(saved - probability).max() < 0.008
    assert np.array_equal(saved >= 0.5, probability >= 0.5)


def test_vessels_that_are_added_after_the_kinds_were_corrected_get_the_models(out):
    study = rv.open_study(out)
    predicted = study.eye("a.png").kinds
    study.correct("a.png", vessels=upper_half_erased(), kinds=upper_half_erased().astype(np.uint8))
    study.correct("a.png", vessels=None)
    study.update()
    kinds = study.eye("a.png").kinds
    assert np.array_equal(kinds[:150], predicted[:150])
    assert (kinds[upper_half_erased() & (predicted > 0)] == 1).all()


def test_a_rerun_keeps_the_settings_that_it_does_not_name(out):
    file, own = (
        out.parent / "in/a.png",
        rv.MeasureSettings(pixel_size="disc", disc_size=1500, gap=1),
    )
    rv.run_batch(file, out, measure=own)
    rv.run_batch(file, out, measure=MEASURE)
    assert rv.open_study(out).eye("a.png").record.recipe.measure == own


def test_another_shipped_model_runs_only_the_step_that_uses_it(out, monkeypatch):
    def changed(path):
        return "other" if path == "quality/model.json" else shipped_fingerprint(path)

    before = rv.open_study(out).eye("a.png").record.runs
    monkeypatch.setattr("retinal_vessels.findings.declaration.shipped_fingerprint", changed)
    study = rv.open_study(out)
    study.update()
    after = study.eye("a.png").record.runs
    assert [step for step in after if after[step] != before[step]] == ["quality"]
