"""The viewer's session, with no window."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from phantoms import phantom, save, strokes_on
from studies import in_process, rows

import retinal_vessels as rv

pytest.importorskip("platformdirs")
from retinal_vessels.plugin.session import opening, saving
from retinal_vessels.plugin.session.listing import Listing
from retinal_vessels.plugin.session.scratch import data_folder, left_behind
from retinal_vessels.plugin.session.segmenting import segmented
from retinal_vessels.plugin.session.session import Session


@pytest.fixture
def out(tmp_path):
    for seed, name in enumerate("ab"):
        file = save(tmp_path / f"in/{name}.png", phantom(seed).image)
        rv.run_batch(file, tmp_path / "out", measure=rv.MeasureSettings(pixel_size=40))
    return tmp_path / "out"


def window_on(out, grader=None):
    session = type("Signed", (Session,), {"grader": grader})()
    session.results = opening.open_results(session, out)
    return closing(session)


def settle(session):
    while session.listed.save() and session.listed.busy:
        time.sleep(0.02)


def erase(session, eye_id, band):
    seen = session.eye(eye_id).record["vessels"].value
    mask = np.asarray(seen).copy()
    mask[band] = False
    session.edit(eye_id, "vessels", mask, seen)


def test_a_photograph_that_is_replaced_while_open_inherits_nothing(out):
    with window_on(out) as session:
        a = session.results.rows.table.ids[0]
        opening.load(session, a)
        erase(session, a, slice(150))
        session.review(a, "excluded", "blink")
        file = save(out.parent / "in/a.png", phantom(2).image)
        assert np.array_equal(opening.load(session, a).pixels, phantom(2).image)
    rv.run_batch(file, out)
    assert np.array_equal(rv.read_mask(out / "a_vessels.png"), rv.segment(file).mask)
    assert (rows(out)["a.png"]["review"], rows(out)["a.png"]["note"]) == ("unseen", "")
    rv.run_batch(save(file, phantom(0).image), out)
    assert (rows(out)["a.png"]["note"], rows(out)["a.png"]["corrected"]) == ("blink", "vessels")


@pytest.mark.parametrize("worked_on", ["b", "ab"])
def test_work_follows_two_photographs_whose_names_are_swapped(out, worked_on):
    study, folder = rv.open_study(out), out.parent / "in"
    for name in worked_on:
        study.correct(f"{name}.png", vessels=phantom("ab".index(name)).truth)
        study.review(f"{name}.png", "accepted", note=name)
    study.update()

    def summary(name):
        row = rows(out)[f"{name}.png"]
        return [row[column] for column in ("review", "note", "corrected", "length", "message")]

    before = summary("a"), summary("b")
    for old, new in ("at", "ba", "tb"):
        (folder / f"{old}.png").rename(folder / f"{new}.png")
    study.update(workers=1)
    assert (summary("b"), summary("a")) == before
    mask = rv.read_mask(out / ("b_vessels.png" if worked_on[0] == "a" else "a_vessels.png"))
    assert np.array_equal(mask, phantom("ab".index(worked_on[0])).truth)


def test_a_file_that_cannot_be_replaced_holds_up_no_other_work(out, monkeypatch):
    def locked(source, target, replace=os.replace):
        if Path(target).name == "a_vessels.png":
            raise PermissionError(13, "Access is denied")
        replace(source, target)

    with monkeypatch.context() as patch, window_on(out) as session:
        patch.setattr(os, "replace", locked)
        a, b = session.results.rows.table.ids
        erase(session, a, slice(150))
        session.review(b, "excluded")
        assert not opening.load(session, b).problem and "a_vessels.png" in session.results.error
    study = rv.open_study(out)
    assert list(study.table()["review"]) == ["unseen", "excluded"]
    assert not study.eye("a.png").vessels.mask[:150].any()


def test_undo_leaves_the_edit_of_another_window(out):
    with window_on(out, "AB") as first, window_on(out, "CD") as second:
        a = first.results.rows.table.ids[0]
        for session, band in ((first, slice(120)), (second, slice(200, None))):
            erase(session, a, band)
            settle(session)
        settle(first)
        first.undo(a)
    mask = rv.read_mask(out / "a_vessels.png")
    assert mask[:120].any() and not mask[200:].any()


def test_opening_a_study_brings_its_table_up_to_date_and_keeps_an_edited_one(out):
    before, mine = rows(out), (out / "results.csv").read_bytes() + b"my own row"
    (out / "results.csv").write_bytes(mine)
    save(out / "a_vessels.png", phantom().truth & (np.arange(300) > 150)[:, None])
    with window_on(out) as session:
        settle(session)
    assert float(rows(out)["a.png"]["length"]) < 0.7 * float(before["a.png"]["length"])
    assert [path.read_bytes() for path in out.glob("results_edited_*")] == [mine]


def test_work_on_a_loose_photograph_joins_a_study_and_keeps_its_scale(out):
    before = rows(out)
    with closing(Session()) as session:
        (a,) = opening.add_cases(session, rv.open_dataset(out.parent / "in/a.png"), None)
        opening.load(session, a)
        with pytest.raises(rv.InputError, match="no mask to correct"):
            session.edit(a, "vessels", phantom().truth, None)
        session.edit(a, "strokes", strokes_on(phantom()), None)
        session.results, _ = saving.study_for(session, str(out.parent / "in"), out, print)
    assert rows(out) == before and rv.open_study(out).eye("a.png").get("strokes").any()


def test_storing_a_loose_photographs_first_result_keeps_its_probability(tmp_path, monkeypatch):
    file = save(tmp_path / "a.png", phantom().image)
    with closing(Session()) as session:
        monkeypatch.setattr(session.loose, "analyse_soon", lambda _: None)  # which may mend it
        (a,) = opening.add_cases(session, rv.open_dataset(file), None)
        request = session.request(a)
        session.answer(request, segmented(request.eye, rv.load_model("default"), 0.5, False))
        settle(session)
        assert np.array_equal(session.eye(a).vessels.probability, rv.segment(file).probability)


def test_the_list_keeps_its_order_through_reviews_and_removals(out):
    with window_on(out) as session:
        a, b = session.results.rows.table.ids
        listing = Listing().arranged(rows=session.results.rows, column="file", descending=True)
        session.review(b, "accepted")
        session.results.save()
        listing = listing.following(session.results.rows)
        assert listing.beside(b, 1) == a and list(listing.rows.states)[1] == "accepted"
        assert [
            listing.arranged(state="accepted").id_at(0),
            listing.arranged(text="A.P").id_at(0),
        ] == [b, a]
        session.results.remove(a)
        assert listing.following(session.results.rows).beside(b, 1) is None


def test_exporting_again_carries_every_change_and_keeps_a_colleagues_exclusion(out):
    with closing(Session()) as session:
        a, b = opening.add_cases(session, rv.open_dataset(out.parent / "in"), None)
        for eye_id in (a, b):
            opening.load(session, eye_id)
            request = session.request(eye_id)
            session.answer(request, segmented(request.eye, rv.load_model("default"), 0.5, False))

        def exported(state, note):
            session.review(a, state, note)
            conflicts = saving.export(session, out)[1]
            return rows(out)["a.png"]["review"], rows(out)["a.png"]["note"], conflicts

        for verdict in (("excluded", "blink"), ("excluded", "lashes"), ("unseen", "")):
            assert exported(*verdict) == (*verdict, [])
        rv.open_study(out, grader="CD").review("a.png", "excluded", "cataract")
        assert exported("accepted", "") == ("excluded", "cataract", ["a.png"])


def test_a_window_rebuilds_a_lost_index_and_undoes_an_earlier_days_edit(out, monkeypatch):
    in_process(monkeypatch)
    with window_on(out) as session:
        erase(session, session.results.rows.table.ids[0], slice(150))
    before = rows(out)
    shutil.rmtree(out / ".retinal-vessels")
    with window_on(out):
        pass
    assert rows(out) == before
    with window_on(out) as session:
        settle(session)
        a = session.results.rows.table.ids[0]
        assert rows(out) == before and session.can_undo(a)
        session.undo(a)
    assert not rows(out)["a.png"]["corrected"] and rows(out)["a.png"]["length"]


@pytest.mark.parametrize("saved", ["work-1.zip", "results-2.zip"])
def test_an_autosave_of_each_format_is_offered_back_whole(tmp_path, saved):
    shutil.unpack_archive(Path(__file__).parents[1] / "saved" / saved, tmp_path)
    shutil.move(next(tmp_path.glob("autosave-*")), data_folder("autosave"))
    for _ in range(2):
        (path,) = left_behind()
        with closing(opening.session_from(path, recovered=True)) as session:
            eye = session.eye(*session.loose.rows.table.ids)
            assert (eye.disc, eye.record.note) == ((50, 40, 6), "blink")
            assert np.array_equal(eye.get("strokes"), 2 * np.eye(100, 120))
            assert np.array_equal(eye.photograph.pixels, phantom(0, 100).image)
            assert (session.training.method, session.training.model.method) == ("gmm", "fcm")


def test_edits_that_a_synced_folder_brings_are_measured_in_an_open_window(out):
    copy = shutil.copytree(out, out.with_name("copy"))
    rv.open_study(copy, grader="CD").correct("b.png", vessels=phantom(1).truth)
    with window_on(out) as session:
        settle(session)
        shutil.copytree(copy / "edits", out / "edits", dirs_exist_ok=True)
        settle(session)
    assert rows(out)["b.png"]["grader"] == "CD" and rows(out)["b.png"]["length"]


def test_the_session_needs_neither_napari_nor_qt():
    modules = Path(opening.__file__).parent.glob("[a-z]*.py")
    script = "".join(f"import {opening.__package__}.{path.stem}\n" for path in modules)
    script += "import sys; assert not {'napari', 'qtpy'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)
