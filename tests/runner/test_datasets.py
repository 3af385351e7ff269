"""Kernel matrices and sparse matrices as an experiment's data."""

import tracemalloc

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

import kkexp

Y = np.arange(30) % 3
X = np.maximum(np.random.default_rng(0).normal(size=(30, 4)) + 2 * np.eye(3, 4)[Y], 0)
X[:, 3] += 0.1  # no row is all zeros
K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2) / 2)


def runs(line):
    return kkexp.run("dataset=file", "seeds=3", *line.split()).runs


@pytest.mark.parametrize("words", ["", "cut=normalized", "solver=refined", "sample=20"])
def test_a_precomputed_kernel_gives_the_runs_of_its_points(kk, words):
    np.savez("points.npz", X=X, y=Y)
    np.savez("kernel.npz", K=K, y=Y)
    of_points = runs(f"dataset.path=points.npz label=y h=1 {words}")
    of_matrix = runs(f"dataset.path=kernel.npz label=y kernel=precomputed {words}")
    assert np.allclose(of_points[["objective", "ari"]], of_matrix[["objective", "ari"]])


def test_a_kernel_matrix_in_a_text_file_keeps_every_column_and_checks(kk):
    np.savetxt("kernel.csv", K, delimiter=",")
    assert kk("dataset=file dataset.path=kernel.csv kernel=precomputed k=3 out=o").code == 0
    assert kk("check o").code == 0


@pytest.mark.parametrize(
    ("matrix", "words", "reason"),
    [
        (X, "", "30 rows and 4 columns"),
        (np.triu(K), "", "symmetric"),
        (1 - K, "", "distances"),
        (K - 0.5, "cut=normalized", "negative"),
        (K, "scale=standard", "Give scale=none"),
        (K, "h=1", "no effect"),
    ],
)
def test_what_is_no_kernel_matrix_is_refused(kk, matrix, words, reason):
    np.savez("kernel.npz", K=matrix)
    said = kk(f"dataset=file dataset.path=kernel.npz kernel=precomputed k=3 {words}")
    assert said.code == 2 and reason in said.err


def test_the_cosine_kernel_is_k_means_on_unit_rows(kk):
    np.savez("points.npz", X=X, unit=X / np.linalg.norm(X, axis=1, keepdims=True), y=Y)
    cosine = runs("dataset.path=points.npz label=y features=X kernel=cosine")
    linear = runs("dataset.path=points.npz label=y features=unit kernel=linear")
    assert np.allclose(cosine["objective"], linear["objective"])


def test_sparse_data_gives_the_runs_of_dense_data(kk):
    savemat("both.mat", {"dense": X, "sparse": sparse.csc_matrix(X), "y": Y})
    line = "dataset.path=both.mat label=y h=1 kernel=gaussian,linear,polynomial,cosine"
    line += " columns=silhouette_mean,calinski_harabasz_mean"
    scores = ["objective", "ari", "silhouette", "calinski_harabasz"]
    dense = runs(f"{line} features=dense")[scores]
    assert np.allclose(dense, runs(f"{line} features=sparse")[scores])


@pytest.mark.parametrize("words", ["scale=standard", "poly_features=2"])
def test_what_would_make_sparse_data_dense_is_refused(kk, words):
    savemat("sparse.mat", {"X": sparse.csc_matrix(X)})
    said = kk(f"dataset=file dataset.path=sparse.mat k=3 {words}")
    assert said.code == 2 and "sparse data" in said.err


@pytest.mark.slow
def test_wide_sparse_data_is_never_made_dense(kk):
    n, d = 300, 200_000  # 480 MB if dense
    rng = np.random.default_rng(0)
    places = (np.repeat(np.arange(n), 40), rng.integers(d, size=40 * n))
    savemat("wide.mat", {"X": sparse.csc_matrix((rng.random(40 * n), places), (n, d))})
    tracemalloc.start()
    try:
        kernels = "kernel=gaussian,linear,polynomial,cosine"
        said = kk(f"dataset=file dataset.path=wide.mat k=3 h=3 seeds=2 {kernels} out=o")
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert said.code == 0 and peak_bytes < 8 * n * d / 4


@pytest.mark.parametrize(("save", "name"), [(np.savez, "data.npy"), (np.save, "data.npz")])
def test_a_numpy_file_with_the_other_ending_is_read(kk, save, name):
    with open(name, "wb") as file:
        save(file, X)
    np.save("plain.npy", X)
    misnamed, plain = (runs(f"dataset.path={path} k=3 h=1") for path in (name, "plain.npy"))
    assert misnamed["objective"].equals(plain["objective"])


def gram_matrix():
    points = np.random.default_rng(0).normal(size=(30, 2))
    return np.exp(-((points[:, None] - points) ** 2).sum(axis=2) / 2)


@pytest.mark.parametrize("scale", ["none", "standard"])
def test_a_kernel_matrix_given_as_points_is_noticed_in_any_format(kk, scale):
    np.savez("K.npz", X=gram_matrix())
    said = kk(f"dataset=file dataset.path=K.npz k=2 h=5 scale={scale}")
    assert said.code == 0 and "kernel=precomputed" in said.err


def test_an_identity_kernel_is_noticed(kk):
    np.savez("far.npz", X=1000 * np.random.default_rng(0).normal(size=(30, 2)))
    said = kk("dataset=file dataset.path=far.npz k=2 h=1")
    assert said.code == 0 and "identity" in said.err
    np.savez("K.npz", X=np.eye(30))
    said = kk("dataset=file dataset.path=K.npz k=2 kernel=precomputed")
    assert "identity" in said.err and "gaussian" not in said.err


def test_a_negative_diagonal_is_refused(kk):
    K = gram_matrix()
    K[3, 3] = -1
    np.savez("K.npz", X=K)
    said = kk("dataset=file dataset.path=K.npz k=2 kernel=precomputed")
    assert said.code == 2 and "negative diagonal" in said.err
