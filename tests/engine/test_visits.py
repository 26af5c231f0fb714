import shutil

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import save
from studies import mentions, no_network, rows
from visits import visit

import retinal_vessels as rv
from retinal_vessels.change import api
from retinal_vessels.change.names import NUMBERS
from retinal_vessels.study.masks import measure_masks
from retinal_vessels.study.ranking import review_order
from retinal_vessels.study.results.tables import study_table
from retinal_vessels.study.storage.rows import PackedRow, Table
from retinal_vessels.study.visits.changes import change_rows, comparisons_of
from retinal_vessels.study.visits.eyes import Shot, gather
from retinal_vessels.study.visits.tables import person_table, visit_table

PHOTOGRAPHS = {
    "007_OS_1.png": {},
    "007_OS_2.png": {"arteries": 0.9, "blur": 1.5, "turn": 4},
    "007_OS_10.png": {"winding": 1.0, "turn": 2},
    "007_OS_11.png": {"seed": 1},
}
SHEET = """file,person,eye,visit,date,pixel_size,axial_length,group,note
007_OS_1,007,L,V1,2023-01-01,20,,treated,=1+1
007_OS_2,007,L,V2,2023-03-02,20,26.218,treated,
007_OS_10,007,L,V2,2023-03-02,20,,treated,
007_OS_11,007,R,V2,2023-03-02,20,,treated,
missed,008,L,V1,,,,control,
"""


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cohort") / "made"
    for name, changes in PHOTOGRAPHS.items():
        save(folder / "in" / name, visit(**changes)[0])
    options = {"measure": rv.MeasureSettings(), "names": "{person}_{eye}_{visit}", "workers": 1}
    rv.run_batch(folder / "in", folder / "out", overrule=True, **options)
    study = rv.open_study(folder / "out")
    for name, changes in PHOTOGRAPHS.items():
        _, kinds, disc = visit(**changes)
        study.correct(name, kinds=kinds, disc=disc, fovea=(300, 300))
    study.update()
    study.close()
    return folder.rename(folder.with_name("moved"))  # so that no copy finds its photographs here


@pytest.fixture
def folder(analysed, tmp_path):
    return shutil.copytree(analysed, tmp_path / "copy")


def read(folder, name):
    return pd.read_csv(
        folder / "out" / name, dtype={"person": str, "visit": str, "first_visit": str}
    )


def test_change_follows_exclusions_and_a_mix_up_comes_first(folder, monkeypatch):
    changes = read(folder, "changes.csv")
    assert changes[["person", "eye", "first_visit"]].iloc[0].tolist() == ["007", "left", "1"]
    assert changes["visit"].tolist() == ["2", "10", "11"]
    assert changes["artery_change"].tolist() == pytest.approx(
        [-10, 0, np.nan], abs=1.5, nan_ok=True
    )
    assert "mix-up" in changes["reason"][2] and not changes["same_eye"][2]
    marked = [name for name, row in rows(folder / "out").items() if "mix-up" in row["message"]]
    study = rv.open_study(folder / "out")
    table = study_table(study._ledger)
    assert marked == ["007_OS_11.png"] == [table.texts("file")[review_order(table)[0]]]

    compared, compare = [], api.compare
    monkeypatch.setattr(api, "compare", lambda *two: compared.append(two) or compare(*two))
    study.review("007_OS_11.png", "excluded")
    assert not study.table()["message"].str.contains("mix-up").any()
    assert "excluded" in study.changes()["reason"][2] and not compared
    study.review("007_OS_1.png", "excluded")
    with no_network(monkeypatch):
        study.update()
    later = read(folder, "changes.csv").iloc[0]
    assert (later["first_visit"], later["visit"], len(compared)) == ("2", "10", 1)
    assert later["reason"].startswith("since visit 2")
    assert later["artery_change"] == pytest.approx(11, abs=2)

    kinds = visit(**PHOTOGRAPHS["007_OS_10.png"])[1]
    study.correct("007_OS_10.png", kinds=np.minimum(kinds, 1) * np.uint8(2))
    assert np.isnan(study.changes()["artery_change"][0]) and len(compared) == 2


def test_a_sheet_reaches_every_table(folder, monkeypatch):
    (sheet := folder / "out/visits.csv").write_text(SHEET)  # a name that a user may well choose
    pixels = read(folder, "results.csv").set_index("file")["median_calibre"]
    with no_network(monkeypatch):
        done = rv.run_batch(folder / "in", folder / "out", sheet=sheet)
    assert "missed" in str(done)
    assert next((folder / "out").glob("visits_edited_*")).read_text() == SHEET
    results = read(folder, "results.csv").set_index("file")
    sizes = results["median_calibre"] / pixels
    assert sizes[list(PHOTOGRAPHS)].tolist() == pytest.approx([20, 22, 20, 20])
    assert "Bennett" in results["scale_source"]["007_OS_2.png"]
    assert results["sheet_note"]["007_OS_1.png"] == "'=1+1"
    assert "listed as a right eye" in results["message"]["007_OS_11.png"]

    visits = read(folder, "visits.csv")
    assert visits[["eye", "visit", "photographs", "mix_ups"]].to_numpy().tolist() == [
        ["right", "V2", 1, 1],
        ["left", "V1", 1, 0],
        ["left", "V2", 2, 0],
    ]
    second = results.loc[["007_OS_2.png", "007_OS_10.png"], "median_calibre"]
    assert visits["median_calibre"][2] == pytest.approx(second.mean())
    study = rv.open_study(folder / "out")
    people = study.table(by="person")
    assert people[["visit", "eyes", "photographs"]].to_numpy().tolist() == [
        ["V1", 1, 1],
        ["V2", 2, 3],
    ]
    assert people["density"][1] == pytest.approx(visits["density"][::2].mean())
    (change,) = study.changes().to_dict("records")
    assert (change["days"], change["photographs"]) == (60, 2)
    assert change["artery_change"] == pytest.approx(-5, abs=1.5)
    for name in ("results.csv", "visits.csv", "changes.csv", "trunks.csv"):
        assert set(read(folder, name)["group"]) == {"treated"}
    assert set(read(folder, "changes.csv")) <= set(read(folder, "columns.csv")["name"])


def test_names_are_not_logged_and_a_lost_photograph_costs_only_its_change(folder):
    assert not [log for log in (folder / "out/edits").rglob("*.*") if b'"007"' in log.read_bytes()]
    (folder / "in/007_OS_11.png").rename(folder / "in/008_OS_1.png")
    (folder / "in/007_OS_10.png").unlink()
    study = rv.open_study(folder / "out")
    study.review("007_OS_1.png", "excluded")
    (folder / "in/009_OS_1.png").write_text("new, and damaged")
    assert rv.run_batch(folder / "in", folder / "out").remark.endswith("them: 009_OS_1.png.")
    assert rows(folder / "out")["008_OS_1.png"]["person"] == "008"
    assert "not at its place" in study.changes()["reason"][0]


def test_a_disc_tables_pixel_size_counts(folder):
    (discs := folder / "discs.csv").write_text("file,x,y,radius,pixel_size\n007_OS_2,130,300,32,25")
    mask = save(folder / "007_OS_2.png", visit()[1] > 0)
    measure_masks([mask], folder / "masks", discs=discs)
    rv.run_batch(folder / "in", folder / "out", measure=rv.MeasureSettings(), discs=discs)
    for table in (rows(folder / "out"), rows(folder / "masks", "measurements.csv")):
        assert float(table["007_OS_2.png"]["disc_diameter"]) == 1600


def test_visits_with_mixed_units_or_nothing_to_count():
    def row(visit, unit, review="unseen"):
        place = {"file": unit, "person": "p", "eye": "left", "visit": visit, "review": review}
        numbers = {"unit": unit, "crae": 10.0, "avr": 0.5, "avr_error": 0.02}
        return "id", PackedRow.of({"status": "ok", "message": "", **place, **numbers})

    visits = visit_table(Table.of([row("1", "px"), row("1", "µm"), row("2", "px", "excluded")]))
    assert visits["photographs"].tolist() == [2, 0] and visits["crae"].isna().all()
    assert visits["avr_error"][0] == pytest.approx(0.02 / 2**0.5) and "units" in visits["reason"][0]
    assert person_table(Table.of([row("2", "px", "excluded")]))["eyes"].tolist() == [0]
    with pytest.raises(rv.InputError, match="No photograph has a person"):
        visit_table(Table.of([]))


def settled(shots):
    """Compare photographs whose `findings` start with the letter of the eye that they show."""
    (eye,), known = gather(shots), {}
    while (found := comparisons_of(eye, known)).wanted:
        for pair in found.wanted:
            change = 100 * (pair.second.quality / pair.first.quality - 1)
            numbers = {name: 2 + change / 50 if "error" in name else change for name in NUMBERS}
            same = pair.first.findings[0] == pair.second.findings[0]
            counts = {"arteries": 9, "veins": 9, "match": 1, "reason": ""}
            known[pair.key] = {"same_eye": same, **numbers, **counts}
    return found, known


def shot(number, visit, eye="a", calibre=1, date=""):
    name = f"{eye}{number}"
    return Shot(name, name, "p", "right", "right", visit, date, calibre, name, "")


@given(st.permutations("aaaabbc"), st.integers(1, 9))
def test_the_odd_ones_out_are_marked_at_a_linear_cost(eyes, times):
    shots = [shot(n, str(n), eye) for n, eye in enumerate(eyes * times)]
    found, known = settled(shots)
    assert set(found.mix_ups) == {one.file for one in shots if one.file[0] != "a"}
    assert len(known) < 3 * len(shots)


def test_a_wrong_side_is_marked_even_without_a_person():
    found, _ = settled([shot(1, "")._replace(person="", laterality="left")])
    assert "shows a left one" in found.mix_ups["a1"]


def test_two_that_disagree_are_both_marked():
    found, _ = settled([shot(1, "1"), shot(2, "2", "b")])
    assert set(found.mix_ups) == {"a1", "b2"} and np.isnan(change_rows(found)[0]["vein_change"])


def test_photographs_of_one_visit_are_averaged():
    calibres = [("1", 1.21), ("1", 1), ("2", 1.1), ("2", 1.1)]
    found, _ = settled([shot(n, name, calibre=c) for n, (name, c) in enumerate(calibres)])
    (row,) = change_rows(found)
    assert row["vein_change"] == pytest.approx(0) and row["vein_change_error"] == pytest.approx(
        2**0.5
    )


@pytest.mark.parametrize(
    ("visits", "first"),
    [
        ({"V10": "", "V2": ""}, "V2"),
        ({"post": "", "pre": ""}, "pre"),
        ({"1": "2024-05-01", "2": "2023-05-01"}, "2"),
        ({"week 2": "", "month 1": ""}, None),
    ],
)
def test_the_first_visit_is_never_guessed(visits, first):
    found, _ = settled([shot(name, name, date=date) for name, date in visits.items()])
    (row,) = change_rows(found)
    assert row["first_visit"] == first if first else "not clear" in row["reason"]


def test_a_removed_name_leaves_the_comparisons_and_the_lists_in_edited_tables(folder):
    (folder / "in/007_OS_10.png").unlink()
    study, out = rv.open_study(folder / "out"), folder / "out"
    study.review("007_OS_1.png", "excluded")
    study.review("007_OS_11.png", "excluded")
    study.update()
    assert "007_OS_10.png is not at its place" in read(folder, "changes.csv")["reason"][0]
    read(folder, "changes.csv").assign(mine="a.png, 007_OS_10.png").to_csv(out / "changes.csv")
    study.remove("007_OS_10.png")
    assert not mentions(out, "007_OS_10")
    (copy,) = out.glob("changes_edited_*")
    assert pd.read_csv(copy)["mine"][0] == "a.png, (removed)"
