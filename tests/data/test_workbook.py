import datetime
import re
import zipfile
from pathlib import Path

import pytest
from openpyxl import Workbook
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table
from readers import read_dataset, read_table

from kkexp import InputError
from kkexp.data.account import account, warning_sentences
from kkexp.data.read import workbook
from kkexp.data.read.source import rows_of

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
    data = read_dataset(path)
    assert (data.X.tolist(), data.features) == (X, ("a", "b"))
    assert re.search(
        rf"Left out.* line {place.lstrip('XFDEA')}\b", "\n".join(account(data.reading))
    )
    rows = workbook.workbook_sheet(Path(path), None, str).rows
    assert len(rows) + sum(map(len, rows.values())) < 40


@pytest.mark.parametrize("declared", [b"A1:XFD1048576", b"A1:A1"])
def test_the_declared_range_and_formatted_empty_cells_count_for_nothing(save, declared):
    formatted = ["XFD2", "XFD3", "C1048576"]
    path = save({}, rb'dimension ref="[^"]*', b'dimension ref="' + declared, formatted)
    assert rows_of(path) == dict(enumerate([["a", "b"], *([str(a), str(b)] for a, b in X)], 1))


@pytest.mark.parametrize("stored", [b"<v/>", b"", b"<v>0</v>"])
def test_formulas_that_were_never_calculated_are_named(save, stored):
    path = save(FORMULAS, rb"<v ?/>|<v></v>", stored)
    reading = read_dataset(path).reading
    assert reading.columns_left_out == {"c": "formulas"}
    with pytest.raises(InputError, match="never calculated"):
        read_dataset(path, label="c")


def test_partly_calculated_formulas(save):
    path = save(FORMULAS, rb"(A([2-6])\*2</f>)(<v ?/>|<v></v>)", rb"\1<v>\2.5</v>")
    with pytest.raises(InputError, match="formulas on line 7 were never calculated"):
        read_dataset(path)
    data = read_dataset(path, missing="drop")
    assert data.X[:, 2].tolist() == [2.5, 3.5, 4.5, 5.5, 6.5]
    assert "formulas on line 7" in warning_sentences(data.reading.warnings)[0]


def test_a_formula_that_gave_no_text_was_calculated(save):
    reading = read_dataset(save(FORMULAS, rb'(r="C\d")><f>', rb'\1 t="str"><f>')).reading
    assert (reading.columns_left_out, reading.warnings) == ({"c": "empty"}, [])


def test_an_error_cell_is_a_missing_value(save):
    assert read_dataset(save({"B2": "#DIV/0!"}), missing="drop").X.tolist() == X[1:]


@pytest.fixture
def book():
    book = Workbook()
    for row in [["a", "b"], *X]:
        book.active.append(row)
    return book


@pytest.fixture
def saved(book, tmp_path):
    """Save the book, and then replace bytes in any of its parts."""

    def call(old=b"", new=b""):
        path = tmp_path / "t.xlsx"
        book.save(path)
        with zipfile.ZipFile(path) as archive:
            parts = {name: archive.read(name) for name in archive.namelist()}
        with zipfile.ZipFile(path, "w") as archive:
            for name, part in parts.items():
                archive.writestr(name, part.replace(old, new))
        return path

    return call


def with_local_dates(book, saved, format_id):
    book.active["C1"] = "day"
    for line in range(2, 8):
        book.active.cell(line, 3, datetime.date(1970, 1, line * 3)).number_format = "mm-dd-yy"
    return saved(b'numFmtId="14"', b'numFmtId="%d"' % format_id)


@pytest.mark.parametrize("format_id", [27, 31, 36, 50, 58, 71])
def test_the_date_formats_of_east_asia_are_dates(book, saved, format_id):
    path = with_local_dates(book, saved, format_id)
    assert list(read_table(path).values) == ["a", "b"]
    assert read_table(path, features=["day"]).values["day"].tolist() == [5, 8, 11, 14, 17, 20]


def with_formatted_column(book, saved, number_format, first):
    book.active["C1"] = "c"
    for line in range(2, 8):
        book.active.cell(line, 3, first + 3 * line).number_format = number_format
    return saved()


@pytest.mark.parametrize(
    ("number_format", "first", "shown"),
    [
        ("00000", 994, "01000"),
        ("yyyy-mm-dd", 44994, "2023-03-15"),
        ("yyyy-mm-dd hh:mm", 44994.5, "2023-03-15 12:00:00"),
        ("[$-804]aaaa", 44994, "2023-03-15"),
        ('[$-411]ggge"年"', 44994, "2023-03-15"),
        ('0" aaa"', 44994, "45000"),
    ],
)
def test_a_code_keeps_its_zeros_and_a_day_gains_no_time(book, saved, number_format, first, shown):
    path = with_formatted_column(book, saved, number_format, first)
    assert read_table(path, keep_original=True).original["c"].iloc[0] == shown


def test_a_merged_cell_counts_in_each_of_its_rows(book, saved):
    page = book.active
    page["C1"], page["C2"], page["C5"] = "site", "north", "south"
    for area in ("C2:C4", "C5:C900000", "B2:B3"):
        page.merged_cells.add(area)
    loaded = read_table(saved())
    assert loaded.described["site"].tolist() == ["north"] * 3 + ["south"] * 3
    assert loaded.values["b"].tolist() == [20, 20, 3, 7, 8, 2]


@pytest.mark.parametrize("year", [None, 2024])
def test_merged_cells_in_a_title_or_a_header_change_nothing(book, saved, year):
    page = book.active
    page.insert_rows(2)
    page.insert_rows(1)
    page["A1"], page["B3"] = "Survey", "kg"
    if year:
        page["B1"] = year
    else:
        page.merge_cells("A1:B1")
    page.merge_cells("A2:A3")
    data = read_dataset(str(saved()))
    assert (data.features, data.X.tolist()) == (("a", "b"), X)


def test_a_header_of_two_rows_keeps_the_names_that_are_merged_over_both(book, saved):
    page = book.active
    page.insert_rows(1)
    page["A1"], page["C1"], page["C3"], page["C6"] = "size", "site", "north", "south"
    for area in ("A1:B1", "C1:C2", "C3:C5", "C6:C8"):
        page.merge_cells(area)
    assert list(read_table(saved(), keep_original=True).original) == ["a", "b", "site"]


def test_a_declared_total_row_is_left_out_whatever_it_holds(book, saved):
    book.active.append([3.5, "=SUBTOTAL(104,B2:B7)"])
    book.active.add_table(Table(displayName="T", ref="A1:B8", totalsRowCount=1))
    loaded = read_table(saved())
    assert (loaded.values.to_numpy().tolist(), loaded.reading.warnings) == (X, [])
    assert loaded.reading.rows_left_out == {"total": [8]}


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_a_hidden_sheet_is_read_only_by_name(book, saved, state):
    old = book.create_sheet("old", 0)
    for row in [["c"], [1.5], [7.5], [2.5]]:
        old.append(row)
    old.sheet_state, book.active = state, 1
    assert read_table(saved()).values.to_numpy().tolist() == X
    assert list(read_table(saved(), sheet="old").values) == ["c"]
    book.active.delete_rows(1, 7)
    with pytest.raises(InputError, match=r"hides old.*sheet="):
        read_table(saved())


def test_hidden_rows_and_columns_are_used_and_named(book, saved):
    book.active.row_dimensions[3].hidden = book.active.column_dimensions["B"].hidden = True
    loaded = read_table(saved())
    assert loaded.values.to_numpy().tolist() == X
    about_rows, about_columns = warning_sentences(loaded.reading.warnings)
    assert "hides line 3" in about_rows and "'B'" in about_columns


def test_escaped_characters_are_decoded(book, saved):
    book.active["A1"], book.active["B1"] = "leaf_x000D_\nlength", "pos_x1000_"
    assert list(read_table(saved()).values) == ["leaf length", "pos_x1000_"]
