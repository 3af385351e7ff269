"""Registered kernels, solvers, scores and datasets."""

import inspect
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kkexp
from kkexp.config import registry

SMALL = "dataset.n_samples=40 seeds=3"
LINE = np.array([[0.0], [1], [10], [11]])


def gaussian(X, width=1.0):
    return np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / (2 * width**2))


def at_random(K, k, seed):
    return np.random.default_rng(seed).integers(k, size=len(K))


def runs(line):
    return kkexp.run(*line.split()).runs


@pytest.mark.slow
@pytest.mark.parametrize("cut", ["none", "normalized"])
@pytest.mark.parametrize("solver", ["lloyd", "refined"])
def test_a_kernel_gives_the_runs_of_the_same_built_in_one(kk, cut, solver):
    kkexp.register("mine", kernel=gaussian)
    line = f"{SMALL} cut={cut} solver={solver}"
    mine, built_in = runs(f"{line} kernel=mine kernel.width=0.7,2"), runs(f"{line} h=0.7,2")
    assert np.allclose(mine[["objective", "ari"]], built_in[["objective", "ari"]])


@pytest.mark.slow
def test_a_kernel_is_called_once_for_all_seeds_even_with_two_jobs(kk, tmp_path):
    calls = tmp_path / "calls"

    def counted(X):
        with calls.open("a") as file:
            file.write("call\n")
        return np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 2)

    kkexp.register("counted", kernel=counted)
    two_jobs = runs("kernel=counted seeds=400 jobs=2")
    assert calls.read_text() == "call\n"
    assert two_jobs.equals(runs("kernel=counted seeds=400"))


@pytest.mark.slow
def test_a_kernel_is_proved_and_its_certificate_checked(kk):
    kkexp.register("mine", kernel=gaussian)
    kk(f"{SMALL} kernel=mine,gaussian h=1 prove=true out=o")
    table = pd.read_csv("o/bandwidth.csv")
    assert table["proved"].all() and np.allclose(*table["objective_best"])
    assert kk("check o").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kernel", "reason"),
    [
        (lambda X: X, "square"),
        (lambda X: gaussian(X[1:]), "39"),
        (lambda X: None, "real numbers"),
        (lambda X: gaussian(X) * np.nan, "finite"),
        (lambda X: np.triu(gaussian(X)), "symmetric"),
        (lambda X: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_bad_kernel_fails_its_own_cell_with_the_reason(kk, kernel, reason):
    kkexp.register("bad", kernel=kernel)
    said = kk(f"{SMALL} kernel=bad,linear")
    assert said.code == 1 and "kernel=bad failed" in said.err and reason in said.err
    assert [row[0] for row in said.rows] == ["linear"]


@pytest.mark.parametrize(
    ("words", "remedy"),
    [
        ("kernel=mine kernel.widht=2", "Did you mean 'kernel.width'"),
        ("kernel=mine h=2", "h=2.0 has no effect"),
        ("kernel=mine n_landmarks=5", "n_landmarks=5 has no effect"),
        ("kernel=needy", "Give kernel.p="),
        ("kernel=mien", "--import"),
        ("solver=mien", "--import"),
        ("kernel=mine memory=1e-6", "needs all of it"),
    ],
)
def test_what_cannot_run_is_refused_with_the_remedy(kk, words, remedy):
    kkexp.register("mine", kernel=gaussian)
    kkexp.register("needy", kernel=lambda X, p: gaussian(X, p))
    said = kk(f"{SMALL} {words}")
    assert said.code == 2 and remedy in said.err


def test_a_kernel_gets_sparse_data_as_it_is(kk):
    def dot(X):
        assert sparse.issparse(X)
        return X @ X.T

    kkexp.register("line", dataset=lambda: (sparse.csr_array(LINE), list("aabb")))
    kkexp.register("dot", kernel=dot)
    assert runs("dataset=line kernel=dot seeds=3")["objective"].min() == pytest.approx(1)


@pytest.mark.slow
def test_a_function_that_writes_to_its_input_harms_no_other_run(kk):
    def spoiling_kernel(X):
        K = gaussian(X)
        X[:] = 0
        return K

    def spoiling_solver(K, k, seed):
        K[:] = 0
        return at_random(K, k, seed)

    kkexp.register("spoiling", kernel=spoiling_kernel)
    kkexp.register("spoiling", solver=spoiling_solver)
    kkexp.register("random", solver=at_random)
    spoilt = runs(f"{SMALL} h=1 kernel=spoiling,gaussian solver=spoiling,random")
    objectives = spoilt["objective"].to_numpy().reshape(4, 3)
    assert np.allclose(objectives, objectives[-1]) and objectives.min() > 0


@pytest.fixture
def imported(write, cache_all):
    """The start of a command that registers "mine" from a file, and caches even cheap cells."""
    lines = [
        "import kkexp",
        "kkexp.register('mine', kernel=lambda X, p=1: (X @ X.T + 1) ** p)",
        "kkexp.register('mine', solver=lambda K, k, seed: K[0] > K[0].mean())",
        "kkexp.register('mine', score=lambda truth, labels: (truth == labels).mean())",
    ]
    write("mine.py", "\n".join(lines))
    return f"--import mine.py {SMALL}"


@pytest.mark.slow
@pytest.mark.parametrize("words", ["kernel=mine", "h=1 solver=mine", "h=1 columns=mine_mean"])
def test_registered_code_is_read_from_the_cache_only_on_request(kk, imported, words):
    kk(f"{imported} {words}")
    assert "computed again" in kk(f"{imported} {words}").err
    assert "1 of 1 cells from the cache" in kk(f"{imported} {words} cache=true").err


@pytest.mark.slow
def test_a_kernels_parameter_is_in_the_caches_key(kk, imported):
    kk(f"{imported} kernel=mine kernel.p=1 cache=true")
    assert "1 of 2 cells from" in kk(f"{imported} kernel=mine kernel.p=1,2 cache=true").err


@pytest.mark.slow
def test_the_objective_of_a_solvers_labels_is_computed_here(kk):
    kkexp.register("line", dataset=lambda: (LINE, list("aabb")))
    kkexp.register("mine", solver=lambda K, k, seed: ["p", "q", "p", "q"])
    # Each point is 5 from its centre, and in the best partition 0.5.
    said = kk("dataset=line kernel=linear solver=refined,mine pivot=solver score=objective")
    assert said.out.splitlines()[3].split() == ["line", "*", "1.00", "100.00"]


@pytest.mark.slow
def test_each_solver_has_its_own_distance_from_the_bound(kk):
    kkexp.register("mine", solver=at_random)
    result = kkexp.run(*SMALL.split(), "h=1", "solver=refined,mine", "prove=true")
    table, least = result.tables["bandwidth"], result.runs.groupby("cell")["objective"].min()
    assert np.allclose(table["gap_found"], 1 - table["objective_bound"] / least, atol=1e-5)
    assert table["gap_found"][0] < table["gap_found"][1]


def test_a_solver_gets_the_kernel_matrix_k_and_each_seed(kk):
    calls = []

    def solver(K, k, seed):
        calls.append((K, k, seed))
        return [0, 0, 1, 2]

    kkexp.register("line", dataset=lambda: LINE + 100)
    kkexp.register("mine", solver=solver)
    runs("dataset=line k=3 h=2 solver=mine seeds=2 first_seed=7")
    assert [call[1:] for call in calls] == [(3, 7), (3, 8)]
    assert np.allclose(calls[0][0], gaussian(LINE, 2))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("labels", "reason"),
    [([0, 1], "shape (2,)"), ([0, 1, 2, 3], "4 clusters for k=2"), ([0, 1, 1, np.nan], "NaN")],
)
def test_bad_labels_fail_the_solvers_cell(kk, labels, reason):
    kkexp.register("line", dataset=lambda: (LINE, list("aabb")))
    kkexp.register("mine", solver=lambda K, k, seed: labels)
    said = kk("dataset=line h=1 solver=lloyd,mine")
    assert said.code == 1 and "solver=mine failed" in said.err and reason in said.err


def agreement(truth, labels):
    return np.mean(truth == labels)


@pytest.mark.slow
def test_a_score_is_ranked_and_its_folder_opens_without_its_code(kk, monkeypatch):
    kkexp.register("line", dataset=lambda: (LINE, list("aabb")))
    kkexp.register("good", solver=lambda K, k, seed: [0, 0, 1, 1])
    kkexp.register("poor", solver=lambda K, k, seed: [0, 1, 1, 1])
    kkexp.register("agreement", score=agreement)
    said = kk("dataset=line h=1 solver=poor,good pivot=solver score=agreement out=o")
    assert said.out.splitlines()[3].split() == ["line", "0.750", "*", "1.000"]
    monkeypatch.setattr(registry, "REGISTRATIONS", {})
    assert kk("show o").out == said.out
    assert "--import" in kk("check o").err


@pytest.mark.slow
@pytest.mark.parametrize("value", ["high", [1, 2], np.inf, np.nan, None])
def test_a_score_that_is_no_number_fails_the_cell(kk, value):
    kkexp.register("bad", score=lambda truth, labels: value)
    said = kk(f"{SMALL} h=1 columns=bad_mean")
    assert said.code == 1 and "one finite number" in said.err


@pytest.mark.parametrize(
    ("name", "functions", "words"),
    [
        ("cosine", {"kernel": gaussian}, "built-in kernel"),
        ("precomputed", {"kernel": gaussian}, "built-in kernel"),
        ("lloyd", {"solver": at_random}, "built-in solver"),
        ("acc", {"score": agreement}, "built-in score"),
        ("seed", {"score": agreement}, "has a column"),
        ("a,b", {"score": agreement}, "cannot be called"),
        ("mine", {"kernel": np.eye(2)}, "Give a function"),
        ("mine", {"kernel": gaussian, "solver": at_random}, "exactly one"),
    ],
)
def test_a_bad_registration_is_refused(kk, name, functions, words):
    with pytest.raises(kkexp.InputError, match=words):
        kkexp.register(name, **functions)


@pytest.mark.parametrize("name", [5, None, ""])
def test_a_name_must_be_text(kk, name):
    with pytest.raises(kkexp.InputError, match="must be text"):
        kkexp.register(name, kernel=lambda X: X @ X.T)


def test_one_run_whose_score_is_nan_fails_its_cell(kk):
    values = iter([0.5, np.nan, 0.5])
    kkexp.register("patchy", score=lambda truth, labels: next(values))
    said = kk(f"{SMALL} h=1 columns=patchy_mean")
    assert said.code == 1 and "'patchy'" in said.err and not said.rows


@pytest.mark.slow
def test_an_objective_that_is_nan_fails_its_cell(kk):
    class Patchy:
        inertia_ = np.nan

        def fit_predict(self, X):
            return X[:, 0] > 0

    kkexp.register("patchy", algorithm=Patchy)
    said = kk(f"{SMALL} algorithm=patchy")
    assert said.code == 1 and "inertia_" in said.err


def random_features(X, seed=None):
    features = np.cos(X @ np.random.default_rng(seed).normal(size=(2, 20)))
    return features @ features.T


@pytest.mark.slow
@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("words", ["solver=lloyd,refined", "prove=true prove_steps=20"])
def test_a_kernel_must_give_one_matrix_to_all_that_is_compared_or_proved(kk, words, jobs):
    kkexp.register("random", kernel=random_features)
    line = f"{SMALL} kernel=random,linear {words} jobs={jobs}"
    said = kk(f"{line} out=o")
    assert said.code == 1 and "kernel 'random'" in said.err and "seed" in said.err
    assert set(pd.read_csv("o/runs.csv")["kernel"]) == {"linear"}
    assert kk("show o").rows == said.rows
    assert kk(f"{line} kernel.seed=0,1").code == 0


@pytest.mark.slow
def test_a_cached_cell_is_not_compared_on_another_matrix(kk, write, imported):
    lines = [
        "import kkexp, numpy as np",
        inspect.getsource(random_features),
        "kkexp.register('random', kernel=random_features)",
    ]
    write("mine.py", "\n".join(lines))
    assert kk(f"{imported} kernel=random solver=lloyd cache=true").code == 0
    said = kk(f"{imported} kernel=random solver=lloyd,refined cache=true")
    assert said.code == 1 and "from the cache" in said.err and not said.rows


@pytest.mark.slow
def test_a_figure_shows_no_other_matrix_than_the_runs_had(kk):
    kkexp.register("random", kernel=random_features)
    assert "kernel 'random'" in kk(f"{SMALL} kernel=random figures=kernel out=o").err
    assert not list(Path("o").glob("*.png"))


def random_points(n=30):
    return np.random.default_rng().normal(size=(n, 2))


def test_a_dataset_is_drawn_once_for_every_way_to_prepare_it(kk, write):
    kkexp.register("random", dataset=random_points)
    cases = "{a: {scale: none}, b: {features: [x1, x2]}, c: {features: [x2, x1]}}"
    write("e.yaml", f"dataset: random\nh: 1\nk: 1\nseeds: 1\ncases: {cases}")
    objectives = runs("experiment=e.yaml")["objective"]
    assert len(objectives) == 3 and np.allclose(objectives, objectives[0], rtol=1e-12)


def test_a_dataset_that_is_not_kept_must_come_back_the_same(kk, monkeypatch):
    monkeypatch.setattr("kkexp.runner.datasets.KEPT_BYTES", 0)
    kkexp.register("random", dataset=random_points)
    said = kk("dataset=random dataset.n=20,30 h=1 k=2")
    assert said.code == 2 and "dataset 'random'" in said.err and "seed" in said.err
    assert kk("dataset.n_samples=20,30 h=1").code == 0


def test_a_dataset_that_reuses_its_array_changes_no_earlier_cell(kk):
    points = np.empty_like(LINE)
    kkexp.register("line", dataset=lambda times=1: np.multiply(LINE, times, out=points))
    objectives = runs("dataset=line dataset.times=1,2 algorithm=kmeans k=1 seeds=1")["objective"]
    assert objectives.tolist() == pytest.approx([101, 404])


@pytest.mark.parametrize(
    ("words", "name"),
    [("kernel.width=null,1", "kernel.width=null"), ("sample=null,20", "sample=null")],
)
def test_a_failed_cell_whose_value_is_null_is_named(kk, words, name):
    def picky(X, width=1.0):
        return gaussian(X, width) if len(X) < 40 or "width" in words else None

    kkexp.register("picky", kernel=picky)
    said = kk(f"{SMALL} kernel=picky {words}")
    assert said.code == 1 and f"{name} failed" in said.err
