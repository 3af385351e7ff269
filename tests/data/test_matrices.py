""".mat, .npz and LIBSVM files, and kernel matrices."""

import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from readers import read_dataset, read_rows, read_table
from scipy import sparse
from scipy.io import savemat

from kkexp import InputError
from kkexp.data.account import account
from kkexp.data.read import matrices, reader
from kkexp.data.reading import ReadOptions

# A counter, a constant, and a last row that is the sum of the others in the third column.
X = np.array([[1, 0, 10], [2, 0, 30], [3, 0, 0], [4, 0, 90], [5, 0, 70], [6, 0, 200]], np.uint8)
Y = np.array([1, 1, 2, 2, 3, 3])


def read_again(path, reading):
    return reader.read_table(path, ReadOptions().repeating(reading)).reading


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
    data = read_dataset(save(fea=X, gnd=labels, k=3), label="GND")
    assert (data.X.tolist(), (data.X @ data.X.T)[5, 5]) == (X.tolist(), 40036)
    assert (data.y.tolist(), data.classes) == ([0, 0, 1, 1, 2, 2], ("1", "2", "3"))
    assert "Features: 3 columns of fea." in account(data.reading)


def test_features_names_variables(save):
    path = save(A=X, B=X[:, :2], v=Y)
    with pytest.raises(InputError, match=r"A \(6 × 3 numbers\), B \(6 × 2 numbers\).*features="):
        read_dataset(path)
    data = read_dataset(path, features=["B", "v"])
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
@pytest.mark.parametrize("read", [read_dataset, read_table])
def test_a_wrong_variable_is_named(save, read, options, message):
    with pytest.raises(InputError, match=message):
        read(save(X=X, y=Y, short=Y[:3], cube=np.ones((2, 2, 2))), **options)


def test_missing_values_of_a_matrix(save):
    path = save(X=np.where(X == 30, np.nan, X), y=Y)
    with pytest.raises(InputError, match="'x3' are missing on line 2"):
        read_dataset(path)
    assert read_dataset(path, missing="impute").X[1, 2] == 70
    assert read_dataset(path, missing="drop", label="y").y.tolist() == [0, 1, 1, 2, 2]


def test_cluster_and_predict_read_a_matrix_as_a_table(save):
    points = X[:5] + np.array([0.5, 0, 0])
    path = save(X=points, y=Y[:5], weight=Y[:5] * 1.5)
    loaded = read_table(path, label="y", describe=["weight"])
    assert (list(loaded.values), list(loaded.described)) == (["x1", "x3"], ["weight"])
    assert read_again(path, loaded.reading) == loaded.reading
    new = read_rows(save(new=points[:2]), loaded.reading)
    assert (new.values.to_numpy().tolist(), new.reading.warnings) == ([[1.5, 10], [2.5, 30]], [])
    one = read_rows(save(X=points[:1]), loaded.reading)
    assert one.values.to_numpy().tolist() == [[1.5, 10]]


@pytest.mark.parametrize("form", ["mat", "csr", "coo", "csc"])
def test_a_sparse_matrix_stays_sparse(tmp_path, form):
    wide = sparse.coo_array(([200, 7, 9], ([0, 1, 2], [5, 0, 19_999])), (3, 20_000), np.uint8)
    if form == "mat":
        savemat(path := tmp_path / "t.mat", {"X": wide.astype(float)})
    else:
        sparse.save_npz(path := tmp_path / "t.npz", wide.asformat(form))
    data = read_dataset(path)
    assert isinstance(data.X, sparse.csr_array) and (data.X - wide).nnz == 0
    assert (data.X @ data.X.T)[0, 0] == 40_000
    assert "Features: 20,000 columns of X." in account(data.reading)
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
    assert read_dataset(str(tmp_path / "t.mat"), label="y").classes == ("ash", "oak")


def test_python_objects_are_never_loaded(tmp_path):
    np.savez(tmp_path / "t.npz", X=X, y=Y.astype(object))
    assert read_dataset(str(tmp_path / "t.npz")).X.shape == (6, 3)
    with pytest.raises(InputError, match="'y' holds Python objects"):
        read_dataset(str(tmp_path / "t.npz"), label="y")


def test_matlab_7_3_is_refused_with_the_remedy(write):
    path = write("t.mat", b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM" + bytes(512))
    with pytest.raises(InputError, match=r"7\.3.*'-v7'"):
        read_dataset(path)


def test_numpys_two_formats_are_read_under_either_name(tmp_path):
    for name, save in (("t.npy", np.savez), ("t.npz", np.save)):
        with open(tmp_path / name, "wb") as stream:
            save(stream, X[:5, 2:])
        assert read_dataset(str(tmp_path / name)).X.tolist() == X[:5, 2:].tolist()


@pytest.mark.parametrize("name", ["t.mat", "t.npz", "t.npy", "t.parquet", "t.xlsx"])
@pytest.mark.parametrize("content", [b"a,b\n1,2\n", b"PK\3\4 cut short", b"\x93NUMPY\1\0\4\0{'a'"])
def test_a_file_that_is_not_what_its_name_says_is_refused(write, name, content):
    with pytest.raises(InputError):
        read_dataset(write(name, content))


KERNEL = np.ones((6, 6)) + np.diag([0, 1.5, 2, 3, 4, 5])  # its first column is constant


@pytest.mark.parametrize("index", [True, False])
@pytest.mark.parametrize("names", [None, [*"abcdef"]])
def test_a_kernel_matrix_keeps_every_column(write, tmp_path, index, names):
    frame = pd.DataFrame(KERNEL, names, names)
    np.save(tmp_path / "k.npy", KERNEL)
    for path in (write("k.csv", frame.to_csv(index=index)), tmp_path / "k.npy"):
        assert read_dataset(path, is_kernel_matrix=True).X.tolist() == KERNEL.tolist()
    labelled = write("k.csv", frame.assign(kind=Y).to_csv(index=index))
    data = read_dataset(str(labelled), is_kernel_matrix=True, label="kind", header=True)
    assert data.X.tolist() == KERNEL.tolist()


def test_a_kernel_matrix_must_be_square(save):
    with pytest.raises(InputError, match="6 rows and 3 columns"):
        read_dataset(save(K=X), is_kernel_matrix=True)


ONE_HOT = np.eye(3)[Y - 1]
POINTS = np.random.default_rng(0).normal(size=(6, 4))


def cells(*members):
    array = np.empty(len(members), object)
    for position, member in enumerate(members):
        array[position] = member
    return array


@pytest.mark.parametrize("read", [read_dataset, read_table])
@pytest.mark.parametrize("labels", [Y, ONE_HOT])
@pytest.mark.parametrize(
    "data",
    [
        cells(POINTS, POINTS[:, :2]),
        {"X": POINTS, "Z": POINTS},
        np.ones((6, 6, 3)),
        POINTS * 1j,
        POINTS.astype(str).astype(object),
    ],
)
def test_labels_are_not_clustered_for_unreadable_data(save, read, labels, data):
    with pytest.raises(InputError, match=r"data \(.*Y \(.*6.* numbers\).*features="):
        read(save(data=data, Y=labels))


def test_one_hot_labels_are_not_clustered_for_a_smaller_cell_array(save):
    with pytest.raises(InputError, match="features="):
        read_dataset(
            save(data=cells(np.ones((60, 2)), np.ones((60, 2))), Y=np.eye(6)[np.arange(60) % 6])
        )


def test_the_refusal_lists_kinds_shapes_and_members(tmp_path):
    savemat(path := tmp_path / "t.mat", {"V": cells(POINTS, X), "s": {"name": "a"}, "y": Y})
    with pytest.raises(InputError) as refusal:
        read_dataset(path)
    for entry in ("V (1 × 2 cell array)", "V.1 (6 × 3 numbers)", "s (1 × 1 struct)", "s.name (1"):
        assert entry in str(refusal.value)


@pytest.mark.parametrize(
    ("data", "member"),
    [
        (cells(X, POINTS), "data.1"),
        (cells(X, sparse.csc_array(POINTS)), "data.1"),
        ({"X": POINTS, "empty": [], "nothing": {}}, "data.X"),
        ({"views": cells(POINTS, X)}, "DATA.views.0"),
        (np.array([(X,), (POINTS,)], [("X", object)]), "data.1.X"),
        (np.dstack([POINTS * 2, POINTS]), "data.1"),
    ],
)
@pytest.mark.parametrize("compressed", [False, True])
def test_features_names_a_member(tmp_path, data, member, compressed):
    savemat(path := tmp_path / "t.mat", {"data": data, "s": {"y": Y}}, do_compression=compressed)
    dataset = read_dataset(path, features=[member], label="s.y")
    assert (sparse.csr_array(dataset.X).toarray() == POINTS).all()
    loaded = read_table(path, features=[member], label="s.y")
    assert (loaded.values.to_numpy() == POINTS).all()
    assert loaded.y.tolist() == dataset.y.tolist() == [0, 0, 1, 1, 2, 2]
    assert read_again(path, loaded.reading) == loaded.reading


@pytest.mark.parametrize("axis", [0, 2])
def test_a_stack_of_kernels_is_cut_into_square_ones(save, axis):
    path = save(KH=np.stack([KERNEL, KERNEL * 2, KERNEL * 3], axis))
    assert (read_dataset(path, features=["KH.2"], is_kernel_matrix=True).X == KERNEL * 3).all()


@pytest.mark.parametrize("read", [read_dataset, read_table])
@pytest.mark.parametrize("labels", [ONE_HOT, ONE_HOT.T, ONE_HOT > 0, 2 * ONE_HOT - 1])
def test_one_hot_labels_are_classes(save, read, labels):
    data = read(save(X=POINTS, Y=labels), label="Y")
    assert (data.y.tolist(), data.classes) == ([0, 0, 1, 1, 2, 2], ("1", "2", "3"))


def test_labels_that_are_repeated_for_each_view_count_once(save):
    assert read_dataset(save(X=POINTS, Y=np.c_[Y, Y]), label="Y").y.tolist() == [0, 0, 1, 1, 2, 2]


def test_a_point_has_at_most_one_hot_class(save):
    labels = ONE_HOT.copy()
    labels[1] = 0
    assert read_dataset(save(X=POINTS, Y=labels), label="Y").y.tolist() == [0, -1, 1, 1, 2, 2]
    for row in ([1, 1, 0], [0.5, 0.5, 0]):
        labels[1] = row
        with pytest.raises(InputError, match=r"'Y'.*point 2.*label="):
            read_dataset(save(X=POINTS, Y=labels), label="Y")


@pytest.mark.slow
@pytest.mark.parametrize("name", ["t.libsvm", "t.SVM"])
def test_libsvms_first_column_is_no_feature(write, name):
    path = write(name, "+1 1:0.5 2:7\n-1 2:1.5 # a comment\r\n-1 1:2.5 2:3\n")
    expected = [[0.5, 7], [0, 1.5], [2.5, 3]]
    assert read_dataset(path).X.tolist() == read_table(path).values.to_numpy().tolist() == expected
    data = read_dataset(path, label="y")
    assert data.y.tolist() == [1, 0, 0] and "LIBSVM" in account(data.reading)[0]
    with pytest.raises(InputError, match=r"no LIBSVM file.*one number as its label"):
        read_dataset(write(name, "1,2 1:0.5\n3 1:2\n"))


@pytest.mark.slow
def test_wide_libsvm_stays_sparse(write):
    path = write("t.svm", "".join(f"1 {row + 1}:2 200000:1\n" for row in range(1000)))
    data = read_dataset(path)
    assert (data.X.shape, data.X.nnz) == ((1000, 200_000), 2000)
    with pytest.raises(InputError, match="2,000,000,000"):
        read_dataset(write("t.svm", "1 2000000000:1\n2 1:1\n"))


@pytest.mark.slow
def test_new_libsvm_rows_keep_the_fitted_columns(write):
    fitted = read_table(write("t.svm", "1 0:0.5 1:1.5 2:2.5\n2 0:3.5 1:0.5 2:1.5\n"))
    new = read_rows(write("new.svm", "0 1:9\n"), fitted.reading)
    assert (new.values.to_numpy().tolist(), new.reading.warnings) == ([[0, 9, 0]], [])


@pytest.mark.parametrize("read", [read_dataset, read_table])
@pytest.mark.parametrize("name", ["t.npy", "t.npz", "t.mat"])
def test_a_vast_matrix_is_refused_by_its_header_alone(tmp_path, read, name):
    path, stream = tmp_path / name, io.BytesIO()
    if name == "t.mat":
        savemat(stream, {"X": X})
        small, vast = np.int32(X.shape).tobytes(), np.int32([20_000, 20_000]).tobytes()
        path.write_bytes(stream.getvalue().replace(small, vast))
    else:
        header = {"descr": "|u1", "fortran_order": False, "shape": (20_000, 20_000)}
        np.lib.format.write_array_header_1_0(stream, header)
        path.write_bytes(stream.getvalue())
    if name == "t.npz":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("X.npy", stream.getvalue())
    with pytest.raises(InputError, match=r"20,000 × 20,000.*3,200 MB.*1,000 MB"):
        read(str(path))


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ({"s": {"X": np.zeros((500, 500))}}, "unpacks to 2 MB"),
        ({"s": {"X": np.zeros((500, 500), np.uint8)}}, "500 × 500"),
        ({"s": np.zeros((500, 500), np.uint8)}, "500 × 500"),
    ],
)
def test_compression_hides_no_matrix_from_the_limit(tmp_path, monkeypatch, contents, message):
    monkeypatch.setattr("kkexp.data.read.variables.LIMIT_MB", 1)
    savemat(tmp_path / "t.mat", contents, do_compression=True)
    with pytest.raises(InputError, match=message):
        read_dataset(str(tmp_path / "t.mat"), features=["s.X"])


def test_the_limit_counts_all_the_arrays_of_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr("kkexp.data.read.variables.LIMIT_MB", 1)
    np.savez_compressed(tmp_path / "t.npz", *np.zeros((3, 300, 300)))
    with pytest.raises(InputError, match="unpacks to 2 MB"):
        read_dataset(str(tmp_path / "t.npz"))
