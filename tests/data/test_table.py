"""read_table, read_rows, and what file makes of text and gaps."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from kkexp import InputError
from kkexp.data.read import text as text_format
from kkexp.data.read.account import account, doubts
from kkexp.data.read.file import file, read_rows, read_table
from kkexp.data.read.source import Expected, FormOptions, opened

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
    reading = read_table(pets, label="kind", missing="impute")
    same(reading.values, [[1.5, 20], [2.5, NAN], [NAN, 30], [4.5, 70], [0.5, 10], [9.5, 40]])
    same(reading.described, [["red"], ["red"], ["none"], ["none"], ["red"], [NAN]])
    assert list(reading.rows) == ["pet", "kind"]
    assert (reading.y.tolist(), reading.classes) == ([0, 0, 1, 1, -1, 1], ("cat", "dog"))
    assert reading.facts()["gaps"] == {"age": 1, "mass": 1}
    assert reading.columns_left_out["void"] == {"code": "empty"}


def test_dropped_rows_keep_only_their_names(pets):
    reading = read_table(pets, label="kind", missing="drop")
    assert reading.values.index.tolist() == reading.described.index.tolist() == [2, 5, 6, 7]
    assert (len(reading.y), len(reading.rows)) == (4, 6)


def test_the_sentences_come_from_stored_facts(pets):
    reading = read_table(pets, label="kind", features=["age", "coat"], missing="impute")
    facts = json.loads(json.dumps(reading.facts()))
    assert (account(facts), doubts(facts)) == (account(reading.facts()), doubts(reading.facts()))
    assert "Missing values that are filled in: 1 in 'age', 1 in 'coat'." in account(facts)
    assert facts["features"] == {"age": "number", "coat": "text"}
    assert (facts["categories"], list(reading.rows)) == ([], ["pet", "kind"])


@pytest.mark.parametrize("exclude", [["MASS", "coat"], ["2", 3]])
def test_exclude(pets, exclude):
    reading = read_table(pets, exclude=exclude, missing="impute")
    assert (list(reading.values), list(reading.described)) == (["age"], ["kind"])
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
        message = doubts(read_table(frame).facts())[0]
    except InputError as error:
        message = str(error)
    reading = read_table(frame, exclude=re.search(r"exclude=(\w+)\.$", message)[1])
    assert (list(reading.values), reading.doubts) == (["a", "b"], [])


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
    reading = read_table(write("t.csv", title + head + "".join(f"{a},{b}\n" for a, b in rows)))
    assert (list(reading.values), reading.values.to_numpy().tolist()) == (names, rows)
    assert reading.described.shape == (15, 0)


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
    for reading in map(read_table, (frame, moved)):
        assert (set(reading.values), list(reading.rows)) == ({"a", "b"}, ["ticket"])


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
    reading = read_table(frame, label="kind", missing="impute")
    assert list(reading.values) == ["0", "x cm", "mixed"]
    same(reading.values, [[1, 0.5, 1.125], [NAN, 1.5, 2.5], [30, NAN, NAN], [4, 2.5, 4]])
    same(reading.described, [["True", "1"], ["False", "2"]] * 2)
    assert reading.rows["id"].to_dict() == {1: str(2**60 + 1), 2: str(2**61), 3: "7", 4: "3"}
    assert (reading.y.tolist(), reading.classes) == ([0, -1, 1, 1], ("1", "2"))
    assert account(json.loads(json.dumps(reading.facts())))[0] == "Read 4 rows from a DataFrame."
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        (pd.DataFrame(), {}, "two rows"),
        (pd.DataFrame(index=range(5)), {}, "no column"),
        (pd.DataFrame({"a": [1.5, np.inf]}), {}, "line 2, column 'a'"),
        (measured(), {"sep": ";"}, "sep= has no effect"),
        (measured(), {"missing": "mean"}, "impute"),
        (measured(), {"exclude": ["a", "b"]}, "'a' is in exclude="),
        ([[1, 2], [3, 4]], {}, "a list is not a table"),
        (np.zeros((3, 2, 2)), {}, r"shape \(3, 2, 2\)"),
    ],
)
def test_what_cannot_be_used_is_named(source, options, message):
    with pytest.raises(InputError, match=message):
        read_table(source, **options)


def test_a_dataset_fills_gaps_and_weighs_text_as_one_column(pets):
    data = file(pets, features=["mass", "coat"], missing="impute")
    assert data.features == ("mass", "coat=none", "coat=red")
    assert data.X[:, 0].tolist() == [20, 30, 30, 70, 10, 40]
    assert (data.X[:, 2] > 0).tolist() == [True, True, False, False, True, True]
    assert data.X[:, 1:].var(axis=0).sum() == pytest.approx(1)


def test_a_named_header_may_have_units_under_it(write):
    assert file(str(write("t.csv", "a,b\ncm,g\n1.5,2\n3.5,1\n")), header=1).X[0].tolist() == [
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
    reading = read_rows(write("new.csv", text), MODEL)
    assert reading.columns == MODEL
    same(reading.values, expected)


def test_the_training_table_reads_as_it_did(pets):
    first = read_table(pets, features=list(MODEL), missing="impute")
    for source in (pets, pd.read_csv(pets).iloc[:, ::-1]):
        again = read_rows(source, first.columns)
        same(again.values, first.values.to_numpy().tolist())
        assert again.rows["pet"].tolist() == first.rows["pet"].tolist()


@pytest.mark.parametrize(
    ("text", "names"), [("7,1.5,2.5\n", ["x2", "x3"]), ("2020,2019\n2.5,1.5\n", ["2019", "2020"])]
)
def test_new_rows_without_a_header_of_words(write, text, names):
    reading = read_rows(write("new.csv", text), dict.fromkeys(names, "number"))
    assert (reading.values.to_numpy().tolist(), reading.doubts) == ([[1.5, 2.5]], [])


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


@pytest.mark.parametrize("sep", [",", "\t", " ", ", "])
@pytest.mark.parametrize(
    ("top", "odd", "end", "quick"),
    [
        ("", None, "", True),
        ("Title\n\nid,a,kind\n", None, "\n\n", True),
        ("id,a,kind\n", "", "", False),
        ("id,a,kind\n", "0300,2.5,1.50", "", False),
        ("id,a,kind\n", "300,NA,1.50", "", False),
        ("id,a,kind\n", "300,2.5,1.50,", "", False),
        ("id,a,kind\n", None, "Total,5,5\n", False),
        ("0,1,2,3\n", "0,1,2,3", "", False),
    ],
)
def test_the_quick_way_reads_what_the_usual_way_does(write, monkeypatch, sep, top, odd, end, quick):
    more = ",0.5" * ("3" in top)
    rows = [f"{i},{v!r},{i % 2}.50{more}" for i, v in enumerate(measured(500)["a"])]
    rows[300] = rows[300] if odd is None else odd
    path = write("t.csv", (top + "\n".join(rows) + "\n" + end).replace(",", sep))
    with opened(path, FormOptions(), Expected()) as (table, _):
        assert bool(table.written) == (quick or (sep == " " and odd == "300,2.5,1.50,"))
    first = read_table(path, label=2, missing="drop")
    monkeypatch.setattr(text_format, "HEAD_LINES", 1000)
    second = read_table(path, label=2, missing="drop")
    assert (first.facts(), first.classes) == (second.facts(), second.classes)
    pd.testing.assert_frame_equal(first.values, second.values, check_exact=True)
    pd.testing.assert_frame_equal(first.rows, second.rows)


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
    reading = read_table(measured().assign(**{name: [f"v{i % levels}" for i in range(40)]}))
    assert (name in reading.described, name in reading.rows) == (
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
    assert file(str(tmp_path / "t.npy"), missing="impute").X.tobytes() == filled.tobytes()


def test_a_row_without_any_feature_is_left_out_and_counted(write):
    path = write("t.csv", "who,a,b,kind\nAl,1.5,2,x\nBo,,NA,x\nCy,,7,y\nDi,,,y\nEd,4.5,1,y\n")
    reading = read_table(path, missing="impute", label="kind")
    same(reading.values, [[1.5, 2], [NAN, 7], [4.5, 1]])
    facts = reading.facts()
    assert (facts["rows_left_out"], facts["gaps"]) == ({"no_feature": [3, 5]}, {"a": 1})
    assert (len(reading.rows), reading.y.tolist()) == (5, [0, 1, 1])
    assert len(file(str(path), missing="impute").X) == 3
