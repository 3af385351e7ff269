"""Columns as people have them: amounts, orders, dates, descriptions, and a model's categories."""

import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_rows, read_table

from kkexp import InputError
from kkexp.data.account import account, warning_sentences

NAN = np.nan
X = [0.5, 2.5, 1.5, 7.5, 4.5, 3.5]


def column_file(write, cells, sep=","):
    frame = pd.DataFrame({"c": cells, "n": [7, 3, 30, 11, 9, 50][: len(cells)]})
    return write("t.csv", frame.to_csv(index=False, sep=sep))


@pytest.mark.parametrize(
    ("cells", "sep", "expected"),
    [
        (["$182,543", "$1,250", "$7"], ",", [182543, 1250, 7]),
        (["-$5.50", "$-2", "($1,000.25)", "$ -", "", "12"], ",", [-5.5, -2, -1000.25, 0, NAN, 12]),
        (["1.234,56 €", "7,5 €", "-3 €"], ";", [1234.56, 7.5, -3]),
        (["1 234,5\u00a0€", "7\u00a0€"], "\t", [1234.5, 7]),
        (["₹1,20,000", "-₹12,34,567.50", "₹1,300"], ",", [120000, -1234567.5, 1300]),
        (["￥1,200", "¥30"], ",", [1200, 30]),
        (["R$ 5,25", "R$ 1.000,00"], ";", [5.25, 1000]),
        (["CHF 1'250.50", "CHF 3"], ";", [1250.5, 3]),
        (["CAD 12.50", "CAD 3"], ",", [12.5, 3]),
        (["Rs. 1,20,000", "Rs. 30"], ",", [120000, 30]),
        (["12.5%", "-50 %", "0", "NA"], ",", [0.125, -0.5, 0, NAN]),
    ],
)
def test_amounts_are_numbers(write, cells, sep, expected):
    table = read_table(column_file(write, cells, sep), missing="impute")
    np.testing.assert_equal(table.values["c"].tolist(), expected)
    assert "'c' as" in " ".join(account(table.reading))


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1.250 €", "2.500 €"], "decimal=point or decimal=comma"),
        (["5%", "0.07", "9%"], "line 3, column 'c': '0.07' lacks the percent sign"),
        (["$5", "ask", "$9"], "line 3, column 'c': 'ask' is not a number"),
    ],
)
def test_a_doubtful_amount_is_refused(write, cells, message):
    with pytest.raises(InputError, match=message):
        read_table(column_file(write, cells))


@pytest.mark.parametrize(
    ("cells", "other", "expected"),
    [
        (["€1.250", "€980"], "0.5", [1250, 980]),
        (["1,250 €", "980 €"], "0,5", [1250, 980]),
        (["$1,250", "$2,500"], "0,5", [1250, 2500]),
        (["€1.659", "€1.700"], "0.5", [1.659, 1.7]),
    ],
)
def test_money_may_be_spelled_otherwise_than_the_other_columns(write, cells, other, expected):
    path = write("t.tsv", f"c\tn\n{cells[0]}\t{other}\n{cells[1]}\t7\n")
    assert read_table(path).values["c"].tolist() == expected


def test_two_currencies_stay_text_and_an_experiment_reads_no_amount(write):
    table = read_table(column_file(write, ["$5", "€7", "$9"]))
    assert (list(table.values), table.reading.warnings[0].code) == (["n"], "unit")
    assert read_dataset(str(column_file(write, ["$5", "$7", "$9"]))).features == ("n",)


@pytest.mark.parametrize(
    "codes",
    [
        ["301FD", "22AB"],
        ["3G", "4G"],
        ["17b", "4c"],
        ["1st", "2nd"],
        ["5", "A"],
        ["16.03.2023", "1.4.2023"],
        ["1.2.3", "1.3.0"],
        ["10.0.0.1", "10.0.0.2"],
    ],
)
def test_a_code_gets_no_advice_to_write_numbers(write, codes):
    table = read_table(column_file(write, [codes[0], *[codes[1]] * 4, codes[0]]))
    assert (list(table.described), table.reading.warnings) == (["c"], [])


@pytest.mark.parametrize(
    "cells", [["5kg", "300g"], ["1.5FD", "2.5FD"], ["<5", "<9"], ["3 t", "4 t"]]
)
def test_a_quantity_gets_that_advice(write, cells):
    assert (
        "write plain numbers"
        in warning_sentences(read_table(column_file(write, cells)).reading.warnings)[0]
    )


def test_codes_that_all_differ_name_the_rows(write):
    assert list(read_table(column_file(write, ["301FD", "22AB", "7XY"])).rows) == ["c"]


def test_an_ordered_category_is_its_codes_in_new_rows_too(write):
    levels = ["never", "some", "often"]
    frame = pd.DataFrame({"q": pd.Categorical.from_codes([2, 0, -1, 1], levels, ordered=True)})
    table = read_table(frame, missing="impute")
    assert table.values["q"].to_dict() == {1: 2, 2: 0, 4: 1}
    path = write("new.csv", "q\nOften\nnever\nalways\n")
    new = read_rows(path, table.reading)
    np.testing.assert_equal(new.values["q"].tolist(), [2, 0, NAN])
    assert "'always'" in warning_sentences(new.reading.warnings)[0]


def test_levels_that_count_from_one_keep_their_numbers():
    frame = pd.DataFrame({"q": pd.Categorical([3, 1, 2], ordered=True)})
    assert read_table(frame).values["q"].tolist() == [3, 1, 2]


@pytest.mark.parametrize(
    "cells",
    [
        ["1970-01-02", "1970-02-13 12:00:00"],
        ["1970/1/2", "1970-02-13T13:00:00+01:00"],
        ["1970年1月2日", "1970年2月13日 12:00"],
        ["02/01/1970", "13/02/1970 12:00"],
        ["1/2/1970", "2/13/1970 12:00 PM"],
        ["2.1.1970", "13.2.1970 12:00"],
        ["02/01/70", "13/02/70 12:00"],
        ["02JAN70", "Fri, February 13th, 1970 12:00"],
        ["2 Jan 1970", "February 13, 1970 12:00"],
    ],
)
def test_a_date_in_features_is_days(write, cells):
    path = column_file(write, cells)
    assert read_table(path, features=["c"]).values["c"].tolist() == [1, 43.5]
    assert list(read_table(path).values) == ["n"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "03/04/2024"], "day or month"),
        (["13/02/2024", "02/14/2024"], "both"),
        (["2024-01-31", "2024-02-31"], "line 3.*not a date"),
        (["2024-01-31", "today"], "line 3.*not a date"),
    ],
)
def test_a_doubtful_date_is_refused(write, cells, message):
    with pytest.raises(InputError, match=message):
        read_table(column_file(write, cells), features=["c"])


@pytest.mark.parametrize("cell", ["1970-02", "1970年2月", "Feb 1970", "February-1970"])
def test_a_month_in_features_is_its_first_day(write, cell):
    path = column_file(write, [cell, "1970-01-01"])
    assert read_table(path, features=["c"]).values["c"].tolist() == [31, 0]


def test_new_dates_are_read_in_the_recorded_order(write):
    fitted = read_table(column_file(write, ["02/01/1970", "13/02/1970"]), features=["c"])
    new = read_rows(write("new.csv", "c\n01/02/1970\n"), fitted.reading)
    assert new.values["c"].tolist() == [31]


def test_new_amounts_may_lose_their_currency_but_not_change_it(write):
    def new(cell):
        return read_rows(pd.DataFrame({"c": [cell]}), fitted)

    fitted = read_table(column_file(write, ["$5", "$7"]), features="c").reading
    assert [new(cell).values["c"].item() for cell in ("$1,200", 9)] == [1200, 9]
    with pytest.raises(InputError, match=r"'€9'.*amounts in \$"):
        new("€9")
    fitted = read_table(column_file(write, ["5%", "7%"]), features="c").reading
    assert (new("50%").values["c"].item(), new("50%").reading.warnings) == (0.5, [])
    assert "same scale" in warning_sentences(new(50).reading.warnings)[0]


@pytest.mark.parametrize(
    ("n_categories", "allowed", "are_features"),
    [(3, True, True), (2, True, False), (3, False, False)],
)
def test_categories_that_outnumber_the_numbers_are_features(n_categories, allowed, are_features):
    frame = pd.DataFrame({f"q{i}": ["yes", "no"] * 3 for i in range(n_categories)}).assign(x=X)
    table = read_table(frame, categories_may_outnumber=allowed)
    assert list(table.values) == (list(frame) if are_features else ["x"])
    assert table.described.shape[1] == (0 if are_features else n_categories)


def test_describe_takes_numbers_and_text_out_of_the_features():
    fees = ["$1", "$2", None, "$4", "$5", "$6"]
    frame = pd.DataFrame({"x": X, "y": X, "fee": fees, "town": [*"abcdef"], "ok": [*"yn"] * 3})
    table = read_table(frame, describe=["FEE", "y", "town"])
    kinds = {"fee": "number", "y": "number", "town": "text", "ok": "text"}
    assert (list(table.values), table.reading.described) == (["x"], kinds)
    np.testing.assert_equal(table.described["fee"].tolist(), [1, 2, NAN, 4, 5, 6])
    with pytest.raises(InputError, match="'x' is in describe="):
        read_table(frame[["x"]], describe=["x"])


def test_a_described_date_is_days_unless_it_has_few_values(write):
    days = [f"1970-01-0{day}" for day in range(2, 8)]
    table = read_table(column_file(write, days), describe=["c"])
    assert table.described["c"].tolist() == [1, 2, 3, 4, 5, 6]
    table = read_table(column_file(write, days[:2] * 3), describe=["c"])
    assert table.described["c"].tolist() == days[:2] * 3


def test_the_original_cells_are_as_they_were_written(write):
    path = write("t.csv", "id,zip,x\n007,01000,1.50\n008,02134,\n009,99501,2.5e0\n")
    table = read_table(path, missing="drop", keep_original=True)
    expected = [["007", "01000", "1.50"], ["008", "02134", ""], ["009", "99501", "2.5e0"]]
    new = read_rows(path, {"x": "number"}, keep_original=True)
    for read in (table, new):
        assert (read.original.to_numpy().tolist(), read.rows.columns[0]) == (expected, "id")
        assert read.original.index.tolist() == [2, 3, 4]
    assert read_table(path, missing="drop").original is None


def test_a_workbooks_original_numbers_gain_no_digit(tmp_path):
    pd.DataFrame({"x": [1.125, 2]}).to_excel(tmp_path / "t.xlsx", index=False)
    original = read_table(tmp_path / "t.xlsx", keep_original=True).original
    assert original["x"].tolist() == ["1.125", "2"]


@pytest.mark.parametrize(
    ("known", "cells", "expected", "unseen"),
    [
        (["True", "False"], ["TRUE", "false", "1"], ["True", "False", "True"], []),
        (["1", "02", "2.5"], ["01", "2.0", "2.50", "1.0"], ["1", "02", "2.5", "1"], []),
        (
            ["New York"],
            ["new  york", "NewYork", "York"],
            ["New York", "New York", "York"],
            ["York"],
        ),
        (["a", "A", "ab", "Ab"], ["a", "A", "AB"], ["a", "A", "AB"], ["AB"]),
        (["NA", "EU"], ["NA", "", "?"], ["NA", NAN, NAN], []),
        (["2024-01-31"], ["2024-01-31 00:00:00"], ["2024-01-31"], []),
    ],
)
def test_new_categories_are_matched_or_named(write, known, cells, expected, unseen):
    columns = {"c": "text", "n": "number"}
    table = read_rows(column_file(write, cells), columns, categories={"c": known})
    np.testing.assert_equal(table.values["c"].tolist(), expected)
    assert [value for warning in table.reading.warnings for value in warning.values] == unseen
    assert all(f"'{value}'" in warning_sentences(table.reading.warnings)[0] for value in unseen)


@pytest.mark.parametrize("dtype", ["category", object])
def test_a_dataframes_category_called_na_is_a_value(dtype):
    cells = pd.Series(["NA", "EU", None, "NA", "EU", "NA"], dtype=dtype)
    table = read_table(pd.DataFrame({"x": X, "c": cells, "kind": cells}), label="kind")
    np.testing.assert_equal(table.described["c"].tolist(), ["NA", "EU", NAN, "NA", "EU", "NA"])
    assert table.classes == ("EU", "NA")


def test_an_array_is_a_table_without_a_header():
    array = np.column_stack([X, X[::-1]])
    assert read_table(array).values.to_numpy().tolist() == array.tolist()
    new = read_rows(array, {"a": "number", "b": "number"})
    assert (new.values["a"].tolist(), new.reading.warnings[0].code) == (X, "by_position")
    wider = np.column_stack([X, array])
    new = read_rows(wider, read_table(array).reading)
    assert "3 columns" in warning_sentences(new.reading.warnings)[0]


def test_polars_arrow_and_parquet_read_as_pandas_does(tmp_path):
    polars, pyarrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    columns = {"x": X, "n": [5, None, 1, 1, 8, 9], "c": ["NA", "b"] * 3, "q": [*"lhhllh"]}
    frame = pd.DataFrame(columns).astype({"q": pd.CategoricalDtype(["l", "h"], ordered=True)})
    frame.to_parquet(tmp_path / "t.parquet")
    expected = read_table(frame, missing="impute")
    for source in (
        polars.DataFrame(columns, schema_overrides={"q": polars.Enum(["l", "h"])}),
        pyarrow.table(frame),
        tmp_path / "t.parquet",
    ):
        table = read_table(source, missing="impute")
        pd.testing.assert_frame_equal(table.values, expected.values)
        pd.testing.assert_frame_equal(table.described, expected.described)
        assert account(table.reading)[0].startswith("Read 6 rows")


def test_without_pyarrow_parquet_names_the_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"kkexp\[parquet\]"):
        read_table(write("t.parquet", "PAR1"))


def test_a_column_that_is_no_feature_still_shows_the_decimal_mark(write):
    path = write("t.tsv", "a\tb\n1.250\t0,5\n2.500\t7,5\n")
    assert read_table(path, describe=["b"]).values["a"].tolist() == [1250, 2500]
    assert read_rows(path, {"a": "number"}).values["a"].tolist() == [1250, 2500]


def test_dates_that_a_spreadsheet_turned_into_numbers_get_a_warning(write):
    table = read_table(column_file(write, [44929, 45120, 44938]))
    assert "exclude=c" in warning_sentences(table.reading.warnings)[0]
    assert read_table(column_file(write, [44929, 65120, 44938])).reading.warnings == []


@pytest.mark.parametrize("role", ["features", "describe"])
def test_spellings_of_one_answer_are_one_category_in_any_order(write, role):
    cells = ["Yes", "no\0", "yes", "No.", "YES ", "yes"]
    expected = ["yes", "No.", "yes", "No.", "yes", "yes"]
    for step in (1, -1):
        path = column_file(write, cells[::step])
        table = read_table(path, **{role: ["c"]})
        frame = table.values if role == "features" else table.described
        assert frame["c"].tolist() == expected[::step]
    new = read_rows(path, {"c": "text"}, categories={"c": expected})
    assert new.values["c"].tolist() == expected[::-1]
    assert "'No.' and 'no'" in warning_sentences(table.reading.warnings)[0]


def test_spellings_do_not_count_towards_the_most_values_of_a_category():
    towns = [spell(f"Town {i}") for i in range(8) for spell in (str, str.lower, str.upper)]
    table = read_table(pd.DataFrame({"town": towns, "x": np.linspace(0, 1, 24)}))
    assert table.described["town"].nunique() == 8


def test_the_account_names_each_column_once(write):
    rows = [f"{i}.5,{i * i},{i % 4}.25,{'yn'[i % 2]},{'uvw'[i % 3]},{i % 5}" for i in range(12)]
    path = write("t.csv", "\n".join(["age,fee,tax,paid,site,year", *rows]))
    table = read_table(path, features=["age", "paid"], describe=["fee"])
    text = " ".join(account(table.reading)[1:])
    assert all(text.count(name) == 1 for name in ("age", "fee", "tax", "paid", "site", "year"))
    in_experiment = account(read_dataset(path).reading)
    assert "'site'" in " ".join(in_experiment)


def test_a_decimal_type_is_a_number_whatever_the_text_beside_it(tmp_path):
    polars, pyarrow = pytest.importorskip("polars"), pytest.importorskip("pyarrow")
    columns = {"d": [Decimal("1.250"), None, Decimal("12.375")], "t": ["0,5", "7,5", "2,25"]}
    frame, path = pd.DataFrame(columns), tmp_path / "t.parquet"
    frame.to_parquet(path)
    arrow = pyarrow.table(columns)
    mixed = frame.assign(d=[Decimal("1.250"), "NA", np.float32(12.375)])
    backed = arrow.to_pandas(types_mapper=pd.ArrowDtype)
    for source in (frame, path, arrow, backed, polars.DataFrame(columns), mixed):
        values = read_table(source, missing="impute").values.to_numpy()
        np.testing.assert_equal(values, [[1.25, 0.5], [NAN, 7.5], [12.375, 2.25]])


@pytest.mark.parametrize("ordered", [False, True])
@pytest.mark.parametrize("levels", [[10, 20, 50], [0.5, 1.5, 7.5]])
def test_a_categorical_of_numbers_stays_one_through_parquet(tmp_path, levels, ordered):
    pytest.importorskip("pyarrow")
    codes = pd.Categorical.from_codes([2, 0, 0, -1, 1, 2], levels, ordered=ordered)
    frame = pd.DataFrame({"x": X, "c": codes})
    frame.to_parquet(tmp_path / "t.parquet")
    expected = read_table(frame, missing="impute")
    table = read_table(tmp_path / "t.parquet", missing="impute")
    pd.testing.assert_frame_equal(table.values, expected.values)
    pd.testing.assert_frame_equal(table.described, expected.described)
