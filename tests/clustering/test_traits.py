"""What sets a cluster apart, on tables small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest

from kkexp.clustering import traits
from kkexp.clustering.profile import average_for


def traits_of(sizes, described=None, **features):
    """Return each cluster's traits. The rows come cluster by cluster."""
    labels = np.repeat(range(len(sizes)), sizes)
    frames = []
    for columns in (features, described or {}):
        frame = pd.DataFrame(columns, range(len(labels)))
        frames.append(frame.astype(dict.fromkeys(frame.select_dtypes("number"), float)))
    clusters = traits.describe_clusters(*frames, labels)
    assert traits.remeasure_clusters(clusters, *frames, labels) == clusters
    return [[(t.column, t.level, t.value) for t in cluster.traits] for cluster in clusters]


def test_a_standing_is_by_rank_where_ties_share_one_and_a_blank_has_none():
    table = pd.DataFrame({"x": [2, 7, np.nan, 7, 900]})  # the ranks are 1, 2.5, none, 2.5 and 4
    clusters = traits.describe_clusters(table, table[[]], np.array([0, 0, 0, 1, 1]))
    assert [cluster.standings["x"] for cluster in clusters] == [-0.71, 0.71]


def test_high_low_and_middling_come_with_the_median():
    low, middle, high = traits_of([9, 9, 9], x=range(27))
    assert (low, middle, high) == ([("x", "low", 4)], [("x", "middle", 13)], [("x", "high", 22)])


@pytest.mark.parametrize(("n_values", "average"), [(12, "mean"), (13, "median")])
def test_up_to_twelve_values_count_as_few(n_values, average):
    assert average_for(pd.Series(range(n_values), dtype=float)) == average


def test_a_column_that_is_mostly_one_value_has_the_mean_however_many_others_it_has():
    assert average_for(pd.Series([0] * 20 + [*range(1, 20)], dtype=float)) == "mean"


def test_few_values_come_with_the_mean():
    low, high = traits_of([4, 4], item=[1, 2, 2, 2, 4, 4, 4, 5])
    assert (low, high) == ([("item", "low", 1.75)], [("item", "high", 4.25)])


@pytest.mark.parametrize("n_without", [11, 18])
def test_a_cluster_without_a_pool_is_said_to_have_none(n_without):
    n_with = 20 - n_without
    without, with_pool = traits_of([n_without, n_with], pool=[0] * n_without + [50] * n_with)
    assert (without, with_pool) == ([("pool", "zero", 50)], [("pool", "high", 50)])


def test_a_value_that_every_row_has_is_no_trait():
    assert traits_of([2, 2], described={"tax": [7] * 4}, x=[1, 1, 5, 5])[0] == [("x", "low", 1)]


def test_the_largest_cluster_lacks_what_the_others_have():
    largest, _, _ = traits_of(
        [80, 10, 10], x=[*range(10, 90), *range(10), *range(90, 100)], y=range(100)
    )
    assert largest == [("x", "rarely_low", 4.5), ("y", "rarely_high", 84.5)]


def test_a_trait_that_a_fifth_of_the_rows_reach_is_not_lacked():
    largest, other = traits_of([90, 10], x=[*range(90), *[72] * 10])
    assert (largest, other) == ([], [("x", "high", 72)])


def test_a_cluster_above_all_rows_is_not_said_to_be_rarely_high():
    x = [*range(0, 90, 2), *range(21, 111, 2), *range(200, 210)]
    _, above, _ = traits_of([45, 45, 10], x=x)
    assert above == []


def test_a_cluster_with_more_of_a_category_than_all_rows_does_not_lack_it():
    _, with_one, _ = traits_of([150, 10, 10], town=["Bath"] * 159 + ["Ayr"] * 11)
    assert with_one == []


def test_a_category_that_most_rows_have_is_cited_only_by_what_it_is_not():
    town = ["Bath"] * 6 + ["Ayr"] * 4
    bath, ayr = traits_of([6, 4], town=town)
    assert (bath, ayr) == ([("town", "rarely", "Ayr")], [("town", "category", "Ayr")])


def test_a_category_must_be_much_commoner_than_in_all_rows():
    assert traits_of([5, 5], town=list("aaabbbbbaa")) == [[], []]


@pytest.mark.parametrize("n_values", [0, 1, 4])
def test_a_cluster_that_is_mostly_blank_is_called_so_whatever_its_few_values_are(n_values):
    x = [*[np.nan] * (10 - n_values), *range(n_values), *range(20, 40)]
    blank, _, _ = traits_of([10, 10, 10], described={"same": x}, x=x)
    assert blank == [("x", "blank", None)]


def test_a_feature_that_is_mostly_blank_in_every_cluster_sets_none_apart():
    assert traits_of([5, 5], x=[1, 2, *[np.nan] * 6, 8, 9]) == [[], []]


def test_blanks_do_not_make_a_trait_rare():
    # 9 of the 90 rows reach 72, and those are 9 of the 49 that have a value.
    largest, other = traits_of([90, 10], x=[*range(40), *[np.nan] * 41, *[80] * 9, *[72] * 10])
    assert (largest, other) == ([], [("x", "high", 72)])


def test_a_word_never_contradicts_its_number():
    # One wild value lifts the mean of a cluster whose ranks are low above the mean of all rows.
    low, _ = traits_of([10, 10], x=[*[1] * 9, 1000, *[2] * 5, *[3] * 5])
    assert "low" not in [level for _, level, _ in low]


def test_up_to_three_features_and_three_describing_columns_are_cited():
    features, described = ({name: range(20) for name in names} for names in ("abcd", "wxyz"))
    low, _ = traits_of([10, 10], described, **features)
    assert [column for column, _, _ in low] == list("abcwxy")
