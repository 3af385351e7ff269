"""Against brute force: no bound is above the optimum, and no tied or worse partition is proved."""

from dataclasses import replace

import numpy as np
import pytest
from methods import method_of
from proof.brute import partitions, scores, tiny

from kkexp.core.method import Method
from kkexp.proof import incumbent
from kkexp.proof.prove import check, prove


@pytest.fixture(autouse=True)
def weak_search(monkeypatch):
    """With no restarts the solver often starts from a partition that it must not prove."""
    monkeypatch.setattr(incumbent, "RESTARTS", 0)


def assert_sound(X, method, labels, bound, proved):
    every = partitions(len(X), method.k)
    objectives = scores(X, method, every)
    assert bound <= objectives.min()
    if proved:
        same = (every[:, :, None] == every[:, None, :]) == (labels[:, None] == labels)
        own = same.all(axis=(1, 2))
        assert (objectives[~own] > objectives[own]).all()
    return objectives.min()


@pytest.mark.slow
def test_proofs_of_tiny_problems_are_sound_and_most_succeed():
    proved = 0
    for seed in range(300):
        X, method = tiny(seed)
        proof = prove(X, method, np.zeros(len(X), int), steps=100)
        assert sorted(set(proof.labels)) == list(range(method.k)), seed
        assert_sound(X, method, proof.labels, proof.bound, proof.proved)
        assert check(X, method, proof.certificate)[1:] == (proof.bound, proof.proved)
        proved += proof.proved
    assert proved >= 150


@pytest.mark.slow
def test_no_multipliers_prove_a_worse_partition():
    """Start from a real certificate, which is tight, and change the candidate, τ and N."""
    for seed in range(300, 360):
        X, method = tiny(seed)
        real = prove(X, method, np.zeros(len(X), int), steps=100).certificate
        rng, every = np.random.default_rng(seed), partitions(len(X), method.k)
        for labels in every[np.argsort(scores(X, method, every))[:3]]:
            for tau in (0, real["tau"], 10.0 ** rng.integers(-12, 12)):
                changed = real | {"labels": labels, "tau": tau}
                if rng.random() < 0.3:
                    changed["triples"] = rng.integers(len(X), size=(9, 3))
                    changed["multipliers"] = 10.0 ** rng.integers(-12, 2, size=9)
                assert_sound(X, method, labels, *check(X, method, changed)[1:])


@pytest.mark.slow
@pytest.mark.parametrize("kernel", ["linear", "gaussian", "laplacian", "local"])
@pytest.mark.parametrize("scale", [1e-3, 1, 1e3])
def test_a_tie_is_never_proved_though_its_gap_closes(kernel, scale):
    square = scale * np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]])
    method = method_of(k=2, kernel=kernel, h=1 if kernel == "local" else scale)
    proof = prove(square, method, np.array([0, 0, 1, 1]))
    assert not proof.proved
    assert proof.gap < 1e-6


@pytest.mark.slow
def test_the_sum_of_block_bounds_is_sound():
    blocked = 0
    for seed in range(400, 480):
        X, method = tiny(seed)
        method = replace(method, k=2)
        proof = prove(X, method, np.zeros(len(X), int), steps=30, memory=2.5e-6)  # 4 rows fit
        if proof.kind == "blocks":
            assert_sound(X, method, proof.labels, proof.bound, proof.proved)
            assert not proof.proved
            blocked += 1
    assert blocked >= 25


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_proofs_of_any_given_matrix_are_sound(cut):
    """These are indefinite, and symmetric only as far as float32 would make them."""
    proved = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        K = rng.random((6, 6))
        K = K + K.T + 1e-6 * rng.random((6, 6))
        method = Method(k=2 + seed % 2, kernel="precomputed", cut=cut)
        proof = prove(K, method, np.zeros(6, int), steps=100)
        assert_sound(K, method, proof.labels, proof.bound, proof.proved)
        assert check(K, method, proof.certificate).objective == pytest.approx(proof.objective, 1e-9)
        proved += proof.proved
    assert proved >= 10
