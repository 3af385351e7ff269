import doctest
import os
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.datasets import make_blobs

import kkexp
import kkexp.api
import kkexp.clustering.model

X, Y = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
FRAME = pd.DataFrame(X.round(2), [f"r{i}" for i in range(90)], ["a", "b"])
QUICK = {"k": 3, "algorithm": "kmeans"}


@pytest.mark.slow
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize("module", [kkexp.api, kkexp.clustering.model])
def test_the_examples_in_the_docstrings(kk, module):
    failed, attempted = doctest.testmod(module)
    assert attempted and not failed


@pytest.mark.slow
@pytest.mark.parametrize(
    "convert",
    [pd.DataFrame.to_numpy, lambda frame: frame.to_records(index=False), pl.from_pandas, pa.table],
    ids=["array", "records", "polars", "arrow"],
)
def test_any_kind_of_table_gives_the_clusters_of_its_dataframe(kk, convert):
    expected = kkexp.cluster(FRAME, **QUICK).labels.reset_index(drop=True)
    model = kkexp.cluster(convert(FRAME), out="o", report=False, **QUICK)
    assert model.labels.equals(expected) and kk("check o").code == 0
    assert model.predict(convert(FRAME[:5])).equals(expected[:5])


def test_an_arrow_table_keeps_the_column_that_was_an_index():
    model = kkexp.cluster(pa.table(FRAME.set_index("a")), **QUICK)
    assert model.profile.equals(kkexp.cluster(FRAME, **QUICK).profile)


def test_an_array_is_matched_to_named_features_by_position_with_a_warning(caplog):
    model = kkexp.cluster(FRAME, **QUICK)
    assert model.predict(FRAME.to_numpy()).tolist() == model.labels.tolist()
    assert "'a', 'b', in that order" in caplog.text


@pytest.mark.parametrize(
    ("table", "keywords", "message"),
    [
        (X.tolist(), {}, "a list is not a table"),
        (X[0], {}, "reshape"),
        (FRAME, {"k": 3}, "k= has no effect"),
        (FRAME, {"missing": ["drop", "error"]}, "one value of missing="),
    ],
)
def test_what_predict_cannot_use_is_refused(table, keywords, message):
    with pytest.raises(kkexp.InputError, match=message):
        kkexp.cluster(FRAME, **QUICK).predict(table, **keywords)


def test_an_option_for_files_needs_a_folder():
    with pytest.raises(kkexp.InputError, match=r"lang= has no effect .* without out="):
        kkexp.cluster(FRAME, lang="zh")


def test_a_folder_that_another_dataframe_displaced_keeps_its_own_table(kk):
    for frame in (FRAME, FRAME[:60]):
        kkexp.cluster(frame, out=Path("my dir", "a,b"), report=False, **QUICK)
    os.rename("my dir/a,b", "moved")
    (earlier,) = Path("moved").glob("earlier-*")
    assert kk("check moved").code == kk("check", earlier).code == 0
    assert len(kkexp.load(earlier).labels) == 90


@pytest.mark.slow
def test_a_notebook_shows_the_answer_the_profile_and_the_map(kk):
    model = kkexp.cluster(FRAME.rename(columns={"a": "<b>old"}), out="o", **QUICK)
    for html in (model._repr_html_(), kkexp.load("o")._repr_html_()):
        assert "3 clusters in 90 rows" in html and "all rows" in html and "<img" in html
        assert "&lt;b&gt;old" in html and "<b>old" not in html and "<html" not in html
