""".mat and .npz files, and kernel matrices."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.io import savemat

from kkexp import InputError
from kkexp.data.read import matrices
from kkexp.data.read.file import file, read_rows, read_table
from kkexp.reporting.account import account

# A counter, a constant, and a last row that is the sum of the others in the third column.
X = np.array([[1, 0, 10], [2, 0, 30], [3, 0, 0], [4, 0, 90], [5, 0, 70], [6, 0, 200]], np.uint8)
Y = np.array([1, 1, 2, 2, 3, 3])


@pytest.fixture(params=[".mat", ".npz"])
def save(request, tmp_path):
    def call(**variables):
        path = str(tmp_path / f"t{request.param}")
        if request.param == ".mat":
            savemat(path, variables)
        else:
            np.savez(path, **variables)
        return path

    return call


@pytest.mark.parametrize("labels", [Y, Y[:, None], Y[None, :], Y.astype(float), Y.astype(str)])
def test_an_experiment_gets_the_only_matrix_as_stored(save, labels):
    data = file(save(fea=X, gnd=labels, k=3), label="GND")
    assert (data.X.tolist(), (data.X @ data.X.T)[5, 5]) == (X.tolist(), 40036)
    assert (data.y.tolist(), data.classes) == ([0, 0, 1, 1, 2, 2], ("1", "2", "3"))
    assert "Features: 3 columns of fea." in account(data.reading.facts())


def test_features_names_variables(save):
    path = save(A=X, B=X[:, :2], v=Y)
    with pytest.raises(InputError, match=r"A \(6 × 3\), B \(6 × 2\).*features="):
        file(path)
    data = file(path, features=["B", "v"])
    assert (data.features, data.X[:, 2].tolist()) == (("B_1", "B_2", "v"), Y.tolist())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "shrot"}, "Did you mean 'short'"),
        ({"label": "short"}, "one value for each of the data's 6 rows.*transpose"),
        ({"features": ["X", "short"]}, "as many rows"),
        ({"features": ["y"], "label": "y"}, "is the label"),
        ({"features": ["cube"]}, "no matrix of real numbers"),
        ({"sep": ";"}, "sep= has no effect"),
    ],
)
@pytest.mark.parametrize("read", [file, read_table])
def test_a_wrong_variable_is_named(save, read, options, message):
    with pytest.raises(InputError, match=message):
        read(save(X=X, y=Y, short=Y[:3], cube=np.ones((2, 2, 2))), **options)


def test_missing_values_of_a_matrix(save):
    path = save(X=np.where(X == 30, np.nan, X), y=Y)
    with pytest.raises(InputError, match="'x3' are missing on line 2"):
        file(path)
    assert file(path, missing="impute").X[1, 2] == 70
    assert file(path, missing="drop", label="y").y.tolist() == [0, 1, 1, 2, 2]


def test_cluster_and_predict_read_a_matrix_as_a_table(save):
    points = X[:5] + np.array([0.5, 0, 0])
    path = save(X=points, y=Y[:5], weight=Y[:5] * 1.5)
    reading = read_table(path, label="y", describe=["weight"])
    assert (list(reading.values), list(reading.described)) == (["x1", "x3"], ["weight"])
    facts = reading.facts()
    assert read_table(path, recorded=facts).facts() == facts
    new = read_rows(save(new=points[:2]), reading.columns, recorded=facts)
    assert (new.values.to_numpy().tolist(), new.doubts) == ([[1.5, 10], [2.5, 30]], [])
    one = read_rows(save(X=points[:1]), reading.columns, recorded=facts)
    assert one.values.to_numpy().tolist() == [[1.5, 10]]


@pytest.mark.parametrize("form", ["mat", "csr", "coo", "csc"])
def test_a_sparse_matrix_stays_sparse(tmp_path, form):
    wide = sparse.coo_array(([200, 7, 9], ([0, 1, 2], [5, 0, 19_999])), (3, 20_000), np.uint8)
    if form == "mat":
        savemat(path := tmp_path / "t.mat", {"X": wide.astype(float)})
    else:
        sparse.save_npz(path := tmp_path / "t.npz", wide.asformat(form))
    data = file(str(path))
    assert isinstance(data.X, sparse.csr_array) and (data.X - wide).nnz == 0
    assert (data.X @ data.X.T)[0, 0] == 40_000
    assert "Features: 20,000 columns of X." in account(data.reading.facts())
    with pytest.raises(
        InputError, match=r"such as: kkexp dataset=file dataset.path=\S+ kernel=cosine"
    ):
        read_table(path)


def test_cluster_writes_out_only_a_small_sparse_matrix(tmp_path, monkeypatch):
    sparse.save_npz(tmp_path / "t.npz", sparse.csr_array(X[:5]))
    assert read_table(tmp_path / "t.npz").values["x3"].tolist() == [10, 30, 0, 90, 70]
    monkeypatch.setattr(matrices, "MOST_DENSIFIED_CELLS", 10)
    with pytest.raises(InputError, match="sparse matrix of 5 × 3"):
        read_table(tmp_path / "t.npz")


def test_matlabs_cell_array_of_names_is_a_label(tmp_path):
    savemat(tmp_path / "t.mat", {"X": X, "y": np.array(["ash", "oak"] * 3, object), "s": {"a": 1}})
    assert file(str(tmp_path / "t.mat"), label="y").classes == ("ash", "oak")


def test_python_objects_are_never_loaded(tmp_path):
    np.savez(tmp_path / "t.npz", X=X, y=Y.astype(object))
    assert file(str(tmp_path / "t.npz")).X.shape == (6, 3)
    with pytest.raises(InputError, match="'y' holds Python objects"):
        file(str(tmp_path / "t.npz"), label="y")


def test_matlab_7_3_is_refused_with_the_remedy(write):
    path = write("t.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(512))
    with pytest.raises(InputError, match=r"7\.3.*'-v7'"):
        file(str(path))


def test_numpys_two_formats_are_read_under_either_name(tmp_path):
    for name, save in (("t.npy", np.savez), ("t.npz", np.save)):
        with open(tmp_path / name, "wb") as stream:
            save(stream, X[:5, 2:])
        assert file(str(tmp_path / name)).X.tolist() == X[:5, 2:].tolist()


@pytest.mark.parametrize("name", ["t.mat", "t.npz", "t.npy", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"PK\3\4 cut short", b"\x93NUMPY\1\0\4\0{'a'"])
def test_a_file_that_is_not_what_its_name_says_is_refused(write, name, content):
    with pytest.raises(InputError):
        file(str(write(name, content)))


KERNEL = np.ones((6, 6)) + np.diag([0, 1.5, 2, 3, 4, 5])  # its first column is constant


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [None, [*"abcdef"]])
def test_a_kernel_matrix_keeps_every_column(write, tmp_path, index, names):
    frame = pd.DataFrame(KERNEL, names, names)
    np.save(tmp_path / "k.npy", KERNEL)
    for path in (write("k.csv", frame.to_csv(index=index)), tmp_path / "k.npy"):
        assert file(str(path), square=True).X.tolist() == KERNEL.tolist()
    labelled = write("k.csv", frame.assign(kind=Y).to_csv(index=index))
    data = file(str(labelled), square=True, label="kind", header=True)
    assert data.X.tolist() == KERNEL.tolist()


def test_a_kernel_matrix_must_be_square(save):
    with pytest.raises(InputError, match="6 rows and 3 columns"):
        file(save(K=X), square=True)
