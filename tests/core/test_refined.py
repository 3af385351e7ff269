import numpy as np
import oracle
import pytest
from methods import method_of
from sklearn.datasets import load_digits

from kkexp.core.problem import Problem


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(4))
def test_no_single_move_lowers_the_objective(seed, weighted):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(30, 2)), rng.uniform(0.1, 5, 30) if weighted else None
    K = oracle.kernel_matrix(X, h=0.7)
    run = Problem(X, method_of(k=4, h=0.7, solver="refined"), weights=weights).best([seed])
    assert run.converged
    assert run.objective == pytest.approx(oracle.objective(K, run.labels, weights))
    for point, cluster in np.ndindex(30, 4):
        moved = run.labels.copy()
        moved[point] = cluster
        assert oracle.objective(K, moved, weights) >= run.objective - 1e-9


def test_it_reaches_the_best_known_partition_of_the_digits():
    X = load_digits().data
    lloyd, refined = (
        Problem(X, method_of(k=10, h=24.55, solver=solver)).best(range(10)).objective
        for solver in ("lloyd", "refined")
    )
    assert refined <= 1109.92 < lloyd
