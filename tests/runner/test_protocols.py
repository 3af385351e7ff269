"""The ways in which papers prepare their data, against scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_wine
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import MinMaxScaler

import kkexp
from kkexp.runner.datasets import Datasets

X = np.random.default_rng(0).exponential(size=(40, 3)) * [1, 10, 100] - 5


def prepared(function, **settings):
    return Datasets().get(function, {"dataset": function, **settings})


@pytest.mark.parametrize(
    ("name", "load"), [("wine", load_wine), ("breast_cancer", load_breast_cancer)]
)
def test_a_dataset_is_scikit_learns_and_minmax_is_its_scaler(kk, name, load):
    points, classes = load(return_X_y=True)
    data = prepared(name, scale="minmax")
    assert np.allclose(data.X, MinMaxScaler().fit_transform(points), rtol=0, atol=1e-15)
    assert len(set(zip(data.y, classes, strict=True))) == len(data.classes) == classes.max() + 1
    assert kk(f"dataset={name} scale=minmax h=1 seeds=1").code == 0


def test_minmax_makes_a_constant_column_zero():
    assert not prepared("digits", scale="minmax").X[:, 0].any()


@pytest.mark.parametrize("path", ["t.csv", "t.npy"])
@pytest.mark.parametrize(("missing", "strategy"), [("mean", "mean"), ("impute", "median")])
def test_a_missing_value_is_filled_as_scikit_learn_does(kk, path, missing, strategy):
    holed = X.copy()
    holed[[3, 7, 8], [0, 0, 2]] = np.nan
    pd.DataFrame(holed).to_csv("t.csv", header=False, index=False, na_rep="?")
    np.save("t.npy", holed)
    data = prepared("file", missing=missing, **{"dataset.path": path})
    assert np.allclose(data.X, SimpleImputer(strategy=strategy).fit_transform(holed), rtol=1e-14)


def test_a_model_keeps_the_ranges_of_its_own_table_and_refuses_to_fill_with_means(kk):
    table = pd.DataFrame(X, columns=list("abc"))
    table.to_csv("t.csv", index=False)
    assert kk("cluster t.csv k=2 scale=minmax kernel=linear out=o").code == 0
    points = kkexp.load("o").labeller.points(2 * table[:5])
    assert np.allclose(points, MinMaxScaler().fit(X).transform(2 * X[:5]))
    for command in ("cluster t.csv", "predict o t.csv"):
        said = kk(command, "missing=mean")
        assert said.code == 2 and "missing=impute" in said.err


def test_a_file_in_place_of_a_datasets_name_gets_the_command_that_reads_it(kk):
    np.savetxt("t.txt", X, header="40 3", comments="")
    said = kk("dataset=t.txt kernel=linear k=1")
    assert said.code == 2
    assert kk("kernel=linear k=1 seeds=1 out=o", *said.err.split()[-2:]).code == 0
    assert pd.read_csv("o/runs.csv")["objective"][0] == pytest.approx(40 * X.var(axis=0).sum())
