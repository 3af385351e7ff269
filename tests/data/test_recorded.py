"""A table is read again with the columns that its folder recorded, a kept DataFrame too."""

import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from kkexp import InputError
from kkexp.data.read.file import file, read_rows, read_table
from kkexp.data.read.frames import as_frame, table_csv

FORMAT2 = Path(__file__).parents[1] / "fixtures" / "format2"
ADDED_IN_VERSION_2 = ("version", "described", "categories_are_features", "conversions")
N = 24


def stored(reading):
    return json.loads(json.dumps(reading.facts(), allow_nan=False))


def as_version_1(facts):
    dropped = (*ADDED_IN_VERSION_2, "row_names")
    return {key: value for key, value in facts.items() if key not in dropped}


@pytest.mark.parametrize("folder", ["cluster", "kernel", "labelled"])
def test_the_facts_of_a_released_folder_come_out_again(folder):
    facts = json.loads((FORMAT2 / folder / "findings.json").read_text())["reading"]
    reading = read_table(FORMAT2 / "plants.csv", recorded=facts, missing="impute")
    assert as_version_1(stored(reading)) == facts
    labels = pd.read_csv(FORMAT2 / folder / "labels.csv", index_col="line")
    assert reading.rows.to_dict() == labels.drop(columns=["cluster", "unusual"]).to_dict()


def test_recorded_columns_overrule_the_present_rules(write):
    rows = [f"{i * i % 17}.5,${i % 3},2024-01-0{i % 4 + 1},{'yn'[i % 2]},{i}F" for i in range(N)]
    path = write("t.csv", "\n".join(["x,fee,day,ok,unit", *rows]))
    then = read_table(path, purpose="experiment", features=["day", "x"])
    facts = as_version_1(stored(then))
    for _ in range(2):  # the facts of a repeated run serve as well
        again = read_table(path, recorded=facts, purpose="default_rule", label="ok")
        assert list(again.columns.items()) == [("day", "text"), ("x", "number")]
        assert (list(again.described), again.label, list(again.rows)) == (["fee", "ok"], None, [])
        facts = stored(again)


def test_an_experiment_of_an_earlier_release_keeps_its_rows(write):
    path = str(write("t.txt", "6 2\n" + "".join(f"{i}.5 {i * i}\n" for i in range(6))))
    assert (len(file(path, version=1).X), len(file(path).X)) == (7, 6)


def test_a_new_column_is_left_out_and_a_lost_one_is_named(write):
    facts = stored(read_table(write("t.csv", "a,b\n1.5,2\n3.5,1\n")))
    reading = read_table(write("t.csv", "c,b,a\n7.5,2,1.5\n8.5,1,3.5\n"), recorded=facts)
    assert reading.values.to_numpy().tolist() == [[1.5, 2], [3.5, 1]]
    assert list(reading.columns_left_out) == ["c"]
    with pytest.raises(InputError, match="no column 'b'"):
        read_table(write("t.csv", "a,c\n1.5,2\n3.5,1\n"), recorded=facts)


def columns_of_every_type(rng):
    def drawn(*values):
        return [values[place] for place in rng.integers(len(values), size=N)]

    real, days = rng.normal(size=N), pd.to_datetime(drawn("2024-01-31", "2023-07-04", None))
    columns = [
        real.astype("float32"),
        real.astype("float16"),
        (real * 100).round(3),
        pd.array(drawn(0.1, 1.125, None), "Float32"),
        pd.array(drawn(1, 5, 2**60 + 1, None), "Int64"),
        pd.arrays.SparseArray(drawn(0.0, 2.5)),
        rng.permutation(N),
        pd.Categorical(drawn(1, 2, 30, None)),
        pd.Categorical(drawn("NA", "EU", " AS", None)),
        pd.Categorical(drawn("low", "high", "NA", None), ["low", "NA", "high"], ordered=True),
        pd.cut(real, 3),
        drawn(True, False),
        pd.array(drawn(True, False, None), "boolean"),
        drawn("one\nmore, 2", "a\rb", "a\r\nb", ' "padded" ', "Total", "# no", "", None),
        drawn("NA", "null", "价格", "=1+1"),
        drawn("01000", "02134"),
        drawn("$1,250", "$7", None),
        pd.Series(drawn(1.125, "2.5", 4, None, Decimal("1.250")), dtype=object),
        pd.Series(drawn([1, 2], {"a": 1}, b"x", 2j), dtype=object),
        [f" id {i}\n" for i in range(N)],
        days,
        days.tz_localize("Europe/Berlin"),
        days.to_period("M"),
        days - days.min(),
    ]
    try:
        import pyarrow
    except ImportError:
        return columns
    ordered = pyarrow.array(pd.Categorical(drawn("b", "a", None), ["b", "a"], ordered=True))
    return [
        *columns,
        pd.array(drawn(0.1, 7.0, None), "float32[pyarrow]"),
        pd.array(drawn(3, 9, None), "int64[pyarrow]"),
        pd.array(drawn(True, False, None), "bool[pyarrow]"),
        pd.array(drawn("NA", "x", None), pd.ArrowDtype(pyarrow.string())),
        pd.array(days, "timestamp[s][pyarrow]"),
        pd.arrays.ArrowExtensionArray(ordered),
    ]


def random_frame(rng):
    columns = columns_of_every_type(rng)
    chosen = rng.permutation(len(columns))[: rng.integers(1, 8)]
    frame = pd.DataFrame({place: columns[place] for place in chosen})
    width = frame.shape[1]
    names = [
        range(2019, 2019 + width),
        range(width),
        ["a"] * width,
        pd.MultiIndex.from_product([["size"], range(width)]),
        ["id", " two\nlines", "", None, 'a,"b"', "名称", 1.5][:width],
    ]
    frame = frame.set_axis(names[rng.integers(len(names))], axis=1)
    return frame.set_axis(rng.integers(5, size=N))


@pytest.mark.parametrize("seed", range(60))
def test_a_kept_dataframe_reads_back_exactly(write, seed):
    rng = np.random.default_rng(seed)
    frame = random_frame(rng)
    last = frame.shape[1] - 1
    choice = [{}, {"label": last}, {"describe": [last]}, {"features": list(range(last + 1))}]
    options = {"missing": "impute", "keep_original": True, "purpose": "default_rule"}
    try:
        first = read_table(frame, **choice[seed % 4], **options)
    except InputError as error:
        assert "no column is left" in str(error)
        return
    kept = table_csv(frame)
    for content in (kept, kept.replace(b"\n", b"\r\n")):
        again = read_table(write("table.csv", content), recorded=stored(first), **options)
        for part in ("values", "described", "rows", "original"):
            expected = getattr(first, part)
            expected = expected.set_axis(expected.index + 1)
            pd.testing.assert_frame_equal(getattr(again, part), expected, check_exact=True)
        assert again.classes == first.classes and np.array_equal(again.y, first.y)
        for key in ("form", "conversions", "row_names", "columns_left_out"):
            assert stored(again)[key] == stored(first)[key]


def test_a_kept_dataframe_with_decimal_commas(write):
    frame = pd.DataFrame({"a": [1.125, 2.5], "b": ["1,250", 2.125]})
    first = read_table(frame, decimal="comma")
    path = write("table.csv", table_csv(frame, "comma"))
    again = read_table(path, recorded=stored(first), decimal="comma")
    assert again.values.to_numpy().tolist() == [[1.125, 1.25], [2.5, 2.125]]


def test_a_kept_array_is_plain_csv():
    assert table_csv(as_frame(np.array([[1, 2], [3, 4]]))) == b"x1,x2\n1,2\n3,4\n"
    assert table_csv(pd.DataFrame({"长": [1.5]})) == "长\n1.5\n".encode("utf-8-sig")


def test_a_reading_of_version_2_keeps_its_rows_and_spellings(write):
    path = write("t.csv", "who,a,ok\nAl,1.5,Yes\nBo,,\nCy,2.5,yes\nDi,4.5,no\n")
    facts = stored(read_table(path, features=["a", "ok"], missing="impute", version=2))
    values = read_table(path, recorded=facts, missing="impute").values
    assert (len(values), values["ok"].nunique()) == (4, 3)


def test_a_matrix_of_version_2_keeps_its_rows(tmp_path):
    path = str(tmp_path / "t.npz")
    np.savez(path, X=[[1.5, 2], [np.nan, np.nan], [3.5, 1]])
    facts = stored(file(path, missing="impute").reading)
    assert len(file(path, missing="impute", recorded=facts).X) == 2
    assert len(file(path, missing="impute", recorded=facts | {"version": 2}).X) == 3


def test_a_model_that_took_rs_header_for_a_title_still_finds_its_columns(write):
    path = write("t.csv", "kind,x\nAl,p,1.5\nBo,q,2.5\nCy,p,4.5\n")
    fitted = read_table(path, version=2)
    new = read_rows(path, fitted.columns, recorded=stored(fitted))
    assert new.values.to_dict("list") == {"x3": [1.5, 2.5, 4.5]}
