"""A table is read again with the columns of its stored reading, a kept DataFrame too."""

import json
from dataclasses import asdict
from decimal import Decimal

import msgspec
import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_table

from kkexp import InputError
from kkexp.data.read import reader
from kkexp.data.read.frames import as_frame, table_csv
from kkexp.data.reading import Reading, ReadOptions

N = 24


def stored(reading):
    return msgspec.convert(json.loads(json.dumps(asdict(reading), allow_nan=False)), Reading)


def read_again(path, first, **options):
    repeating = ReadOptions(**options).repeating(stored(first.reading))
    return reader.read_table(path, repeating, keep_original=True)


@pytest.fixture
def mixed(write):
    rows = [
        f"{i * i % 17}.5,${i % 3},2024-01-0{i % 4 + 1},{'yn'[i % 2]},{i}kg,{i}" for i in range(N)
    ]
    return write("t.csv", "\n".join(["x,fee,day,ok,mass,id", *rows]))


@pytest.mark.parametrize("options", [{}, {"features": ["day", "x"], "label": "ok"}])
def test_a_repeat_gives_the_same_reading(mixed, options):
    first = read_table(mixed, **options)
    again = read_again(mixed, first)
    assert again.reading == stored(first.reading) == first.reading
    pd.testing.assert_frame_equal(again.values, first.values, check_exact=True)


def test_known_kinds_overrule_the_rules(mixed):
    literal = read_dataset(mixed, features=["day", "x"])
    again = read_again(mixed, literal, label="ok")
    assert list(again.reading.features.items()) == [("day", "text"), ("x", "number")]
    assert (list(again.described), again.y, list(again.rows)) == ([], None, [])


def test_a_repeat_leaves_out_the_same_columns_of_a_matrix(tmp_path):
    np.savez(tmp_path / "t.npz", X=[[1.5, 7, 2], [2.5, 7, 9]])
    first = read_table(tmp_path / "t.npz")
    assert list(read_again(tmp_path / "t.npz", first).values) == ["x1", "x3"]


def test_a_new_column_is_left_out_and_a_lost_one_is_named(write):
    first = read_table(write("t.csv", "a,b\n1.5,2\n3.5,1\n"))
    again = read_again(write("t.csv", "c,b,a\n7.5,2,1.5\n8.5,1,3.5\n"), first)
    assert again.values.to_numpy().tolist() == [[1.5, 2], [3.5, 1]]
    assert list(again.reading.columns_left_out) == ["c"]
    with pytest.raises(InputError, match="no column 'b'"):
        read_again(write("t.csv", "a,c\n1.5,2\n3.5,1\n"), first)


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
    options = {"missing": "impute", "keep_original": True, "categories_may_outnumber": True}
    try:
        first = read_table(frame, **choice[seed % 4], **options)
    except InputError as error:
        assert "no column is left" in str(error)
        return
    kept = table_csv(frame)
    for content in (kept, kept.replace(b"\n", b"\r\n")):
        again = read_again(write("table.csv", content), first, missing="impute")
        for part in ("values", "described", "rows", "original"):
            expected = getattr(first, part)
            expected = expected.set_axis(expected.index + 1)
            pd.testing.assert_frame_equal(getattr(again, part), expected, check_exact=True)
        assert again.classes == first.classes and np.array_equal(again.y, first.y)
        for key in ("form", "conversions", "row_names", "columns_left_out"):
            assert getattr(again.reading, key) == getattr(first.reading, key)


def test_a_kept_dataframe_with_decimal_commas(write):
    frame = pd.DataFrame({"a": [1.125, 2.5], "b": ["1,250", 2.125]})
    first = read_table(frame, decimal="comma")
    path = write("table.csv", table_csv(frame, "comma"))
    again = read_again(path, first, decimal="comma")
    assert again.values.to_numpy().tolist() == [[1.125, 1.25], [2.5, 2.125]]


def test_a_kept_array_is_plain_csv():
    assert table_csv(as_frame(np.array([[1, 2], [3, 4]]))) == b"x1,x2\n1,2\n3,4\n"
    assert table_csv(pd.DataFrame({"长": [1.5]})) == "长\n1.5\n".encode("utf-8-sig")
