import numpy as np
import pytest
from sklearn.preprocessing import RobustScaler, StandardScaler

from kkexp.data.dataset import Dataset
from kkexp.data.generators import iris
from kkexp.data.preprocess import preprocess


def test_features_by_name_or_position():
    data = preprocess(iris(), ["petal_width", "2"], "none", 1)
    assert (data.features, data.X[0].tolist()) == (("petal_width", "petal_length"), [0.2, 1.4])


def test_scaling():
    data = Dataset.of([[0], [1], [2], [3], [100]])
    assert preprocess(data, None, "robust", 1).X.ravel().tolist() == [-1, -0.5, 0, 0.5, 49]
    assert np.isclose(preprocess(data, None, "standard", 1).X.std(), 1)


@pytest.mark.parametrize(
    ("scale", "scaler"), [("standard", StandardScaler), ("robust", RobustScaler)]
)
def test_scaling_is_scikit_learns_also_on_a_constant_column(scale, scaler):
    X = np.column_stack([iris().X, np.full(150, 0.1)])
    assert np.allclose(preprocess(Dataset.of(X), None, scale, 1).X, scaler().fit_transform(X))


def test_iris_has_14_features_of_degree_2():
    assert preprocess(iris(), None, "none", 2).X.shape == (150, 14)
