import numpy as np
import pytest

from kkexp import KernelKMeans
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.core.sampling import weighted_sample

HEAVY_GROUPS = np.arange(60) % 3


def heavy_among_light(seed, n_light):
    """Return 60 heavy rows in three groups, then light rows that lie elsewhere, and the weights."""
    rng = np.random.default_rng(seed)
    heavy = rng.normal(0, 0.3, (60, 2)) + np.array([[20, 0], [20, 6], [26, 0]])[HEAVY_GROUPS]
    X = np.vstack([heavy, rng.normal(0, 2, (n_light, 2))])
    return X, np.r_[np.full(60, 1e4), np.ones(n_light)]


def test_landmarks_follow_the_weights():
    for seed in range(5):
        X, weights = heavy_among_light(seed, 4000)
        labels = KernelKMeans(3, n_landmarks=40).fit_predict(X, sample_weight=weights)
        assert adjusted_rand_index(HEAVY_GROUPS, labels[:60]) == 1


@pytest.mark.slow
def test_sampled_degrees_follow_the_weights():
    X, weights = heavy_among_light(0, 30_000)
    problem = Problem(X, Method(k=3, cut="normalized", n_landmarks=40), weights=weights)
    links = np.exp(-((X[:60, None] - X) ** 2).sum(axis=2) / 2)
    assert problem.spread_to_rows(problem.degrees)[:60] == pytest.approx(links @ weights, rel=0.01)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("weight", [None, 2.0])
def test_without_unequal_weights_the_landmarks_are_a_uniform_draw(copies, weight):
    X = np.repeat(np.arange(100.0), 1 + np.arange(100) % copies * 2)[:, None]
    weights = weight and np.full(len(X), weight)
    problem = Problem(X, Method(k=2, kernel="laplacian", n_landmarks=10), weights=weights)
    drawn = np.random.default_rng(0).choice(100, 10, replace=False)
    assert problem.space.landmarks.ravel().tolist() == drawn.tolist()


def test_a_weighted_sample_stands_for_the_heavy_rows_and_for_the_light():
    rows, weights = weighted_sample(np.r_[np.full(60, 1e4), np.ones(100_000)])
    assert len(set(rows)) == 3000
    assert weights[rows < 60].tolist() == [1e4] * 60
    assert weights[rows >= 60].sum() == pytest.approx(100_000, rel=0.1)
