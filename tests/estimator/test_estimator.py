import pickle
import subprocess
import sys

import numpy as np
import oracle
import pytest
from scipy.sparse import csc_matrix, csr_array
from sklearn.datasets import load_digits, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import kneighbors_graph
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags
from sklearn.utils.estimator_checks import check_estimator

import kkexp
from kkexp import KernelKMeans
from kkexp.data.generators import circles

IRIS, SPECIES = load_iris(return_X_y=True)
WINE = load_wine().data


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"solver": "refined"}, {"kernel": "linear"}])
@pytest.mark.slow
def test_scikit_learns_checks(options):
    check_estimator(KernelKMeans(**options))


def test_it_agrees_with_the_runner():
    runs = kkexp.run("h=0.5", "first_seed=3").runs
    model = KernelKMeans(2, h=0.5, random_state=3).fit(circles(400, 5, 0, 3).X)
    assert model.inertia_ == pytest.approx(runs["objective"].min(), rel=1e-12)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "polynomial", "linear", "cosine"])
def test_new_points_are_measured_in_feature_space(kernel):
    old, K = IRIS[::3], oracle.kernel_matrix(np.vstack([IRIS[::3], IRIS[1::15]]), kernel)
    model = pickle.loads(pickle.dumps(KernelKMeans(3, kernel=kernel).fit(old)))
    labels = np.concatenate([model.labels_, np.full(10, -1)])
    squares = np.transpose([oracle.to_centre(K, labels == c) for c in range(3)])
    assert model.transform(IRIS[1::15]) == pytest.approx(np.sqrt(squares[50:]))
    assert (model.predict(IRIS[1::15]) == squares[50:].argmin(axis=1)).all()
    assert model.score(old) == pytest.approx(-model.inertia_)
    for c, rows in enumerate(model.central_indices_):
        assert sorted(rows) == np.flatnonzero(model.labels_ == c).tolist()
        assert (np.diff(squares[rows, c]) >= -1e-9 * K.max()).all()


def test_every_way_to_give_a_kernel_agrees():
    X, new = IRIS[::2], IRIS[1::2]
    wanted = KernelKMeans(3, h=1.0).fit(X)
    matrix = KernelKMeans(3, kernel="precomputed").fit(rbf_kernel(X, gamma=0.5))
    assert matrix.transform(rbf_kernel(new, X, gamma=0.5)) == pytest.approx(wanted.transform(new))
    for options in (
        {"gamma": 0.5},
        {"kernel": lambda A, B: rbf_kernel(A, B, gamma=0.5)},
        {"kernel": lambda x, y: np.exp(-((x - y) ** 2).sum() / 2)},
        {"n_landmarks": 75},
    ):
        model = KernelKMeans(3, **options).fit(X)
        assert model.inertia_ == pytest.approx(wanted.inertia_)
        assert (model.predict(new) == wanted.predict(new)).all()


def test_a_pipeline_in_a_grid_search():
    data = circles(900, 5, 0, 3)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), KernelKMeans(2, n_init=20)),
        {"kernelkmeans__h": [0.65, 5.0]},
        scoring="adjusted_rand_score",
        cv=KFold(3, shuffle=True, random_state=0),
    ).fit(data.X, data.y)
    assert (search.best_params_, search.best_score_) == ({"kernelkmeans__h": 0.65}, 1)


def test_too_few_distinct_points(kk):
    with pytest.warns(ConvergenceWarning, match="found 2 clusters"):
        model = KernelKMeans(3).fit(column(0, 0, 1, 1))
    assert adjusted_rand_score([0, 0, 1, 1], model.labels_) == 1 and model.inertia_ == 0
    assert np.isfinite(model.transform(column(5))).all()
    kkexp.register("pairs", dataset=lambda: (column(0, 0, 1, 1), [0, 0, 1, 1]))
    assert kk("dataset=pairs k=3").code == 2


@pytest.mark.parametrize("solver", ["lloyd", "refined"])
@pytest.mark.parametrize("kernel", ["gaussian", "linear", "precomputed"])
def test_points_of_weight_zero_shape_no_cluster(kernel, solver):
    X = column(1, 1, 5, 5, 100, 100)
    model = KernelKMeans(2, kernel=kernel, solver=solver)
    a, b, c, d, *rest = model.fit_predict(
        X @ X.T if kernel == "precomputed" else X, sample_weight=[1, 1, 1, 1, 0, 0]
    )
    assert a == b != c == d and set(rest) <= {0, 1}


@pytest.mark.filterwarnings("ignore:.*a constant")
@pytest.mark.parametrize("solver", ["lloyd", "refined"])
def test_a_fit_of_an_indefinite_kernel_descends(solver):
    K = sigmoid_kernel(IRIS, gamma=0.1, coef0=1)
    model = KernelKMeans(3, kernel="precomputed", solver=solver).fit(K)
    assert model.converged_
    assert oracle.objective(K, model.labels_) < oracle.objective(K, SPECIES)


def test_a_fit_that_has_not_converged_says_so():
    with pytest.warns(ConvergenceWarning, match="not converged"):
        assert not KernelKMeans(5, max_iter=1, n_init=1).fit(IRIS).converged_


@pytest.mark.parametrize(
    ("options", "X", "words"),
    [
        ({"h": 1, "gamma": 1}, IRIS, "only one"),
        ({"h": 0}, IRIS, "h=0"),
        ({"kernel": "rbf"}, IRIS, "gaussian"),
        ({"n_init": 0}, IRIS, "n_init=0"),
        ({"kernel": "precomputed"}, IRIS, "square"),
        ({"kernel": "precomputed"}, IRIS[:4], "symmetric"),
        ({"kernel": lambda A, B: A @ B.T * np.nan}, IRIS, "finite"),
    ],
)
def test_bad_options(options, X, words):
    with pytest.raises(ValueError, match=words):
        KernelKMeans(2, **options).fit(X)


def graph(X):
    links = kneighbors_graph(X, 10).toarray()
    return np.maximum(links, links.T)


def without_loops(K):
    return K - np.diag(K.diagonal())


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["lloyd", "refined"])
@pytest.mark.parametrize("max_iter", [0, 1, 60])
@pytest.mark.parametrize(
    ("options", "X"),
    [
        ({}, IRIS),
        ({}, IRIS.round()),
        ({"memory": 1e-6}, IRIS),
        ({"n_landmarks": 20}, IRIS),
        ({"kernel": "linear"}, IRIS),
        ({"kernel": "local", "cut": "normalized"}, IRIS),
        ({"cut": "normalized", "n_landmarks": 20}, IRIS),
        ({"kernel": "precomputed"}, sigmoid_kernel(IRIS, gamma=0.01)),
        ({"kernel": "precomputed", "cut": "normalized"}, graph(IRIS)),
    ],
)
def test_everything_agrees_with_predict(options, X, max_iter, solver):
    for weights in (np.ones(150), np.random.default_rng(0).integers(0, 4, 150)):
        model = KernelKMeans(5, max_iter=max_iter, solver=solver, n_init=2, **options)
        labels = model.fit_predict(X, sample_weight=weights)
        assert (model.predict(X) == labels).all()
        assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)
        assert len(model.central_indices_) == len(set(labels))
        for c, rows in enumerate(model.central_indices_):
            assert sorted(rows) == np.flatnonzero((labels == c) & (weights > 0)).tolist()
            if options.get("kernel") != "precomputed":
                assert (np.diff(model.transform(X[rows])[:, c] ** 2) > -1e-9).all()


def test_a_far_centre_does_not_blur_the_near_ones():
    X = column(0, 0.1, 1, 1.1, 1000)
    model = KernelKMeans(3, kernel="polynomial").fit(X)
    assert adjusted_rand_score([0, 0, 1, 1, 2], model.labels_) == 1
    assert (model.predict(X) == model.labels_).all()


@pytest.mark.filterwarnings("ignore")
def test_an_early_stop_moves_points_and_not_centres():
    runs = kkexp.run("dataset=iris", "h=1", "seeds=1", "max_iter=1", "k=5").runs
    model = KernelKMeans(5, n_init=1, max_iter=1).fit(IRIS)
    further = KernelKMeans(5, n_init=1, max_iter=2).fit(IRIS)
    assert further.inertia_ < model.inertia_ < runs["objective"][0]


@pytest.mark.parametrize("cut", ["none", "normalized"])
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "cosine"])
def test_distances_are_no_kernel(metric, cut):
    for X in (IRIS, WINE.astype("float32"), load_digits().data[:200]):
        for offset in (0, 1):
            D = pairwise_distances(X, metric=metric) + offset
            with pytest.raises(ValueError, match="looks like distances"):
                KernelKMeans(3, kernel="precomputed", cut=cut).fit(D)
    with pytest.raises(ValueError, match="function looks like distances"):
        KernelKMeans(3, kernel=pairwise_distances, cut=cut).fit(IRIS)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "K",
    [
        graph(IRIS),
        graph(IRIS) * rbf_kernel(IRIS),
        without_loops(rbf_kernel(IRIS)),
        without_loops(rbf_kernel(IRIS, gamma=0.01)),
    ],
)
def test_a_graph_without_loops_has_a_normalised_cut(K):
    with pytest.raises(ValueError, match='cut="normalized"'):
        KernelKMeans(2, kernel="precomputed").fit(K)
    labels = KernelKMeans(2, kernel="precomputed", cut="normalized").fit_predict(K)
    assert adjusted_rand_score(SPECIES == 0, labels) > 0.8


def test_negated_squared_distances_are_plain_k_means():
    model = KernelKMeans(3, kernel="precomputed").fit(-(pairwise_distances(IRIS) ** 2) / 2)
    assert model.inertia_ == pytest.approx(KernelKMeans(3, kernel="linear").fit(IRIS).inertia_)


@pytest.mark.parametrize(
    ("options", "X", "finding"),
    [
        ({}, WINE, "identity"),
        ({}, np.vstack([WINE, WINE]), "identity"),
        ({"kernel": "laplacian"}, WINE, "identity"),
        ({"cut": "normalized"}, WINE, "identity"),
        ({"n_landmarks": 50}, WINE, "identity"),
        ({"kernel": "precomputed"}, rbf_kernel(WINE, gamma=0.5), "identity"),
        ({"kernel": rbf_kernel}, 10 * WINE, "identity"),
        ({}, IRIS / 1e4, "constant"),
        ({"h": 100}, IRIS, "constant"),
        ({"kernel": "polynomial"}, IRIS / 1e4, "constant"),
    ],
)
def test_a_degenerate_kernel_is_named(options, X, finding):
    with pytest.warns(UserWarning, match=finding) as caught:
        model = KernelKMeans(3, **options).fit(X)
    advice = str(caught[0].message)
    assert ('h="auto"' in advice) == (model.h_ is not None)
    assert "kernel=" not in advice  # the user's own kernel stays


@pytest.mark.parametrize("form", [np.asarray, np.float32, csr_array])
def test_a_kernel_matrix_given_as_points_is_named(form):
    with pytest.warns(UserWarning, match="kernel=precomputed"):
        KernelKMeans(3, kernel="linear").fit(form(rbf_kernel(IRIS)))


@pytest.mark.filterwarnings("error")
def test_points_that_are_only_square_are_not():
    assert KernelKMeans(3, kernel="linear").fit(load_digits().data[:64]).inertia_ > 0


def test_a_negative_diagonal_is_refused_unless_it_is_rounding():
    K = rbf_kernel(IRIS)
    K[7, 7] = -0.5
    with pytest.raises(ValueError, match=r"negative diagonal: K\[7, 7\] is -0.5"):
        KernelKMeans(3, kernel="precomputed").fit(K)
    K[7, 7] = -1e-9
    assert KernelKMeans(3, kernel="precomputed", solver="refined").fit(K).inertia_ > 0


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda A, B: A @ B.T - 28, "negative diagonal"),  # at 1 of the 150 points
        (lambda A, B: rbf_kernel(A, B) * A[:, :1], "symmetric"),
    ],
)
def test_a_function_is_refused_as_its_matrix_is(function, fault):
    for kernel, X in [(function, IRIS), ("precomputed", function(IRIS, IRIS))]:
        with pytest.raises(ValueError, match=fault):
            KernelKMeans(3, kernel=kernel).fit(X)


@pytest.mark.filterwarnings("error:.*in effect")
def test_a_useful_kernel_is_not():
    rings = [(circles(400, 5, 0, 3).X, h) for h in (0.5, 0.8, 1, 1.4, 2, 3)]
    others = [(IRIS, 1), (load_digits().data, 24.55), (StandardScaler().fit_transform(WINE), 1)]
    for X, h in [*rings, *others, (WINE, "auto")]:
        assert KernelKMeans(2, h=h, n_init=1).fit(X).inertia_ > 0


def test_importing_kkexp_is_light():
    code = "import sys, kkexp; kkexp.run; print({'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize(
    "options",
    [
        {"h": 3},
        {"h": "auto"},
        {"h": 3, "cut": "normalized"},
        {"h": 3, "n_landmarks": 20},
        {"kernel": "linear"},
        {"kernel": "cosine"},
        {"kernel": "polynomial", "gamma": 0.1},
    ],
)
@pytest.mark.parametrize("rows", [40, 90])  # fewer and more than the columns
def test_sparse_and_dense_rows_can_be_mixed(options, rows):
    digits = load_digits().data / 16
    old, new, weights = digits[:rows], digits[100:120], np.arange(rows) % 3
    wanted = KernelKMeans(3, n_init=2, **options).fit(old, sample_weight=weights)
    model = KernelKMeans(3, n_init=2, **options).fit(csc_matrix(old), sample_weight=weights)
    assert model.labels_.tolist() == wanted.labels_.tolist()
    assert model.inertia_ == pytest.approx(wanted.inertia_)
    for fitted, points in ((model, csc_matrix(new)), (model, new), (wanted, csc_matrix(new))):
        assert fitted.predict(points).tolist() == wanted.predict(new).tolist()
        assert fitted.transform(points) == pytest.approx(wanted.transform(new))
        assert fitted.score(points) == pytest.approx(wanted.score(new))


@pytest.mark.parametrize("kernel", ["laplacian", "local", "precomputed", rbf_kernel])
def test_a_kernel_that_needs_dense_rows_says_so(kernel):
    model = KernelKMeans(2, kernel=kernel)
    assert not get_tags(model).input_tags.sparse
    with pytest.raises(ValueError, match="does not take sparse data"):
        model.fit(csc_matrix(np.eye(4)))


def test_a_warning_points_at_the_callers_line():
    with pytest.warns(UserWarning) as caught:
        KernelKMeans(3, max_iter=1, h=100).fit(IRIS)
    assert [warning.filename for warning in caught] == [__file__, __file__]
