from datetime import date, datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import retinal_vessels as rv
from retinal_vessels.findings.details import details_of
from retinal_vessels.findings.patterns import NamePattern, details_in_path
from retinal_vessels.io.cells import as_date, date_orders
from retinal_vessels.io.spreadsheets import read_sheet
from retinal_vessels.study.sheets.describing import described_by_names, described_by_sheet

FILES = [["a.jpg"], ["b.jpg"]]
EXPECTED = {
    0: {"person": "007", "eye": "right", "date": "2024-03-25", "axial_length": 23.5, "Age": 63},
    1: {"person": "012", "eye": "left", "date": "2024-04-03", "axial_length": None, "Age": 58.5},
}


def described(path, text=None):
    if text is not None:
        (path := path / "sheet.csv").write_bytes(text.encode())
    sheet = read_sheet(path)
    return described_by_sheet(sheet, details_of(sheet), FILES, 2)


@pytest.mark.parametrize(
    "text",
    [
        "file,person,eye,date,axial_length,Age\n"
        "a.jpg,007,OD,2024-03-25,23.5,63\nb.jpg,012,OS,2024-04-03 09:30,,58.5\n",
        "\ufeffCohort\r\n\r\nFile name;Person;Eye;Date;Axial length (mm);Age;\r\n"
        "A;007;R;25.03.2024;23,5;63;\r\n;;;;;;\r\nb.JPG; 012 ;l;03.04.2024;NA;58,5;\r\nTotal;;;;;2",
        "file\tperson\teye\tdate\taxial_length\tAge\n"
        "a.jpg\t007\tRight eye\t3/25/2024\t23.50\t63\nb.jpg\t012\tO.S.\t3 Apr 24\t\t58.5",
    ],
)
def test_sheets_as_people_save_them(text, tmp_path):
    found = described(tmp_path, text)
    assert found.values == EXPECTED and not found.remarks


def test_a_workbook_is_read_as_excel_shows_it(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Photographs")
    sheet.append(["file", "person", "eye", "date", "axial_length", "Age", "visit"])
    sheet.append(["a.jpg", 7, "right", datetime(2024, 3, 25, 9), 23.5, 63, 1])
    sheet.append(["b.jpg", "012", "L", date(2024, 4, 3), None, 58.5])
    sheet["B2"].number_format = "000"
    sheet.merge_cells("G2:G3")
    sheet["XFD1048576"].number_format = "0.0"
    workbook.save(tmp_path / "sheet.xlsx")
    expected = {position: one | {"visit": "1"} for position, one in EXPECTED.items()}
    assert described(tmp_path / "sheet.xlsx").values == expected
    with pytest.raises(rv.InputError, match=r"Save it as \.xlsx"):
        described(tmp_path / "sheet.xls")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("date\na.jpg,03/04/2024", "Line 2 .* could be 2024-04-03 or 2024-03-04"),
        ("date\na.jpg,03/04/2024\nb.jpg,25/03/2024\nc,03/25/2024", "could be"),
        ("date\na.jpg,13/02/24", "could be 2024-02-13 or 2013-02-24"),
        ("date\na.jpg,2024-02-30", "where a date is needed"),
        ("eye\na.jpg,1", "Write OD or OS"),
        ("axial_length\na.jpg,2350", "about 24 mm"),
        ("pixel_size\na.jpg,0", "pixel size of 0"),
        ("Axial length [cm]\na.jpg,23", "Give it in mm"),
        ("visit\na.jpg,1\nb.jpg,1\n./a,2", r"a.jpg \(lines 2 and 4\). The rows disagree"),
        ("visit\nc.jpg,1", "No row of sheet.csv"),
    ],
)
def test_what_could_be_misread_is_refused(text, message, tmp_path):
    with pytest.raises(rv.InputError, match=message):
        described(tmp_path, f"file,{text}")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
def test_accents_and_units_are_kept(encoding, tmp_path):
    text = "file;person;Größe;Pixel size (µm)\r\na.jpg;Müller “Zoë”;45° ± ½;6,5\r\n"
    (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
    expected = {"person": "Müller “Zoë”", "Größe": "45° ± ½", "pixel_size": [6.5, "µm"]}
    assert described(tmp_path / "sheet.csv").values == {0: expected}


@pytest.mark.parametrize("encoding", ["cp1252", "cp1251", "cp932", "utf-16"])
def test_another_encoding_is_refused_with_the_remedy(encoding, tmp_path):
    (tmp_path / "sheet.csv").write_bytes(
        "file,person\na.jpg,Müller Иванов".encode(encoding, "replace")
    )
    with pytest.raises(rv.InputError, match='save it as "CSV UTF-8"'):
        described(tmp_path / "sheet.csv")


def test_whatever_does_not_fit_is_named(tmp_path):
    found = described(tmp_path, "file,person,code\na.jpg,7,01\na.jpg,7,01\nc.jpg,8,2\n,9,3")
    assert found.values == {0: {"person": "7", "code": "01"}}
    twice, without_file, without_row = found.remarks
    assert "a.jpg (lines 2 and 3)" in twice and "b.jpg" in without_row
    assert "c.jpg" in without_file and "line 5" in without_file
    assert "007 and 7" in described(tmp_path, "file,person\na,7\nb,007").remarks[0]


@given(st.lists(st.dates(date(1970, 1, 1), date(2060, 1, 1)), min_size=1, max_size=4), st.data())
def test_a_date_is_read_rightly_or_refused(days, data):
    form = data.draw(st.sampled_from(["%d/%m/%Y", "%m/%d/%y", "%y-%m-%d", "%Y%m%d", "%b %d, %Y"]))
    cells = [day.strftime(form) for day in days]
    try:
        assert [as_date(cell, date_orders(cells), "") for cell in cells] == days
    except rv.InputError as error:
        assert "could be" in str(error) and form not in ("%Y%m%d", "%b %d, %Y")


def named(pattern, *paths):
    found = described_by_names(NamePattern(pattern), [[path] for path in paths])
    told = [(one["pattern"], tuple(one["dates"]), paths[at]) for at, one in found.values.items()]
    return [details_in_path(*arguments) for arguments in told], found.remarks


def test_details_from_names():
    paths = "/data/treated/P_07_od_2.jpg", "/data/notes.png"
    details, remarks = named("{Group}/{person}_{eye}_{visit}", *paths)
    assert details == [{"Group": "treated", "person": "P_07", "eye": "right", "visit": "2"}]
    assert "notes.png" in remarks[0]
    details, _ = named("{person}-{date}-{}.tif", "007-03-04-2024-x.tif", "8-25-04-2024-x.tif")
    assert details[0] == {"person": "007", "date": "2024-04-03"}
    with pytest.raises(rv.InputError, match=r"more than one way: .*P_07_od_2"):
        named("{person}_{visit}", *paths)
    for pattern in ("person_eye", "{person", "{person}_{person}"):
        with pytest.raises(rv.InputError, match="pattern"):
            NamePattern(pattern)
