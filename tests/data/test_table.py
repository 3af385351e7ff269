"""Tables to cluster, new rows, and what a dataset makes of text and missing values."""

import re

import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_rows, read_table

from kkexp import InputError
from kkexp.data.account import warning_sentences
from kkexp.data.read.reader import with_missing_settled
from kkexp.data.reading import Form, Reading

NAN = np.nan
PETS = """\
pet,age,mass,coat,kind,void
Ada,1.5,20,red,cat,
Bo,2.5,,red,cat,
Cy,NA,30,none,dog,
Di,4.5,70,none,dog,
Ed,0.5,10,red,,
Flo,9.5,40,NA,dog,
"""


@pytest.fixture
def pets(write):
    return str(write("pets.csv", PETS))


def measured(n=40):
    rng = np.random.default_rng(0)
    return pd.DataFrame({"a": rng.normal(size=n), "b": rng.permutation(n * 50)[:n]})


def same(frame, expected):
    np.testing.assert_equal(frame.to_numpy().tolist(), expected)


def test_each_column_gets_its_part(pets):
    table = read_table(pets, label="kind", missing="impute")
    same(table.values, [[1.5, 20], [2.5, NAN], [NAN, 30], [4.5, 70], [0.5, 10], [9.5, 40]])
    same(table.described, [["red"], ["red"], ["none"], ["none"], ["red"], [NAN]])
    assert list(table.rows) == ["pet", "kind"]
    assert (table.y.tolist(), table.classes) == ([0, 0, 1, 1, -1, 1], ("cat", "dog"))
    assert table.reading.gaps == {"age": 1, "mass": 1}
    assert table.reading.columns_left_out["void"] == "empty"


def test_dropped_rows_keep_only_their_names(pets):
    table = read_table(pets, label="kind", missing="drop")
    assert table.values.index.tolist() == table.described.index.tolist() == [2, 5, 6, 7]
    assert (len(table.y), len(table.rows)) == (4, 6)


@pytest.mark.parametrize("exclude", [["MASS", "coat"], ["2", 3]])
def test_exclude(pets, exclude):
    table = read_table(pets, exclude=exclude, missing="impute")
    assert (list(table.values), list(table.described)) == (["age"], ["kind"])
    with pytest.raises(InputError, match="Did you mean 'mass'"):
        read_table(pets, exclude=["mas"])


@pytest.mark.parametrize("name", ["odd", "odd one, 2"])
@pytest.mark.parametrize(
    "cells",
    [[2007, 2008] * 20, [*np.linspace(0, 1, 39), "oops"], [i * 37 % 401 for i in range(40)]],
)
def test_the_exclude_that_a_message_offers_works(name, cells):
    frame = pd.DataFrame({name: cells}).join(measured())
    try:
        message = warning_sentences(read_table(frame).reading.warnings)[0]
    except InputError as error:
        message = str(error)
    table = read_table(frame, exclude=re.search(r"exclude=(\w+)\.$", message)[1])
    assert (list(table.values), table.reading.warnings) == (["a", "b"], [])


def test_drop_is_offered_only_where_it_leaves_rows(write):
    path = write("t.csv", "a,b\n1.5,\n,2.5\n3.5,\n,0.5\n")
    with pytest.raises(InputError, match=r"missing=impute to fill them in\.$"):
        read_table(path)
    assert len(read_table(path, missing="impute").values) == 4


def test_one_value_among_gaps_is_a_constant():
    frame = measured().assign(c=[7] + [NAN] * 39)
    assert list(read_table(frame, missing="impute").values) == ["a", "b"]


@pytest.mark.parametrize("title", ["", "Exported,2024\n\n"])
@pytest.mark.parametrize(("head", "names"), [("vote,size\n", ["vote", "size"]), ("", ["x1", "x2"])])
def test_a_table_without_numbers_is_clustered_by_its_categories(write, title, head, names):
    rows = [["yes", "big"], ["no", "big"], ["no", "small"]] * 5
    title = title if head else title.replace(",", " ")
    table = read_table(write("t.csv", title + head + "".join(f"{a},{b}\n" for a, b in rows)))
    assert (list(table.values), table.values.to_numpy().tolist()) == (names, rows)
    assert table.described.shape == (15, 0)


@pytest.mark.parametrize("form", ["{} kg", "name {}"])
def test_features_refuses_text_that_is_no_category(form):
    n = 40 if "kg" in form else 200
    with pytest.raises(InputError, match=f"'c' is text with {n} values"):
        read_table(measured(n).assign(c=[form.format(i) for i in range(n)]), features=["a", "c"])


@pytest.mark.parametrize(
    "counter", [np.arange(1, 9), np.arange(40), np.delete(np.arange(1001, 1045), [3, 9, 20, 21])]
)
def test_the_order_of_rows_and_columns_does_not_change_the_features(counter):
    frame = measured(len(counter))
    frame.insert(0, "ticket", counter)
    moved = frame.sample(frac=1, random_state=0).iloc[:, ::-1]
    for table in map(read_table, (frame, moved)):
        assert (set(table.values), list(table.rows)) == ({"a", "b"}, ["ticket"])


def test_a_dataframe_of_any_types():
    frame = pd.DataFrame(
        {
            0: pd.array([1, None, 30, 4], "Int64"),
            ("x", "cm"): pd.array([0.5, 1.5, None, 2.5], "Float32"),
            "mixed": [1.125, "2.5", None, 4],
            "flag": pd.array([True, False, True, False], "boolean"),
            "code": pd.Categorical([1, 2, 1, 2]),
            "day": pd.date_range("2024-01-01", periods=4),
            "id": pd.array([2**60 + 1, 2**61, 7, 3], "Int64"),
            "kind": pd.array([1, None, 2, 2], "Int64"),
        }
    ).set_axis(["r", "r", None, 5])
    before = frame.copy()
    table = read_table(frame, label="kind", missing="impute")
    assert list(table.values) == ["0", "x cm", "mixed"]
    same(table.values, [[1, 0.5, 1.125], [NAN, 1.5, 2.5], [30, NAN, NAN], [4, 2.5, 4]])
    same(table.described, [["True", "1"], ["False", "2"]] * 2)
    assert table.rows["id"].to_dict() == {1: str(2**60 + 1), 2: str(2**61), 3: "7", 4: "3"}
    assert (table.y.tolist(), table.classes) == ([0, -1, 1, 1], ("1", "2"))
    assert (table.reading.form.kind, table.reading.n_rows) == ("frame", 4)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pd.DataFrame(), {}, "two rows"),
        (pd.DataFrame(index=range(5)), {}, "no column"),
        (pd.DataFrame({"a": [1.5, np.inf]}), {}, "line 2, column 'a'"),
        (measured(), {"sep": ";"}, "sep= has no effect"),
        (measured(), {"exclude": ["a", "b"]}, "'a' is in exclude="),
        ([[1, 2], [3, 4]], {}, "a list is not a table"),
        (np.zeros((3, 2, 2)), {}, r"shape \(3, 2, 2\)"),
    ],
)
def test_what_cannot_be_used_is_named(source, options, message):
    with pytest.raises(InputError, match=message):
        read_table(source, **options)


def test_a_dataset_fills_gaps_and_weighs_text_as_one_column(pets):
    data = read_dataset(pets, features=["mass", "coat"], missing="impute")
    assert data.features == ("mass", "coat=none", "coat=red")
    assert data.X[:, 0].tolist() == [20, 30, 30, 70, 10, 40]
    assert (data.X[:, 2] > 0).tolist() == [True, True, False, False, True, True]
    assert data.X[:, 1:].var(axis=0).sum() == pytest.approx(1)


def test_a_named_header_may_have_units_under_it(write):
    assert read_dataset(str(write("t.csv", "a,b\ncm,g\n1.5,2\n3.5,1\n")), header=1).X[
        0
    ].tolist() == [
        1.5,
        2,
    ]


MODEL = {"age": "number", "mass": "number", "coat": "text"}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Coat,other,MASS,age\nred,x,20,1.5\n", [[1.5, 20, "red"]]),
        ("age;mass;coat\n1,5;20;1.0\n", [[1.5, 20, "1"]]),
        ("age,mass,coat\n" + "1,2,red\n" * 3, [[1, 2, "red"]] * 3),
        ("age,mass,coat\n,2.5,\n,3.5,\n", [[NAN, 2.5, NAN], [NAN, 3.5, NAN]]),
        ("age,mass,coat\nNA,,red\n", [[NAN, NAN, "red"]]),
        ("age,mass,coat\n1,2,average\n", [[1, 2, "average"]]),
        ("age,mass,coat\n" + "1,2,a\n" * 6 + "6,12,mean\n", [[1, 2, "a"]] * 6 + [[6, 12, "mean"]]),
        ("My pets\n\nage,mass,coat\n(y),(kg),\n1.5,2,red\n", [[1.5, 2, "red"]]),
        ("1.5,20,red\n", [[1.5, 20, "red"]]),
    ],
)
def test_new_rows(write, text, expected):
    table = read_rows(write("new.csv", text), MODEL)
    assert table.reading.features == MODEL
    same(table.values, expected)


def test_the_training_table_reads_as_it_did(pets):
    first = read_table(pets, features=list(MODEL), missing="impute")
    for source in (pets, pd.read_csv(pets).iloc[:, ::-1]):
        again = read_rows(source, first.reading)
        same(again.values, first.values.to_numpy().tolist())
        assert again.rows["pet"].tolist() == first.rows["pet"].tolist()


@pytest.mark.parametrize(
    ("text", "names"), [("7,1.5,2.5\n", ["x2", "x3"]), ("2020,2019\n2.5,1.5\n", ["2019", "2020"])]
)
def test_new_rows_without_a_header_of_words(write, text, names):
    kinds = dict.fromkeys(names, "number")
    fitted = Reading(Form("text"), features=kinds, columns_left_out={"x1": "counter"})
    table = read_rows(write("new.csv", text), fitted)
    assert (table.values.to_numpy().tolist(), table.reading.warnings) == ([[1.5, 2.5]], [])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age,weight,coat\n1.5,2,red\n", "no column 'mass'"),
        ("a,b,c\n1.5,2,red\n", "no column 'age', 'mass', 'coat'"),
        ("age,mass,coat\n", "no rows"),
        ("age,mass,coat\nold,2.5,red\n", "line 2, column 'age': 'old'"),
        ("age,mass,coat\nold,heavy,red\n", "line 2, column 'age': 'old'"),
        ("age,mass,coat\ninf,2.5,red\n", "line 2, column 'age': inf"),
    ],
)
def test_a_fault_in_new_rows_is_named(write, text, message):
    with pytest.raises(InputError, match=message):
        read_rows(write("new.csv", text), MODEL)


@pytest.mark.parametrize(
    ("name", "levels", "part"),
    [
        ("c", 20, "categories"),
        ("c", 21, ""),
        ("c", 37, ""),
        ("c", 38, "rows"),
        ("name", 25, "rows"),
    ],
)
def test_text_is_a_category_or_a_name_by_its_count_of_values(name, levels, part):
    table = read_table(measured().assign(**{name: [f"v{i % levels}" for i in range(40)]}))
    assert (name in table.described, name in table.rows) == (
        part == "categories",
        part == "rows",
    )


def test_an_unnamed_column_of_different_whole_numbers_is_an_id_in_any_place():
    assert list(read_table(measured().rename(columns={"b": ""})).values) == ["a"]


@pytest.mark.parametrize("n_rows", [8, 9])
def test_a_dataset_has_exactly_numpys_median_for_a_missing_number(tmp_path, n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    X[0, 0] = X[1, 0] = X[2, 1] = NAN
    np.save(tmp_path / "t.npy", X)
    filled = np.where(np.isnan(X), np.nanmedian(X, axis=0), X)
    assert read_dataset(str(tmp_path / "t.npy"), missing="impute").X.tobytes() == filled.tobytes()


def test_a_row_without_any_feature_is_left_out_and_counted(write):
    path = write("t.csv", "who,a,b,kind\nAl,1.5,2,x\nBo,,NA,x\nCy,,7,y\nDi,,,y\nEd,4.5,1,y\n")
    table = read_table(path, missing="impute", label="kind")
    same(table.values, [[1.5, 2], [NAN, 7], [4.5, 1]])
    assert (table.reading.rows_left_out, table.reading.gaps) == ({"no_feature": [3, 5]}, {"a": 1})
    assert (len(table.rows), table.y.tolist()) == (5, [0, 1, 1])
    assert len(read_dataset(path, missing="impute").X) == 3


def test_new_rows_follow_the_same_policy_for_missing_values(write):
    path = write("t.csv", "who,a,b\nAl,1.5,2\nBo,,NA\nCy,,7\nDi,4.5,1\n")
    new = read_rows(path, {"a": "number", "b": "number"})
    for missing, lines in {"impute": [2, 4, 5], "drop": [2, 5]}.items():
        fitted, settled = read_table(path, missing=missing), with_missing_settled(new, missing)
        assert settled.values.index.tolist() == fitted.values.index.tolist() == lines
        assert settled.reading.rows_left_out == fitted.reading.rows_left_out
    with pytest.raises(InputError, match=r"lines 3, 4.*missing=drop"):
        with_missing_settled(new, "error")
    assert (len(new.values), new.reading.rows_left_out) == (4, {})


def test_a_reading_quotes_no_cell_of_a_column_that_is_left_out():
    level = pd.Categorical(["secret", "private"] * 20, ordered=True)
    frame = measured().assign(level=level, debt="(4711)")
    reading = read_table(frame, exclude="level").reading
    assert list(reading.columns_left_out) == ["level", "debt"]
    assert not re.search("secret|4711", str(reading))
