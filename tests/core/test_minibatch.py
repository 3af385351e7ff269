import numpy as np
import oracle
import pytest

from kkexp.core.minibatch import minibatch


@pytest.mark.parametrize("seed", range(5))
def test_it_is_the_articles_algorithm(seed):
    X, rng = np.random.default_rng(9).normal(size=(60, 2)), np.random.default_rng(seed)
    K, chosen = X @ X.T, [rng.integers(60)]
    while len(chosen) < 3:
        D = np.min([oracle.to_point(K, c) for c in chosen], axis=0)
        chosen.append(rng.choice(60, p=D / D.sum()))
    centres, eta = X[chosen], 1.0

    def nearest(points):
        return np.linalg.norm(points[:, None] - centres, axis=2).argmin(axis=1)

    for _ in range(20):
        batch = X[rng.choice(60, 8, replace=False)]
        labels = nearest(batch)
        for c in set(labels):
            centres[c] = (1 - eta) * centres[c] + eta * batch[labels == c].mean(axis=0)
        eta *= 0.9
    assert (minibatch(X, 3, seed, steps=20, batch_size=8) == nearest(X)).all()


@pytest.mark.parametrize("shift", [0, 1e9])
def test_four_points_on_a_line(shift):
    a, b, c, d = minibatch(np.array([[0.0], [1], [10], [11]]) + shift, 2, 0, steps=9, batch_size=99)
    assert a == b != c == d
