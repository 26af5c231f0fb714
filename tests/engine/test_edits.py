"""The log of edits: history, readings, joined copies, and what must survive."""

import os
import shutil
import stat
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import phantom, save
from PIL import Image
from studies import in_process, mentions, no_network, rows, snapshot

import retinal_vessels as rv
from retinal_vessels.study.masks import measure_masks
from retinal_vessels.study.results.agreement import icc
from retinal_vessels.study.results.lines import rewriting
from retinal_vessels.study.storage.store import Store

SAVED = Path(__file__).parents[1] / "saved"
SIZE = 160
DISC = (80, 50, 8)
INDEX = ".retinal-vessels/study.sqlite"


@pytest.fixture(autouse=True)
def _here(monkeypatch):
    in_process(monkeypatch)


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    root = tmp_path_factory.mktemp("edits")
    for seed, name in enumerate("abc"):
        file = save(root / f"in/{name}.png", phantom(seed, SIZE).image)
        rv.run_batch(file, root / "out", measure=rv.MeasureSettings())
    return root


@pytest.fixture
def out(analysed, tmp_path):
    shutil.copytree(analysed, tmp_path, dirs_exist_ok=True)
    return tmp_path / "out"


def traced(seed=0, erased=80):
    mask = phantom(seed, SIZE).truth
    mask[:erased] = False
    return mask


def rerun(out, **options):
    return rv.run_batch(out.parent / "in", out, **options)


def rename(out, *pairs):
    for old, new in pairs:
        (out.parent / "in" / new).parent.mkdir(exist_ok=True)
        (out.parent / "in" / old).rename(out.parent / "in" / new)


def test_every_edit_is_signed_and_undone_after_a_restart(out):
    rv.run_batch(
        out.parent / "in/a.png", out, measure=rv.MeasureSettings(pixel_size=80), grader="X"
    )
    study = rv.open_study(out, grader="AB")
    study.correct("a.png", disc=DISC)
    study.correct("a.png", disc=(82, 52, 8))
    study.review("a.png", "excluded", note="blink")
    history, row = study.history("a.png"), study.table().iloc[0]
    assert list(history["finding"]) == ["pixel_size", "disc", "disc", "review"]
    assert list(history["grader"]) == ["X", "AB", "AB", "AB"]
    assert list(history["counts"]) == [True, False, True, True]
    assert (row["grader"], row["reviewed_at"]) == ("AB", f"{history['time'][3]:%Y-%m-%dT%H:%M:%S}Z")
    logs = snapshot(out / "edits")
    with pytest.raises(rv.InputError, match="CD has made no edit"):
        rv.open_study(out, grader="CD").undo("a.png")
    for _ in range(2):
        rv.open_study(out, grader="AB").undo("a.png")
    assert (study.eye("a.png").disc, study.table()["review"][0]) == (DISC, "unseen")
    assert len(study.history("a.png")) == 6 and logs.items() <= snapshot(out / "edits").items()


def test_undo_never_takes_back_a_colleagues_verdict(out):
    mine = rv.open_study(out, grader="AB")
    mine.review("a.png", "accepted")
    rv.open_study(out, grader="CD").review("a.png", "excluded")
    mine.review("a.png", "accepted")
    mine.undo("a.png")
    with pytest.raises(rv.InputError, match="no edit"):
        mine.undo("a.png")
    assert mine.table()["review"][0] == "excluded"


def test_a_second_reading_sees_no_other_and_agreement_compares_them(out, monkeypatch):
    uncorrected = rv.open_study(out).table()
    first = rv.open_study(out, grader="AB")
    second = rv.open_study(out, grader="CD", reading="second")
    first.correct("a.png", vessels=traced(0), fov=phantom(0, SIZE).fov)
    first.review("b.png", "accepted", note="mine")
    first.review("c.png", "excluded")
    first.update()
    before = rows(out)
    with no_network(monkeypatch):
        assert second.table().equals(uncorrected) and first.table("model").equals(uncorrected)
        assert second.history("a.png").empty and not second.eye("a.png").corrected
        for seed, name in enumerate(("a.png", "b.png")):
            second.correct(name, vessels=traced(seed, 60))
        assert first.agreement("second").loc["excluded", "n"] == 2  # c has no second grade
        second.review("c.png", "excluded")
        second.update()
    assert rows(out) == before and set(first.history("a.png")["reading"]) == {"first", "second"}
    differences = (first.table("second")["density"] - first.table()["density"])[:2]
    found = first.agreement("second")
    assert found.loc["density", "n"] == 2 and found.loc["excluded", "kappa"] == 1
    assert found.loc["density", ["bias", "upper"]].tolist() == pytest.approx(
        [differences.mean(), differences.mean() + 1.96 * differences.std()]
    )
    with pytest.raises(rv.InputError, match="first, model, second"):
        first.table("secnod")
    with pytest.raises(rv.InputError, match="cannot be edited"):
        rv.open_study(out, reading="model").review("a.png", "accepted")


def test_the_icc_is_that_of_a_two_way_analysis_of_variance():
    values = np.random.default_rng(0).normal(size=(9, 2)) + np.arange(9)[:, None] + [0, 2]
    eyes, raters = 2 * values.mean(1).var(ddof=1), 9 * values.mean(0).var(ddof=1)
    error = (18 * values.var() - 8 * eyes - raters) / 8
    assert icc(values) == pytest.approx((eyes - error) / (eyes + error + 2 * (raters - error) / 9))


@pytest.mark.parametrize("way", ["join", "by hand", "conflicted copy"])
def test_copies_that_were_reviewed_apart_are_joined_and_conflicts_named(out, way):
    copy = shutil.copytree(out, out.with_name("copy"))
    ours, theirs = rv.open_study(out, grader="AB"), rv.open_study(copy, grader="CD")
    theirs.review("a.png", "excluded", note="blink")
    ours.review("a.png", "accepted")
    theirs.correct("b.png", vessels=traced(1))
    for study in (ours, theirs):
        study.review("b.png", "accepted")
    if way == "join":
        assert ours.join(copy) == ours.join(copy) == ["a.png"]
    for log in (copy / "edits").glob("*.jsonl") if way != "join" else ():
        name = log.name if way == "by hand" else f"{log.stem} (CD's conflicted copy).jsonl"
        shutil.copy(log, out / "edits" / name)
    ours.update()
    a, b, _ = rows(out).values()
    assert a["review"] == "excluded" and "Conflict: separate edits by CD and AB" in a["message"]
    assert b["corrected"] == "vessels" and "Conflict" not in b["message"]
    assert np.array_equal(rv.read_mask(out / "b_vessels.png"), traced(1))
    assert len(ours.history("a.png")) == 2
    ours.review("a.png", "accepted")
    assert "Conflict" not in ours.table()["message"][0]


@pytest.mark.parametrize(
    "loss", ["deleted", "empty", "cut short", "hidden folder", "all but edits"]
)
def test_a_lost_index_is_rebuilt(out, loss):
    scale = rv.MeasureSettings(pixel_size=80)
    rv.run_batch(out.parent / "in/b.png", out, rv.load_model("fcm", clusters=3), measure=scale)
    study = rv.open_study(out)
    study.correct("a.png", vessels=traced(), kinds=traced().astype(np.uint8))
    study.correct("a.png", vessels=traced(0, 60))
    study.review("c.png", "excluded", note="blink")
    study.update()
    study.close()
    before, index = rows(out), out / INDEX
    if loss in ("empty", "cut short"):
        os.truncate(index, 0 if loss == "empty" else index.stat().st_size // 2)
    else:
        index.unlink() if loss == "deleted" else shutil.rmtree(index.parent)
    if loss == "all but edits":
        for path in out.glob("*.*"):
            path.unlink()
    if loss == "deleted":
        rv.open_study(out).update()
    else:
        assert not rerun(out, measure=rv.MeasureSettings()).failed
    assert rows(out) == before and not list(out.glob("results_edited*"))
    assert np.array_equal(rv.read_mask(out / "a_vessels.png"), traced(0, 60))


def test_the_tables_stay_if_the_index_and_the_photographs_are_both_lost(out):
    before = rows(out)
    for lost in (out / ".retinal-vessels", out.parent / "in"):
        shutil.rmtree(lost)
    with pytest.raises(rv.InputError, match="Put the photographs back"):
        rv.open_study(out).update()
    assert rows(out) == before and len(list(out.glob("*_vessels.png"))) == 3


def test_the_index_makes_good_a_log_that_is_lost_or_torn(out):
    study = rv.open_study(out)
    study.review("a.png", "excluded")
    study.review("b.png", "accepted")
    (log,) = (out / "edits").glob("*.jsonl")
    os.truncate(log, log.stat().st_size - 9)
    study.review("c.png", "accepted")
    study.close()
    (out / INDEX).unlink()
    assert list(rv.open_study(out).table()["review"]) == ["excluded", "accepted", "accepted"]


@pytest.mark.parametrize("loss", ["deleted", "empty", "hidden folder"])
def test_an_earlier_releases_study_without_its_store_is_refused_untouched(tmp_path, loss):
    shutil.unpack_archive(SAVED / "results-1.zip", tmp_path)
    out = tmp_path / "results"
    (out / INDEX).write_bytes(b"") if loss == "empty" else (out / INDEX).unlink()
    if loss == "hidden folder":
        (out / INDEX).parent.rmdir()
    before = snapshot(out)
    with pytest.raises(rv.InputError, match="corrections and reviews are missing"):
        rv.run_batch(tmp_path / "photographs", out, overwrite=True)
    with pytest.raises(rv.InputError, match="corrections and reviews are missing"):
        rv.open_study(out)
    assert snapshot(out) == before


def test_a_file_that_is_saved_with_a_palette_keeps_its_meaning(out):
    study = rv.open_study(out)
    for name in ("a_kinds.png", "a_vessels.png", "a_fov.png"):
        values = np.asarray(Image.open(out / name))
        levels = np.roll(np.unique(values), 1)
        image = Image.fromarray((values[..., None] == levels).argmax(2).astype(np.uint8))
        image.putpalette(np.repeat(levels, 3).tolist())
        image.save(out / name)
    assert not study.eye("a.png").corrected


def test_our_own_files_never_become_corrections_nor_take_one_back(out):
    study, mask = rv.open_study(out), out / "a_vessels.png"
    of_the_network = mask.read_bytes()
    unmarked = save(out / "unmarked.png", rv.read_mask(mask)).read_bytes()
    rv.run_batch(out.parent / "in/a.png", out, "fcm")
    of_fcm = mask.read_bytes()
    mask.write_bytes(of_the_network)
    assert not study.eye("a.png").corrected and mask.read_bytes() == of_fcm
    by_hand = save(mask, traced()).read_bytes()
    assert study.history("a.png").iloc[-1][["grader", "source"]].tolist() == ["unknown", "file"]
    study.correct("a.png", vessels=traced(0, 60))
    saved_again = save(out / "again.png", rv.segment(out.parent / "in/a.png", "fcm").mask)
    for earlier in (of_the_network, unmarked, of_fcm, by_hand, saved_again.read_bytes()):
        mask.write_bytes(earlier)
        assert np.array_equal(study.eye("a.png").vessels.mask, traced(0, 60))
        assert np.array_equal(rv.read_mask(mask), traced(0, 60))


def test_a_name_stands_for_what_its_file_holds_and_settings_follow_that(out, monkeypatch):
    rv.run_batch(out.parent / "in/a.png", out, measure=rv.MeasureSettings(pixel_size=80))
    study, before = rv.open_study(out), rows(out)
    rename(out, ("a.png", "t.png"), ("b.png", "a.png"), ("t.png", "b.png"))
    with no_network(monkeypatch):
        study.correct("a.png", vessels=traced(1))
        rerun(out)
    a, b, _ = rows(out).values()
    assert (a["corrected"], a["unit"], b["corrected"]) == ("vessels", "px", "")
    assert b["length"] == before["a.png"]["length"] and b["pixel_size"] == "80"


def test_a_copy_of_a_study_goes_by_its_own_photographs(out):
    rename(out, ("a.png", "t.png"), ("b.png", "a.png"), ("t.png", "b.png"))
    save(out.parent / "in/c.png", phantom(3, SIZE).image)
    assert str(rerun(out)) == "1 segmented, 2 already done, 0 failed"
    assert [row["source"] for row in rows(out).values()] == [f"../in/{n}.png" for n in "abc"]


def test_renumbering_and_a_retake_count_each_photograph_once(out):
    rv.open_study(out).review("b.png", "excluded")
    rename(out, ("b.png", "b2.png"), ("a.png", "b.png"))
    save(out.parent / "in/a.png", phantom(3, SIZE).image)
    assert str(rerun(out)).startswith("1 segmented, 3 already done, 0 failed. Not measured")
    assert [name for name, row in rows(out).items() if row["review"] == "excluded"] == ["b2.png"]
    assert len(rows(out)) == len(list(out.glob("*_vessels.png"))) == 4


@pytest.mark.parametrize("way", ["renamed", "saved again", "copied first", "removed"])
def test_no_name_stays_behind(out, way):
    folder, named = out.parent / "in", "DOE_JANE/DOE_JANE.png"
    rename(out, ("a.png", named))
    assert rerun(out).reused == len(rows(out)) == 3
    for reading in ("first", "second"):
        study = rv.open_study(out, reading=reading)
        study.correct(named, vessels=traced())
        study.update()
    assert mentions(out, "DOE")
    own = pd.read_csv(out / "results.csv", usecols=["file", "mask", "source"])
    own["mine"] = ["Müller; kept", "b", "c"]
    own.to_csv(out / "results.csv", sep=";", index=False, encoding="cp1252")
    if way == "removed":
        rv.open_study(out).remove(named)
        assert not mentions(out, "DOE")
    elif way == "renamed":
        rename(out, (named, "P001.png"))
    elif way == "copied first":
        shutil.copy(folder / named, folder / "P001.png")
        rerun(out)
    else:
        save(folder / "P001.tif", phantom(0, SIZE).image)
    shutil.rmtree(folder / "DOE_JANE")
    rerun(out)
    assert not mentions(out, "DOE")
    corrected = [row["mask"] for row in rows(out).values() if row["corrected"]]
    assert corrected == ([] if way == "removed" else ["P001_vessels.png"])
    (copy,) = out.glob("results_edited_*")
    kept = pd.read_csv(copy, sep=";", encoding="cp1252").set_index("mine")["mask"]
    assert kept["Müller; kept"] == ("(removed)" if way == "removed" else "P001_vessels.png")


def test_a_table_of_trunks_that_somebody_added_to_is_kept(out):
    mine = (out / "trunks.csv").read_bytes() + b"b.png,my own remark\r\n"
    (out / "trunks.csv").write_bytes(mine)
    study = rv.open_study(out)
    study.update()
    assert [copy.read_bytes() for copy in out.glob("*_edited_*")] == [mine]
    study.remove("b.png")
    (copy,) = out.glob("*_edited_*")
    assert copy.read_bytes() == mine.replace(b"b.png", b"(removed)")


def test_only_the_settings_that_are_named_change_and_a_scale_measures_nothing(out):
    def run(**settings):
        result = rv.run_batch(out.parent / "in/a.png", out, measure=rv.MeasureSettings(**settings))
        kept = rv.open_study(out).eye("a.png").record.recipe.measure
        return kept.widest_vessels, kept.pixel_size, bool(result.records[0].steps), result.failed

    assert run(widest_vessels=4) == (4, None, True, [])
    assert run(pixel_size=80) == (4, 80, False, [])
    *kept, (refused,) = run(pixel_size=2400)
    assert kept == [4, 80, False] and "cannot be right" in refused.message
    assert run(widest_vessels=6) == (6, 80, True, [])


def test_a_cameras_scale_reaches_the_eye_and_the_tables_beside_the_results(out):
    study = rv.open_study(out)
    for name, radius in zip(study.files, (7, 8, 10), strict=True):
        study.correct(name, disc=(80, 50, radius))
    rerun(out, measure=rv.MeasureSettings(pixel_size="disc"))
    assert {row["pixel_size"] for row in rows(out).values()} == {"112.5"}
    eye = study.eye("c.png")
    assert eye.row()["length"] == pytest.approx(float(rows(out)["c.png"]["length"]))
    trunks = pd.read_csv(out / "trunks.csv").query("file == 'c.png'")["calibre"]
    expected = eye.measurements.trunks["calibre"]
    assert len(trunks) and np.allclose(trunks, expected, rtol=1e-3, equal_nan=True)
    again, _ = measure_masks([out / "a_vessels.png", out / "c_vessels.png"], out.parent / "tables")
    assert [row["pixel_size"] for row in again] == [112.5, 112.5]
    described = (out / "columns.csv").read_text("utf-8-sig").splitlines()[1:]
    of_trunks = list(pd.read_csv(out / "trunks.csv").columns.drop(["file", "unit", "reason"]))
    assert [line.partition(",")[0] for line in described] == [*rows(out)["c.png"], *of_trunks]


def test_identical_files_are_graded_apart(out):
    shutil.copy(out.parent / "in/a.png", out.parent / "in/twin.png")
    rerun(out)
    rv.open_study(out).review("twin.png", "excluded", note="duplicate")
    rv.open_study(out).update()
    shutil.rmtree(out / ".retinal-vessels")
    assert list(rv.open_study(out).table()["review"]) == ["unseen"] * 3 + ["excluded"]


@pytest.mark.skipif(os.name != "posix", reason="needs a umask and flock")
def test_a_shared_folder_heeds_the_umask_and_needs_no_locks(tmp_path):
    script = """
import errno, fcntl, os, sys
def refuse(*arguments):
    raise OSError(errno.ENOSYS, "Function not implemented")
os.umask(0o002)
import retinal_vessels as rv
rv.run_batch("a.png", "out")
fcntl.flock = refuse
rv.run_batch("a.png", "out", overwrite=True)
rv.open_study("out").review("a.png", "accepted")
"""
    save(tmp_path / "a.png", phantom(0, SIZE).image)
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True, timeout=120)
    assert all(path.stat().st_mode & stat.S_IWGRP for path in (tmp_path / "out").rglob("*"))
    assert rv.open_study(tmp_path / "out").table()["review"][0] == "accepted"


def test_settings_tables_models_and_shelved_work_of_the_last_release_become_edits(tmp_path):
    shutil.unpack_archive(SAVED / "work-1.zip", tmp_path)
    out, photographs = tmp_path / "results", tmp_path / "photographs"
    copy = shutil.copytree(out, tmp_path / "copy")
    study, old = rv.open_study(out), rows(out)["a.jpg"]
    history = study.history("a.jpg")
    assert set(history["grader"]) == {"unknown"} and history["time"].isna().all()
    assert {"model", "threshold", "pixel_size", "gap", "disc", "kinds"} < set(history["finding"])
    assert "hole_width" not in set(history["finding"])  # it was at that release's default
    assert study.table()["length"][0] == pytest.approx(float(old["length"]))
    assert study.join(copy) == [] and len(study.history("a.jpg")) == len(history)
    study.close()
    shutil.rmtree(out / ".retinal-vessels")
    (tmp_path / "b_before.jpg").rename(photographs / "c.jpg")
    (tmp_path / "discs.csv").write_text("file,y,x,radius\na.jpg,100,60,12\n")
    rv.run_batch(photographs, out, discs=tmp_path / "discs.csv")
    a, b, c = rows(out).values()
    assert (a["model"], a["pixel_size"], a["disc_y"]) == (old["model"], "50", "101")
    assert (b["corrected"], c["corrected"], c["note"]) == ("", "vessels", "blink")


def test_thumbnails_of_the_first_release_go(tmp_path):
    shutil.unpack_archive(SAVED / "results-unversioned.zip", tmp_path)
    thumbnails = [path.read_bytes() for path in tmp_path.rglob("*.thumbnail")]
    rv.open_study(tmp_path / "results").close()
    files = snapshot(tmp_path / "results").values()
    assert thumbnails and not any(one[-400:] in file for one in thumbnails for file in files)


@given(st.lists(st.lists(st.integers(1, 30), unique=True), max_size=4))
def test_a_table_that_is_written_again_in_part_is_as_if_written_whole(tmp_path_factory, versions):
    root = tmp_path_factory.mktemp("lines")
    path, notes, last = root / "t.csv", Store(None, root), []
    for revisions in map(sorted, versions):
        texts, made = [b"%d\n" % one * (one % 3) for one in revisions], []

        def texts_of(rows, texts=texts, made=made):
            made += rows
            return [texts[row] for row in rows]

        with rewriting(path, notes, b"head\n", revisions, "", texts_of) as parts:
            path.write_bytes(b"".join(parts))
        assert path.read_bytes() == b"head\n" + b"".join(texts)
        assert len(made) == len(set(revisions) - set(last))
        last = revisions
