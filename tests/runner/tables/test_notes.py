"""The notes under a table say no more than its runs show."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

ROOT = Path(__file__).parents[3]


def test_a_wrong_partition_that_beats_the_truth_does_not_rule_out_a_better_search(kk):
    said = kk("dataset=iris kernel=local h=0.6 solver=lloyd,refined columns=verdict")
    assert [row[-1] for row in said.rows] == ["objective", "solved"]
    assert "no search can help" not in said.out and "may still succeed" in said.out


def test_the_committed_tables_rule_out_a_search_only_by_a_proof():
    for file in (ROOT / "results").glob("*/*.md"):
        for line in file.read_text(encoding="utf-8").splitlines():
            assert "no search can help" not in line or "proved" in line, file


def test_restarts_are_no_help_where_the_best_run_misses_the_successes(kk):
    said = kk("h=1,2 init=random_labels seeds=100 out=o")
    table = pd.read_csv("o/bandwidth.csv")
    assert table["restarts_99"].notna().all() and table["ari_selected"].round().tolist() == [1, 0]
    for text in (said.out, Path("o/bandwidth.md").read_text(), Path("o/bandwidth.tex").read_text()):
        (note,) = [line for line in text.splitlines() if "restarts will not help" in line]
        assert "h=2.0" in note and "h=1.0" not in note
    assert "will not help" not in kk("h=1 init=random_labels").out


def test_a_time_is_wall_time_and_one_from_the_cache_is_marked(kk, cache_all):
    fresh = kk("h=1 columns=time_mean cache=true").out
    assert "wall time" in fresh and "cached" not in fresh

    assert "cache=false" in kk("h=1,2 columns=time_mean cache=true out=o").out
    assert pd.read_csv("o/bandwidth.csv")["time_cached"].tolist() == [True, False]
    assert kk("check o").code == 0
    assert "cache=false" in kk("show o").out
    assert "cached" not in kk("h=1,2 cache=true").out  # it shows no time


@pytest.mark.parametrize("options", ["pivot=h", "pivot=h score=ari,time"])
def test_a_pivot_marks_only_the_times_that_are_from_the_cache(kk, cache_all, options):
    kk("h=1 columns=time_mean cache=true")
    table = kk(f"h=1,2 columns=time_mean cache=true {options}").out.split("\n\n")[0]
    assert table.count("‡") == options.count("time")


@pytest.mark.slow
def test_notes_name_a_data_file_without_its_path_and_a_lone_cell_by_its_data(kk, write):
    for name in "ab":
        write(f"store/{name}.csv", "x,kind\n0.5,p\n1.5,p\n8.5,q\n9.5,q\n")
    line = "dataset=file label=kind kernel=linear prove=true seeds=2"
    text = kk(f"{line} dataset.path=store/a.csv,store/b.csv").out
    assert "optimum at dataset.path=a, dataset.path=b." in text and "store" not in text
    assert "optimum at dataset=a." in kk(f"{line} dataset.path=store/a.csv").out


def test_a_score_that_needs_points_says_so_when_it_is_blank(kk):
    np.savez("k.npz", K=np.kron(np.eye(2), np.ones((3, 3))) + np.eye(6))
    said = kk("dataset=file dataset.path=k.npz kernel=precomputed k=2 columns=silhouette_mean")
    assert "points rather than a kernel matrix" in said.err
