import numpy as np
import pytest
from methods import method_of
from sklearn.datasets import make_blobs

from kkexp.core.kernels import Gaussian
from kkexp.core.problem import Problem


@pytest.mark.parametrize("init", ["k-means++", "random_points", "random_labels"])
@pytest.mark.parametrize("cut", ["none", "normalized"])
@pytest.mark.parametrize(("spread", "h", "max_iter"), [(0.3, 9, 60), (1, 3, 60), (1, 900, 2)])
def test_skipping_far_points_changes_no_run(init, cut, spread, h, max_iter):
    X = make_blobs(700, 2, centers=9, cluster_std=spread, random_state=0)[0]
    method = method_of(k=9, h=h, init=init, cut=cut, max_iter=max_iter)
    weights = np.arange(700) % 3 + 1.0
    stored, streamed = (
        Problem(X, method, weights=weights, memory=memory).solve(range(12)) for memory in (1, 1e-9)
    )
    for one, other in zip(stored, streamed, strict=True):
        assert one.labels.tolist() == other.labels.tolist()
        assert (one.rounds, one.converged) == (other.rounds, other.converged)
        assert one.objective == pytest.approx(other.objective)
        assert one.state.own_distances() == pytest.approx(other.state.own_distances())


def test_moves_within_one_blob_compute_nothing_for_the_others(monkeypatch):
    X = make_blobs(900, centers=[[0, 0], [50, 0], [0, 50]], random_state=0)[0]
    problem, widths, block = Problem(X, method_of(k=4, h=30), memory=1e-9), [], Gaussian.block
    start = (X[:, 0] > 25) + 2 * (X[:, 1] > 25) + 3 * (X < -0.5).all(axis=1)
    monkeypatch.setattr(Gaussian, "block", lambda s, a, b: widths.append(len(b)) or block(s, a, b))
    assert problem.improve(start, 0).rounds > 2
    assert max(widths) <= 300
