import doctest
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_blobs

import kkexp
import kkexp.clustering.model

X, Y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
FRAME = pd.DataFrame(X.round(2), [f"r{i}" for i in range(90)], ["a", "b"])


@pytest.mark.parametrize("method", ["", "k=3 h=2", "k=3 kernel=local", "missing=drop"])
def test_predict_gives_the_training_rows_their_clusters(kk, method):
    FRAME.mask(FRAME.iloc[3, 0] == FRAME).to_csv("t.csv", index=False)
    kk(f"cluster t.csv {method} out=o")
    assert kk("predict o t.csv out=p").code == 0
    assert Path("p/labels.csv").read_text() == Path("o/labels.csv").read_text()


def test_new_rows_are_matched_by_name_and_marked_if_far(kk, write):
    FRAME.to_csv("t.csv", index=False)
    kk("cluster t.csv out=o")
    before = Path("o/labels.csv").read_bytes()
    os.remove("t.csv")
    write("new.csv", "id;b;other;a\n7;0,1;x;9,2\n8;500,5;y;0,5\n")
    new = pd.read_csv(kk("predict o new.csv").err.split()[-1])
    old = pd.read_csv("o/labels.csv")["cluster"]
    assert new[["id", "unusual"]].to_numpy().tolist() == [[7, False], [8, True]]
    assert new["cluster"][0] == old[Y == 1].iloc[0]
    assert kk("predict o new.csv out=o").code == 2 and Path("o/labels.csv").read_bytes() == before
    write("new.csv", "a,c\n1.5,2\n")
    said = kk("predict o new.csv")
    assert said.code == 2 and "no column 'b'" in said.err


def test_a_folder_without_a_sound_model_is_refused(kk):
    FRAME.to_csv("t.csv", index=False)
    kk("h=1 out=sweep")
    assert "has no model" in kk("predict sweep t.csv").err
    kk("cluster t.csv k=3 out=o")
    with np.load("o/model.npz", allow_pickle=False) as arrays:
        np.savez("edited.npz", **dict(arrays) | {"numbers": arrays["numbers"][::-1]})
    os.replace("edited.npz", "o/model.npz")
    assert "damaged" in kk("predict o t.csv").err and kk("check o").code == 1


def test_a_dataframe_gives_a_model_on_its_index_and_writes_nothing(kk):
    model = kkexp.cluster(FRAME)
    assert not os.listdir() and model.labels.index.equals(FRAME.index) and model.summary["k"] == 3
    assert model.profile["size"].tolist() == [30] * 3
    assert model.profile["a"].tolist() == pytest.approx(
        FRAME["a"].groupby(model.labels).median().tolist()
    )
    assert "high a" in model.profile["description"][model.labels.iloc[np.argmax(Y == 1)]]
    assert model.predict(FRAME[["b", "a"]].iloc[::-1]).equals(model.labels.iloc[::-1])
    assert model.unusual(FRAME[:2] + np.array([[0], [99]])).tolist() == [False, True]


def test_a_model_is_stored_and_loaded_from_python(kk):
    model = kkexp.cluster(FRAME, "k=3", "out=o")
    loaded = kkexp.load("o")
    assert loaded.predict(FRAME).equals(model.labels) and loaded.profile.equals(model.profile)
    assert (
        loaded.labels.tolist()
        == model.labels.tolist()
        == kkexp.cluster("o/table.csv").labels.tolist()
    )
    assert kk("check o").code == 0 and kk("show o out=p").code == kk("check p").code == 0


def test_the_example_in_the_docstring():
    assert doctest.testmod(kkexp.clustering.model) == (0, 3)


def test_an_array_gives_the_clusters_of_its_dataframe():
    labels = kkexp.cluster(FRAME, k=3).labels
    assert kkexp.cluster(FRAME.to_numpy(), k=3).labels.tolist() == labels.tolist()
