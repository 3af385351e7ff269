"""h=median and gamma=scale give the numbers that define them, wherever a number may stand."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist
from sklearn.svm import SVC

import kkexp
from kkexp import InputError, KernelKMeans
from kkexp.core.bandwidth import width_by_rule
from kkexp.core.method import Method

Y = np.arange(30) % 2
X = np.random.default_rng(0).normal(size=(30, 2)) + 4 * Y[:, None]
GAMMA = 1 / (2 * X.var())
MEDIAN = np.median(pdist(X))
RULES = [
    ("gaussian", "gamma", "scale", GAMMA),
    ("laplacian", "gamma", "scale", GAMMA),
    ("polynomial", "gamma", "scale", GAMMA),
    ("gaussian", "h", "median", MEDIAN),
    ("laplacian", "h", "median", np.median(pdist(X, "cityblock"))),
]
each_rule = pytest.mark.parametrize(("kernel", "key", "rule", "number"), RULES)


@pytest.fixture
def table(kk):
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y}).to_csv("t.csv", index=False)
    return "dataset=file dataset.path=t.csv label=y seeds=2"


@each_rule
def test_the_estimator_fits_as_with_the_number(kernel, key, rule, number):
    by_rule = KernelKMeans(2, kernel=kernel, **{key: rule}).fit(X)
    by_number = KernelKMeans(2, kernel=kernel, **{key: number}).fit(X)
    assert getattr(by_rule, f"{key}_") == pytest.approx(number, rel=1e-14)
    assert np.allclose(by_rule.transform(X + 1), by_number.transform(X + 1))


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_sparse_data_gets_the_numbers_of_svc_and_of_dense_data(form):
    points = np.maximum(X + 0.5, 0)
    gamma = SVC().fit(form(points), Y)._gamma
    assert KernelKMeans(2, gamma="scale").fit(form(points)).gamma_ == pytest.approx(gamma, 1e-14)
    distances = pdist(points)
    median = np.median(distances[distances > 0])
    assert KernelKMeans(2, h="median").fit(form(points)).h_ == pytest.approx(median)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("rule", [{"h": "median"}, {"gamma": "scale"}])
def test_a_weight_counts_as_copies(form, rule):
    for seed in range(10):
        weights = np.random.default_rng(seed).integers(0, 4, len(X))
        model = KernelKMeans(2, n_init=1, **rule)
        of_copies = model.fit(form(X.repeat(weights, axis=0))).h_
        assert model.fit(form(X), sample_weight=weights / 10).h_ == pytest.approx(of_copies)


def test_copies_of_a_point_are_no_pair_and_equal_entries_get_one():
    points = np.array([0.0] * 20 + [3, 4])[:, None]
    assert KernelKMeans(2, h="median").fit(points).h_ == 3
    assert KernelKMeans(1, h="median").fit(points[:20]).h_ == 1
    assert KernelKMeans(1, gamma="scale").fit(points[:20]).gamma_ == 1


def test_the_median_of_large_sorted_data_is_near_the_true_one():
    points = np.linspace(0, 1, 200_000)[:, None]
    width = width_by_rule(points, Method(k=2), {"h": "median"})
    assert width["h"] == pytest.approx(1 - 0.5**0.5, rel=0.03)


@pytest.mark.filterwarnings("ignore:overflow")
def test_a_width_that_overflows_is_refused():
    with pytest.raises(InputError, match="gamma=scale"):
        KernelKMeans(2, gamma="scale").fit(X * 1e200)


@pytest.mark.parametrize(("key", "rule"), [("h", "median"), ("gamma", "scale")])
def test_the_local_kernel_refuses_a_rule_in_the_datas_unit(kk, table, key, rule):
    for command in (table, "cluster t.csv k=2"):
        said = kk(command, "kernel=local", f"{key}={rule}")
        assert said.code == 2 and "h=auto" in said.err
    with pytest.raises(InputError, match="h=auto"):
        KernelKMeans(2, kernel="local", **{key: rule}).fit(X)


@pytest.mark.slow
@each_rule
def test_a_folder_records_the_number_and_its_proof_holds(kk, table, kernel, key, rule, number):
    command = f"{table} kernel={kernel} prove=true"
    assert kk(command, f"{key}={rule}", "out=rule").code == 0
    assert kk(command, f"{key}={number}", "out=number").code == 0
    by_rule, by_number = pd.read_csv("rule/bandwidth.csv"), pd.read_csv("number/bandwidth.csv")
    assert by_rule[f"{key}_chosen"][0] == pytest.approx(number, rel=1e-11)
    assert by_rule["objective_bound"][0] == pytest.approx(by_number["objective_bound"][0])
    assert kk("check rule").code == 0 and f"{key}_chosen" in kk("show rule").out


@pytest.mark.parametrize(("key", "rule", "number"), [RULES[0][1:], RULES[3][1:]])
def test_spectral_clustering_takes_a_rule(table, key, rule, number):
    runs = kkexp.run(*table.split(), "algorithm=spectral", f"{key}={rule},{number}").runs
    assert runs[f"{key}_chosen"][0] == pytest.approx(number)
    assert runs["objective"][0] == pytest.approx(runs["objective"][2])


@pytest.mark.slow
@each_rule
def test_a_stored_model_keeps_the_number(kk, table, kernel, key, rule, number):
    assert kk(f"cluster t.csv label=y kernel={kernel} {key}={rule} out=o").code == 0
    model = kkexp.load("o")
    kept = model.labeller.method.family.with_h_and_gamma(model.labeller.method.kernel_parameters)
    assert kept[key] == pytest.approx(number)
    assert kk("predict o t.csv").code == kk("check o").code == 0
