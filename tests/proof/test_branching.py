"""Solving to a gap: the tree against brute force, forged trees, the early stop and the centre."""

import numpy as np
import pytest
from methods import method_of
from proof.brute import kernel_matrix, partitions, scores, tiny
from scipy.sparse import csr_array

from kkexp.core.memory_budget import GB
from kkexp.core.method import Method
from kkexp.data.generators import iris
from kkexp.proof import branching, checker, incumbent, triples
from kkexp.proof.checker import leaf_suffix
from kkexp.proof.prove import BYTES, check, prove
from kkexp.proof.relaxation import Relaxation

ARRAYS = ("pairs", "triples", "multipliers")


def from_nothing(X, method, **options):
    return prove(X, method, np.zeros(X.shape[0], int), **options)


@pytest.fixture
def eager(monkeypatch):
    """With no triples and no patience, even tiny problems branch, often from a poor partition."""
    monkeypatch.setattr(triples, "NEW_PER_ROW", 0)
    monkeypatch.setattr(branching, "STALL_ROUNDS", 1)
    monkeypatch.setattr(incumbent, "RESTARTS", 0)


def indefinite(seed):
    """A random symmetric matrix, whose few distinct values make ties in every other case."""
    rng = np.random.default_rng(seed)
    K = rng.random((8, 8)) if seed % 2 else rng.integers(1, 4, (8, 8)).astype(float)
    cut = ("none", "normalized")[seed // 2 % 2]
    return K + K.T, Method(k=2 + seed % 3, kernel="precomputed", cut=cut)


def polygon(n=7):
    turn = 2 * np.pi * np.arange(n) / n
    return np.column_stack([np.cos(turn), np.sin(turn)]), Method(k=3, kernel="linear")


@pytest.mark.slow
@pytest.mark.parametrize(("problem", "count"), [(tiny, 150), (indefinite, 48)])
def test_a_branched_bound_is_never_above_the_optimum_and_most_reach_it(eager, problem, count):
    branched = solved = 0
    for seed in range(count):
        X, method = problem(seed)
        proof = from_nothing(X, method, gap=1e-6, steps=1000)
        objectives = np.sort(scores(X, method, partitions(len(X), method.k)))
        assert proof.bound <= objectives[0], seed
        assert not (proof.proved and objectives[0] in objectives[1:]), seed
        assert check(X, method, proof.certificate).bound == proof.bound
        branched += proof.leaves > 1
        margin = 1e-10 * np.abs(kernel_matrix(X, method)).max()  # which no search can close
        allowed = 1e-6 * abs(proof.objective) + margin
        solved += proof.leaves > 1 and proof.objective - proof.bound <= allowed
    assert branched >= 15 and solved >= 0.8 * branched


@pytest.mark.slow
def test_any_tree_covers_each_partition_once_and_bounds_each_leaf():
    """Random splits repeat and contradict each other, so some leaves have no partition."""
    for seed in range(60):
        rng, (K, method) = np.random.default_rng(seed), indefinite(seed)
        every = partitions(8, method.k)
        objectives = scores(K, method, every)
        splits = np.array([[rng.integers(i + 1), *rng.integers(8, size=2)] for i in range(12)])
        certificate = {"labels": every[0], "tau": 0, "splits": splits}
        covered = np.zeros(len(every), int)
        for place, (groups, apart) in enumerate(checker._leaves(certificate, 8)):
            is_inside = (every == every[:, groups]).all(axis=1)
            pairs = rng.random((8, 8)) * 0.01
            for a, b in apart:
                is_inside &= every[:, a] != every[:, b]
                pairs[a, b] = -rng.random()
            covered += is_inside
            arrays = (pairs + pairs.T, np.empty((0, 3), int), np.empty(0))
            for name, array in zip(ARRAYS, arrays, strict=True):
                certificate[name + leaf_suffix(place)] = array
        assert (covered == 1).all()
        assert check(K, method, certificate).bound <= objectives.min()


def test_a_leaf_that_keeps_points_together_bounds_the_merged_problem():
    """With 0 and 10 together, and 1 and 11, the one partition left has the objective 100."""
    x, groups = np.array([0.0, 1, 10, 11]), np.array([0, 1, 0, 1])
    bound, _ = checker._bound(np.outer(x, x), np.zeros((4, 4)), np.ones(4), groups, 2, 0)
    assert bound == pytest.approx(100)


@pytest.mark.slow
def test_branching_closes_a_gap_that_the_relaxation_leaves_and_never_lowers_the_bound(eager):
    X, method = polygon()
    unbranched = from_nothing(X, method, steps=1000)
    assert unbranched.leaves == 1 and unbranched.gap > 1e-2
    proofs = [
        from_nothing(X, method, gap=1e-6, steps=steps) for steps in (*range(0, 400, 25), 9999)
    ]
    assert (np.diff([proof.bound for proof in proofs]) > -1e-10).all()
    assert proofs[8].steps == 200 and proofs[8].leaves > 1 and proofs[8].gap > 1e-6
    assert proofs[-1].gap <= 1e-6 and not proofs[-1].proved


@pytest.mark.slow
def test_a_tree_with_a_leaf_removed_or_altered_is_rejected_or_proves_less(eager):
    X, method = polygon()
    proof = from_nothing(X, method, gap=1e-6)
    real = proof.certificate
    assert proof.leaves > 2
    for place in range(proof.leaves):
        names = [name + leaf_suffix(place) for name in ARRAYS]
        with pytest.raises(ValueError, match=f"{names[0]} is missing"):
            check(X, method, {name: real[name] for name in real if name not in names})
        with pytest.raises(ValueError, match=f"{names[0]} has a negative"):
            check(X, method, real | {names[0]: real[names[0]] - 1e3})
        weaker = real | {names[0]: np.zeros((7, 7))}
        assert check(X, method, weaker).bound < proof.bound - 1e-3

    assert check(X, method, real | {"splits": real["splits"][:0]}).bound < proof.bound - 1e-3
    with pytest.raises(ValueError, match="negative"):  # another pair is then the one apart
        check(X, method, real | {"splits": real["splits"][:, [0, 1, 1]]})
    for splits in ([[1, 0, 1]], [[0, 0, 7]], [[0, -1, 1]], [[0, 0.0, 1]], [0, 0, 1], [[0, 1]]):
        with pytest.raises(ValueError, match="splits"):
            check(X, method, real | {"splits": np.array(splits)})


def test_a_tree_stops_growing_when_its_memory_is_full(eager):
    relaxation, three_leaves = BYTES * 7**2, 3.1 * 8 * 7**2
    memory = (relaxation + 3 * three_leaves) / GB
    proof = from_nothing(*polygon(), gap=1e-6, steps=500, memory=memory)
    assert (proof.leaves, proof.steps) == (3, 500)


@pytest.mark.slow
def test_a_looser_gap_stops_sooner():
    X, method = iris().X, Method(k=4, kernel="linear")
    loose, tight = (from_nothing(X, method, gap=gap) for gap in (0.1, 1e-4))
    assert 0 < tight.gap <= 1e-4 < loose.gap <= 0.1
    assert loose.steps < tight.steps and not loose.proved


def test_a_costly_iteration_counts_as_several_steps(monkeypatch):
    monkeypatch.setattr(Relaxation, "operations", lambda self: 3 * branching.STEP_OPERATIONS)
    told = []
    method = Method(k=4, kernel="linear")
    from_nothing(iris().X, method, gap=1e-4, steps=160, progress=lambda *said: told.append(said))
    assert [steps for steps, _, _ in told] == [75, 150, 160]


def test_a_gap_under_the_rounding_error_is_not_pursued():
    proof = from_nothing(np.eye(5), method_of(k=2, cut="normalized", h=0.02), gap=1e-4)
    assert (proof.objective, proof.steps) == (0, 0)


@pytest.mark.parametrize("k", [1, 3, 4])
def test_trivial_problems_take_no_steps(k):
    proof = from_nothing(np.array([[0.0], [1], [2], [2]]), Method(k=k, kernel="linear"), gap=1e-4)
    assert (proof.steps, proof.leaves) == (0, 1)
    assert proof.bound == pytest.approx(2.75 if k == 1 else 0, abs=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_blocks_stop_at_a_gap_that_they_can_reach_and_soon_after_one_that_they_cannot(cut):
    X, method = iris().X, method_of(k=3, cut=cut, h=2)
    whole_budget = from_nothing(X, method, memory=5e-4)
    near, far, beyond = (
        from_nothing(X, method, memory=5e-4, gap=share * whole_budget.gap)
        for share in (1.05, 9, 0.1)
    )
    assert near.kind == "blocks" and near.gap <= 1.05 * whole_budget.gap
    assert far.gap <= 9 * whole_budget.gap and far.steps < near.steps
    assert beyond.gap <= 1.11 * whole_budget.gap and beyond.steps < 2000


@pytest.mark.slow
@pytest.mark.parametrize("memory", [None, 1e-3])
@pytest.mark.parametrize("form", [np.array, csr_array])
def test_plain_k_means_is_bounded_as_well_far_from_the_origin(form, memory):
    X, method = iris().X, Method(k=2, kernel="linear")
    near, far = (from_nothing(form(X + shift), method, memory=memory) for shift in (0, 1e7))
    assert far.bound == pytest.approx(near.bound, rel=1e-4)
    assert far.proved == (memory is None)


def test_the_centre_leaves_sparse_columns_sparse_and_serves_only_plain_k_means():
    X = np.column_stack([np.arange(6) + 1e6, np.eye(6)])
    certificate = from_nothing(csr_array(X), Method(k=2, kernel="linear"), steps=0).certificate
    assert checker._centred(csr_array(X), certificate["centre"]).nnz == 12
    for other in (Method(k=2, kernel="cosine"), Method(k=2, kernel="linear", cut="normalized")):
        with pytest.raises(ValueError, match="centre"):
            check(X, other, certificate)
