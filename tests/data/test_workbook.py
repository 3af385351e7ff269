import re
import zipfile

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font

from kkexp import InputError
from kkexp.data.read import workbook
from kkexp.data.read.file import file
from kkexp.data.read.source import rows_of
from kkexp.reporting.account import account, doubts

X = [[1.5, 20], [2.125, -10], [0.5, 3], [4, 7], [3.5, 8], [9.5, 2]]
FORMULAS = {"C1": "c"} | {f"C{line}": f"=A{line}*2" for line in range(2, 8)}


@pytest.fixture
def save(tmp_path):
    """Write the table and more cells, and then replace a pattern in the sheet's XML."""

    def call(cells, pattern=b"^", new=b"", formatted=()):
        book, path = Workbook(), tmp_path / "t.xlsx"
        for row in [["a", "b"], *X]:
            book.active.append(row)
        for place, value in cells.items():
            book.active[place] = value
        for place in formatted:
            book.active[place].font = Font(bold=True)
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, re.sub(pattern, new, part) if "sheet1" in name else part)
        return str(path)

    return call


@pytest.mark.parametrize("value", ["x", 7.5])
@pytest.mark.parametrize("place", ["XFD1048576", "XFD3", "E3", "A900000"])
def test_a_stray_cell_is_left_out_and_costs_little(save, place, value):
    path = save({place: value})
    data = file(path)
    assert (data.X.tolist(), data.features) == (X, ("a", "b"))
    assert re.search(
        rf"Left out.* line {place.lstrip('XFDEA')}\b", "\n".join(account(data.reading.facts()))
    )
    rows = workbook.workbook_sheet(data.reading.path, None, str).rows
    assert len(rows) + sum(map(len, rows.values())) < 40


@pytest.mark.parametrize("declared", [b"A1:XFD1048576", b"A1:A1"])
def test_the_declared_range_and_formatted_empty_cells_count_for_nothing(save, declared):
    formatted = ["XFD2", "XFD3", "C1048576"]
    path = save({}, rb'dimension ref="[^"]*', b'dimension ref="' + declared, formatted)
    assert rows_of(path) == dict(enumerate([["a", "b"], *([str(a), str(b)] for a, b in X)], 1))


@pytest.mark.parametrize("stored", [b"<v/>", b"", b"<v>0</v>"])
def test_formulas_that_were_never_calculated_are_named(save, stored):
    path = save(FORMULAS, rb"<v ?/>|<v></v>", stored)
    reading = file(path).reading
    assert "Left out column 'c': its formulas were never calculated." in account(reading.facts())
    with pytest.raises(InputError, match="never calculated"):
        file(path, label="c")


def test_partly_calculated_formulas(save):
    path = save(FORMULAS, rb"(A([2-6])\*2</f>)(<v ?/>|<v></v>)", rb"\1<v>\2.5</v>")
    with pytest.raises(InputError, match="formulas on line 7 were never calculated"):
        file(path)
    data = file(path, missing="drop")
    assert data.X[:, 2].tolist() == [2.5, 3.5, 4.5, 5.5, 6.5]
    assert "formulas on line 7" in doubts(data.reading.facts())[0]


def test_a_formula_that_gave_no_text_was_calculated(save):
    reading = file(save(FORMULAS, rb'(r="C\d")><f>', rb'\1 t="str"><f>')).reading
    assert (reading.columns_left_out, reading.doubts) == ({"c": {"code": "empty"}}, [])


def test_an_error_cell_is_a_missing_value(save):
    assert file(save({"B2": "#DIV/0!"}), missing="drop").X.tolist() == X[1:]
