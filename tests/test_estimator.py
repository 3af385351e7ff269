import pickle
import subprocess
import sys

import numpy as np
import oracle
import pytest
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.metrics.pairwise import rbf_kernel, sigmoid_kernel
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import kkexp
from kkexp import KernelKMeans
from kkexp.data.generators import circles

IRIS, SPECIES = load_iris(return_X_y=True)


def column(*values):
    return np.array(values, float)[:, None]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("options", [{}, {"solver": "refined"}, {"kernel": "linear"}])
def test_scikit_learns_checks(options):
    check_estimator(KernelKMeans(**options))


def test_it_agrees_with_the_runner():
    runs = kkexp.run("h=0.5", "first_seed=3").runs
    model = KernelKMeans(2, h=0.5, random_state=3).fit(circles(400, 5, 0, 3).X)
    assert model.inertia_ == pytest.approx(runs["objective"].min(), rel=1e-12)


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "polynomial", "linear"])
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


def test_an_indefinite_kernel_stops_and_says_so():
    K = sigmoid_kernel(IRIS, gamma=0.1, coef0=1)
    with pytest.warns(ConvergenceWarning, match="not converged"):
        model = KernelKMeans(3, kernel="precomputed").fit(K)
    assert not model.converged_ and np.isfinite(model.inertia_)
    assert KernelKMeans(3, kernel="precomputed", solver="refined").fit(K).converged_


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


def test_importing_kkexp_is_light():
    code = "import sys, kkexp; kkexp.run; print({'sklearn', 'matplotlib'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
