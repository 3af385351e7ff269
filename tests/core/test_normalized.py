import numpy as np
import oracle
import pytest
from methods import method_of
from scipy.linalg import block_diag
from scipy.spatial.distance import cdist

from kkexp import InputError, KernelKMeans
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.method import Method
from kkexp.core.problem import Problem
from kkexp.data import generators

X = np.random.default_rng(0).normal(size=(40, 3))
CLOSE = generators.circles(400, 5, 0, 1.5)


def links(kernel, h):
    distances = cdist(X, X)
    scales = np.sort(distances)[:, 7] if kernel == "local" else np.ones(len(X))
    return np.exp(-(distances**2) / (2 * h * h * np.outer(scales, scales)))


def normalised_cut(A, labels):
    return sum(A[labels == c][:, labels != c].sum() / A[labels == c].sum() for c in set(labels))


@pytest.mark.parametrize("kernel", ["gaussian", "local"])
@pytest.mark.parametrize("solver", ["lloyd", "refined"])
@pytest.mark.parametrize("memory", [None, 1e-9])
def test_the_objective_is_the_normalised_cut(kernel, solver, memory):
    method = method_of(k=3, kernel=kernel, cut="normalized", h=0.8, solver=solver)
    problem = Problem(X, method, memory=memory)
    for run in problem.solve(range(3)):
        assert run.objective == pytest.approx(normalised_cut(links(kernel, 0.8), run.labels))
    other = np.arange(40) % 4
    assert problem.objective(other) == pytest.approx(normalised_cut(links(kernel, 0.8), other))


@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_the_local_kernel_is_its_formula_in_any_unit(cut):
    given = KernelKMeans(3, kernel="precomputed", cut=cut).fit(links("local", 0.8))
    for points in (X, X * 1e-7, X * 50 + 1e6):
        own = KernelKMeans(3, kernel="local", h=0.8, cut=cut).fit(points)
        assert own.inertia_ == pytest.approx(given.inertia_)
        assert own.predict(points).tolist() == own.labels_.tolist()
    assert given.predict(links("local", 0.8)).tolist() == given.labels_.tolist()


@pytest.mark.parametrize("solver", ["lloyd", "refined"])
def test_a_graph_without_loops_is_cut_at_its_bridge(solver):
    graph = np.kron(np.eye(2), 1 - np.eye(4))
    graph[3, 4] = graph[4, 3] = 1
    model = KernelKMeans(2, kernel="precomputed", cut="normalized", solver=solver).fit(graph)
    assert adjusted_rand_index(np.arange(8) // 4, model.labels_) == 1
    assert model.inertia_ == pytest.approx(2 / 13)


def clique(n):
    return 1 - np.eye(n)


def path(n):
    return np.eye(n, k=1) + np.eye(n, k=-1)


@pytest.mark.parametrize("solver", ["lloyd", "refined"])
@pytest.mark.parametrize("init", ["k-means++", "random_labels", "random_points"])
@pytest.mark.parametrize("k", [2, 3, 6])
@pytest.mark.parametrize("component", [clique, path, lambda n: np.ones((n, n))])
def test_a_graph_with_k_components_or_more_is_cut_between_them(component, k, init, solver):
    order = np.random.default_rng(0).permutation(60)
    graph = block_diag(*[component(10)] * 6)[np.ix_(order, order)]
    method = Method(k=k, kernel="precomputed", cut="normalized", init=init, solver=solver)
    for run in Problem(graph, method).solve(range(3)):
        assert len(set(run.labels)) == k
        assert run.objective == normalised_cut(graph, run.labels) == 0


def test_the_largest_components_are_kept_apart():
    graph = block_diag(clique(2), clique(20), clique(3), clique(30))
    labels = KernelKMeans(2, kernel="precomputed", cut="normalized").fit_predict(graph)
    assert labels[2] != labels[-1]


def test_groups_that_a_narrow_kernel_all_but_disconnects_stay_whole():
    points = (100 * np.arange(6)[:, None] + np.arange(5) / 10).reshape(-1, 1)
    for run in Problem(points, Method(k=3, cut="normalized")).solve(range(5)):
        assert run.objective == 0 and len(set(run.labels)) == 3


@pytest.mark.slow
def test_a_sparse_graph_larger_than_the_sample():
    graph = block_diag(path(2000), path(2000), path(2))
    method = Method(k=3, kernel="precomputed", cut="normalized")
    assert Problem(graph, method).best(range(1)).objective == 0
    graph[1999, 2000] = graph[2000, 1999] = 1  # now the sample has points with no link
    assert len(set(Problem(graph, method).best(range(1)).labels)) == 3


def bipartite_graph(seed):
    across = (np.random.default_rng(seed).random((30, 30)) < 0.2) + path(30) + np.eye(30)
    return np.block([[0 * across, across], [across.T, 0 * across]])


@pytest.mark.parametrize("cut", ["none", "normalized"])
@pytest.mark.parametrize("max_iter", [1, 2, 60])
def test_no_run_on_an_indefinite_matrix_ends_above_its_start(cut, max_iter):
    method = Method(k=4, kernel="precomputed", cut=cut, max_iter=max_iter)
    for seed in range(10):
        problem = Problem(bipartite_graph(seed), method)
        start = problem.best([seed]).labels  # a good partition, from which there is room to rise
        assert problem.improve(start, seed).objective <= problem.objective(start) + 1e-9
        start = np.random.default_rng(seed).permutation(60) % 4
        assert problem.improve(start, seed).objective <= problem.objective(start) + 1e-9


@pytest.mark.filterwarnings("ignore:.*not converged")
def test_the_estimator_s_labels_cut_a_bipartite_graph_better_than_chance():
    for seed in range(10):
        graph = bipartite_graph(seed)
        model = KernelKMeans(4, kernel="precomputed", cut="normalized").fit(graph)
        cut = normalised_cut(graph, model.labels_)
        assert cut < normalised_cut(graph, np.arange(60) % 4)
        assert model.inertia_ == pytest.approx(cut, rel=0.05)


def test_a_weight_counts_as_copies():
    counts, labels = np.arange(40) % 4 + 1, np.arange(40) % 3
    method, copies = Method(k=3, cut="normalized"), np.repeat(np.arange(40), counts)
    expected = normalised_cut(links("gaussian", 1)[np.ix_(copies, copies)], labels[copies])
    assert Problem(X, method, weights=counts * 1.0).objective(labels) == pytest.approx(expected)
    assert Problem(X[copies], method).objective(labels[copies]) == pytest.approx(expected)


@pytest.mark.parametrize("h", [0.025, 0.1])
def test_one_run_separates_the_close_rings_even_where_the_graph_falls_apart(h):
    model = KernelKMeans(2, h=h, cut="normalized", n_init=1).fit(CLOSE.X)
    assert adjusted_rand_index(CLOSE.y, model.labels_) == 1
    assert model.predict([[0, 1.02], [-1.45, 0]]).tolist() == model.labels_[[0, -1]].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"n_landmarks": 200}])
def test_more_points_than_the_sample(options):
    rings = generators.circles(3500, 5, 0.05, 3)
    model = KernelKMeans(2, h=0.4, cut="normalized", n_init=1, **options).fit(rings.X)
    assert adjusted_rand_index(rings.y, model.labels_) == 1


@pytest.mark.parametrize("kernel", ["linear", "polynomial", lambda a, b: a @ b.T])
def test_a_kernel_that_can_be_negative_is_refused(kernel):
    with pytest.raises(InputError, match="gaussian"):
        KernelKMeans(2, kernel=kernel, cut="normalized").fit(X)


def test_the_local_kernel_keeps_its_digits_where_points_nearly_coincide():
    points = np.r_[-5:0, np.arange(9) * 1e-9, 1:4][:, None]
    distances, labels = cdist(points, points), np.arange(17) % 2
    scales = np.sort(distances)[:, 7]
    wanted = oracle.objective(np.exp(-(distances**2) / (2 * np.outer(scales, scales))), labels)
    assert Problem(points, Method(k=2, kernel="local")).objective(labels) == pytest.approx(wanted)
