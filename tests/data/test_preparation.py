import numpy as np
import pandas as pd
import pytest
from sklearn.preprocessing import PolynomialFeatures, RobustScaler, StandardScaler

from kkexp.data.preparation import Preparation
from kkexp.errors import InputError

A, B = np.random.default_rng(0).normal(size=(2, 300))


def prepared(scale="auto", **columns):
    values = pd.DataFrame(columns)
    preparation = Preparation.fit(values, scale)
    return preparation, preparation.transform(values)


@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler), ("robust", RobustScaler)]
)
def test_named_scales_are_scikit_learns(scale, scaler):
    values = pd.DataFrame({"z": A * 50, "a": np.exp(B), "same": 7.0})
    expected = scaler().fit_transform(values)
    np.testing.assert_allclose(
        Preparation.fit(values, scale).transform(values), expected, atol=1e-12
    )
    squares = PolynomialFeatures(2, include_bias=False).fit_transform(expected)
    np.testing.assert_allclose(
        Preparation.fit(values, scale, 2).transform(values), squares, atol=1e-9
    )


def test_none_changes_nothing_but_gaps():
    preparation, X = prepared("none", a=[1, np.nan, 2, 1e9])
    assert X.ravel().tolist() == [1, 2, 2, 1e9]
    assert (preparation.columns[0].missing, preparation.columns[0].fill) == (1, 2)


@pytest.mark.parametrize(("factor", "shared", "ratio"), [(3, True, 3), (5, False, 1)])
def test_a_shared_unit_keeps_its_geometry(factor, shared, ratio):
    preparation, X = prepared(a=A, b=A[::-1] * factor)
    assert preparation.shared_unit == shared
    assert X[:, 1].std() / X[:, 0].std() == pytest.approx(ratio)


def test_long_tails_are_compressed_even_in_one_unit():
    preparation, X = prepared(a=np.exp(A / 3), b=np.exp(B / 3))
    assert all(column.bend for column in preparation.columns)
    assert pd.Series(X[:, 0]).skew() < 0.6 * pd.Series(np.exp(A / 3)).skew()
    preparation, _ = prepared(even=A, few=np.minimum(np.round(np.exp(B)), 6) * 100)
    assert not any(column.bend for column in preparation.columns)


def test_a_wild_value_neither_flattens_its_column_nor_hides():
    preparation, X = prepared(a=np.append(A[1:], 1e9), b=B * 100)
    assert [column.wild for column in preparation.columns] == [1, 0]
    assert X[:-1, 0].std() == pytest.approx(1)
    assert 10 < X[-1, 0] < 100


def test_a_year_weighs_little():
    preparation, X = prepared(a=A, year=2007.0 + np.arange(300) % 3)
    assert preparation.columns[1].coarse
    assert sorted(set(X[:, 1])) == [-0.5, 0, 0.5]


def test_text_weighs_as_one_column_and_new_values_favour_none():
    preparation, X = prepared("standard", a=A, kind=list("abcdef") * 50)
    assert X[:, 1:].var(axis=0).sum() == pytest.approx(1)
    new = preparation.transform(pd.DataFrame({"kind": ["new", None], "a": 0.0, "more": 1}))
    assert np.ptp(new[0, 1:]) == 0
    assert not new[1, 1:].any()
    assert prepared(name=[f"n{i}" for i in range(300)])[1].shape == (300, 50)


def test_json_gives_it_back():
    preparation, _ = prepared(a=np.exp(A), kind=["é", None, "b"] * 100, empty=np.nan)
    assert Preparation.from_json(preparation.to_json()) == preparation


@pytest.mark.parametrize(
    ("new", "message"),
    [
        ({"b": [1.0]}, "'a' is missing"),
        ({"a": ["x"]}, "'a' has text"),
        ({"a": [np.inf]}, "infinite"),
    ],
)
def test_bad_columns_are_named(new, message):
    with pytest.raises(InputError, match=message):
        prepared(a=A)[0].transform(pd.DataFrame(new))
