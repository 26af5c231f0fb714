import pytest
from hypothesis import given
from hypothesis import strategies as st
from phantoms import phantom, save
from studies import rows, stamps

import retinal_vessels as rv
from retinal_vessels.study.sheets.discs import match_discs, read_discs

DISC = (150.0, 90.0, 15.0)


def table(tmp_path, text):
    (tmp_path / "discs.csv").write_bytes(text.encode())
    return tmp_path / "discs.csv"


@pytest.mark.parametrize(
    "text",
    [
        "file,x,y,radius\na.png,1.5,2,3\n",
        'file,x,y,radius\na.png,"1,5",2,3\nb.png,NA,NA,NA\n',
        "\ufeffDiscs\r\n\r\nFile; Y; X; Radius\r\na.png;2;1,5;3\r\n;;;\r\n",
        "file\tx\ty\tradius\tnote\na.png\t1.500\t2.0\t3\tfine\n",
        "file,x,y,radius\na.png,1.5,2,3\nTotal,1.5,2,3\n",
    ],
)
def test_tables_as_users_save_them(text, tmp_path):
    assert read_discs(table(tmp_path, text)) == {"a.png": (2, 1.5, 3)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file;x;y;radius\na;1.460;200;90", "1.460, which could mean 1460"),
        ('file,x,y,radius\na,"1,460",200,90', "1,460, which could mean 1460"),
        ("file,x,y,radius\na,146,5,200,90", "more cells than the header"),
        ("file,x,y,radius,note\na,146,5,200,90,", "more cells than the header"),
        ("file,x,y,radius\na,0,0,0", "Line 2 .* radius above 0"),
        ("file,x,y,radius\na,1,2,inf", "plain number"),
        ("file,x,y,radius\na,1,2,3\na,1,2,4", "two discs"),
    ],
)
def test_what_could_be_misread_is_refused(text, message, tmp_path):
    with pytest.raises(rv.InputError, match=message):
        read_discs(table(tmp_path, text))


@given(st.lists(st.integers(0, 30), min_size=1, unique=True), st.sampled_from(["OD.jpg", "od"]))
def test_a_row_reaches_only_the_patient_that_it_names(patients, name):
    files = [[f"p{number}/OD.jpg", f"/study/p{number}/OD.jpg"] for number in range(31)]
    discs = {f"p{number}\\{name}": (number, 1, 1) for number in patients}
    assert match_discs(discs, files)[0] == {number: (number, 1, 1) for number in patients}


def test_rows_that_fit_no_file_or_several():
    files = [["OD.tif", "/study/p2/OD.tif"]]
    with pytest.raises(rv.InputError, match="No row"):
        match_discs({"p1/OD.tif": DISC}, files)
    matched = match_discs({"p1/OD.tif": (1, 2, 3), "p2/OD.tif": DISC}, files)
    assert matched == ({0: DISC}, ["p1/OD.tif"])
    with pytest.raises(rv.InputError, match="Give its path"):
        match_discs({"OD.tif": DISC}, [["p1/OD.tif"], ["p2/OD.tif"]])


def test_a_bad_disc_costs_no_result_and_a_table_never_undoes_a_later_correction(tmp_path):
    file, out = save(tmp_path / "a.png", phantom().image), tmp_path / "out"

    def run(circle):
        discs = table(tmp_path, f"file,y,x,radius\na.png,{circle}\nother.png,1,1,1")
        return rv.run_batch(file, out, measure=rv.MeasureSettings(), discs=discs)

    assert "other.png" in str(run("150,90,15"))
    before = stamps(out)
    with pytest.raises(rv.InputError, match="radius above 0"):
        run("0,0,0")
    assert "outside the photograph" in run("1500,900,15").failed[0].message
    assert stamps(out) == before and not rows(out)["a.png"].get("density")
    rv.open_study(out).correct("a.png", disc=(140, 90, 15))
    assert not run("150,90,15").failed and rows(out)["a.png"]["disc_y"] == "140"
    assert not run("160,90,15").failed and rows(out)["a.png"]["disc_y"] == "160"


def test_a_row_that_names_another_eye_of_the_study_is_not_used(tmp_path):
    for seed in (1, 2):
        rv.run_batch(save(tmp_path / f"p{seed}/OD.png", phantom(seed).image), tmp_path / "out")
    discs = table(tmp_path, "file,y,x,radius\nOD.png,150,90,15")
    with pytest.raises(rv.InputError, match="No row"):
        rv.run_batch(tmp_path / "p2", tmp_path / "out", measure=rv.MeasureSettings(), discs=discs)


def test_a_sheet_that_contradicts_the_disc_table_is_named_in_the_row(tmp_path):
    file, out = save(tmp_path / "a.png", phantom().image), tmp_path / "out"
    discs = table(tmp_path, "file,y,x,radius,pixel_size\na.png,150,90,15,50")
    rv.run_batch(file, out, measure=rv.MeasureSettings(), discs=discs)
    for heading, size, said in (("(mm)", 0.05, False), ("", 60, True), ("", 50, False)):
        (tmp_path / "sheet.csv").write_text(f"file,pixel_size {heading}\na.png,{size}")
        rv.run_batch(file, out, sheet=tmp_path / "sheet.csv")
        row = rows(out)["a.png"]
        assert float(row["pixel_size"]) == size
        assert ("disagree on the pixel size" in row["message"]) == said
