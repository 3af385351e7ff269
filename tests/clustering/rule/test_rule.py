"""What the default rule does, each behaviour with the share of seeds on which it must hold.

The seeds are always the first few, and none was picked.
"""

import numpy as np
import pandas as pd
import pytest
from samples import blobs, run, table
from threadpoolctl import threadpool_limits

from kkexp.clustering.rule import scoreboard
from kkexp.clustering.rule import selecting as outcome
from kkexp.clustering.rule.selecting import select
from kkexp.core.ari import adjusted_rand_index
from kkexp.data import generators
from kkexp.errors import InputError

rng = np.random.default_rng


def moons(seed, noise=0.06):
    data = generators.moons(300, seed, noise)
    return data.X, data.y


def rings(seed, outer=3):
    data = generators.circles(400, seed, 0, outer)
    return data.X, data.y


def close_rings(seed):
    return rings(seed, 1.5)


def rings_in_a_plane_among_six_columns(seed):
    X, y = rings(seed)
    return X @ np.linalg.qr(rng(seed).normal(size=(6, 2)))[0].T, y


def moons_beside_small_noise_columns(seed):
    X, y = moons(seed)
    return np.hstack([X, 0.04 * rng([seed, 1]).normal(size=(300, 3))]), y


def nested_groups(seed):
    return blobs([50] * 3, [[0] * 6, [3.5] * 6, [20] * 6], seed)


def groups_across_a_shared_factor(seed):
    X, y = blobs([100, 100], [[0] * 6, [5, -5, 0, 0, 0, 0]], seed)
    return X + 3.5 * rng([seed, 1]).normal(size=(200, 1)), y


def groups_of_unlike_size_and_spread(seed):
    draw = rng([seed, 1])
    X, y = blobs(draw.integers(15, 80, 6), np.zeros((6, 8)), seed)
    return X * draw.uniform(0.3, 1.5, (6, 8))[y] + draw.normal(0, 3, (6, 8))[y], y


def few_wide_rows(seed):
    return blobs([30, 30], [[0] * 200, [0.8] * 200], seed)


def thirty_groups(seed):
    return blobs([10] * 30, rng([seed, 1]).normal(0, 30, (30, 5)), seed)


def sixty_groups_of_five(seed):
    return blobs([5] * 60, rng([seed, 1]).normal(0, 30, (60, 5)), seed)


def sixty_groups_of_five_in_a_plane(seed):
    return blobs([5] * 60, rng([seed, 1]).uniform(0, 500, (60, 2)), seed)


def two_groups_in_one_column_of_31(seed):
    return blobs([150, 150], [[0] * 31, [20] + [0] * 30], seed)


def unequal_groups_in_one_column_of_61_in_other_units(seed):
    X, y = blobs([90, 40, 20], [[12 * group] + [0] * 60 for group in range(3)], seed)
    return X * 10 ** rng([seed, 1]).uniform(-1, 2, 61), y


def field_of_blobs(seed):
    return blobs([30] * 16, 7 * np.indices((4, 4)).reshape(2, -1).T, seed)


@pytest.mark.slow
@pytest.mark.parametrize(
    "make",
    [
        moons,
        rings,
        close_rings,
        rings_in_a_plane_among_six_columns,
        moons_beside_small_noise_columns,
        nested_groups,
        groups_across_a_shared_factor,
        groups_of_unlike_size_and_spread,
        few_wide_rows,
        thirty_groups,
        sixty_groups_of_five,
        two_groups_in_one_column_of_31,
        unequal_groups_in_one_column_of_61_in_other_units,
        field_of_blobs,
    ],
)
def test_plain_clusters_are_found_without_k_eight_times_in_ten(make):
    results = [run(*make(seed)) for seed in range(10)]
    assert sum(ari > 0.9 for _, ari in results) >= 8


@pytest.mark.slow
@pytest.mark.parametrize("make", [moons, rings, nested_groups, thirty_groups, field_of_blobs])
def test_plain_clusters_are_good_or_strong_eight_times_in_ten(make):
    tables = [make(seed) for seed in range(10)]
    assert sum(run(X, y, y.max() + 1)[0].is_well_separated for X, y in tables) >= 8


@pytest.mark.slow
def test_sixty_small_groups_at_random_in_a_plane_get_fifty_clusters_eight_times_in_ten():
    # Some of the groups fall close together, and those may be merged.
    results = [run(*sixty_groups_of_five_in_a_plane(seed)) for seed in range(10)]
    assert sum(50 <= selection.k <= 60 and ari > 0.8 for selection, ari in results) >= 8


@pytest.mark.slow
def test_crossing_gaussians_are_parted_eight_times_in_ten():
    def ari(seed):
        X, y = blobs([150, 150], [[0, 0]] * 2, seed)
        return run(X * np.array([[12, 1], [1, 12]])[y], y, 2)[1]

    assert sum(ari(seed) > 0.7 for seed in range(10)) >= 8


def test_iris_gets_its_species_where_kmeans_does_not():
    iris = generators.iris()
    selection, ari = run(np.column_stack([iris.X, np.zeros(150)]), iris.y, 3)
    kmeans = next(entry for entry in selection.candidates if entry.method == "kmeans")
    assert adjusted_rand_index(iris.y[selection.searched], kmeans.labels) < 0.7 < 0.85 < ari


def uniform(draw):
    return draw.uniform(size=(150, draw.integers(1, 7)))


def gaussian(draw):
    return draw.normal(size=(150, draw.integers(1, 7)))


def correlated(draw):
    return gaussian(draw) + 4 * draw.normal(size=(150, 1))


def with_total(draw):
    scores = draw.normal(size=(150, 4))
    return np.column_stack([scores, scores.sum(axis=1)])


def counts(draw):
    return draw.poisson(2, size=(150, 4))


def floored(draw):
    X = draw.normal(size=(200, 4))
    X[:, 0] = np.maximum(X[:, 0], 0)
    return X


def mostly_zero(draw):
    return draw.lognormal(size=(200, 4)) * (draw.random((200, 4)) < 0.25)


def arc(draw):
    angles = draw.uniform(0, 1.5 * np.pi, 200)
    return np.column_stack([np.cos(angles), np.sin(angles)]) + 0.05 * draw.normal(size=(200, 2))


@pytest.mark.slow
@pytest.mark.parametrize("make", [uniform, gaussian, correlated, with_total, counts])
def test_a_single_cloud_is_one_cluster_sixteen_times_in_twenty(make):
    assert sum(select(table(make(rng(seed)))).k == 1 for seed in range(20)) >= 16


@pytest.mark.slow
@pytest.mark.parametrize("make", [uniform, correlated, with_total, floored, mostly_zero, arc])
def test_no_clusters_are_called_good_at_most_twice_in_twenty(make):
    selections = [select(table(make(rng(seed))), [2, 3]) for seed in range(20)]
    assert sum(selection.is_well_separated for selection in selections) <= 2


def test_a_cut_through_one_of_two_far_groups_is_mixed():
    words = [run(*blobs([80, 80], [[0] * 4, [9] * 4], seed), 3)[0].evidence for seed in range(10)]
    assert words.count("mixed") >= 8


def test_clusters_that_do_not_survive_resampling_are_never_good(monkeypatch):
    X, y = nested_groups(0)
    stable, _ = run(X, y, 3)
    assert (stable.is_well_separated, stable.stability > 0.95) == (True, True)
    monkeypatch.setattr(outcome, "STABLE", 1.01)
    assert run(X, y, 3)[0].evidence == "mixed"


@pytest.mark.slow
def test_an_arbitrary_cut_of_a_round_cloud_is_unstable():
    clouds = [table(rng(seed).normal(size=(150, 5))) for seed in range(10)]
    assert sum(select(cloud, [3]).stability < outcome.STABLE for cloud in clouds) >= 8


@pytest.mark.slow
def test_giving_the_k_that_was_found_or_named_gives_the_same_partition():
    for seed in range(5):
        values = table(floored(rng(seed)))
        free = select(values)
        k = free.runner_up if free.k == 1 else free.k
        best = next(entry for entry in free.candidates if entry.best and entry.k == k)
        given = select(values, [k])
        assert (given.chosen.labels == best.labels).all()
        assert given.stability == free.stability


def test_a_limit_that_stops_the_search_is_stated(monkeypatch):
    X, y = blobs([10] * 14, 40 * np.eye(14))
    assert run(X, y)[0].k_limit is None
    monkeypatch.setattr(scoreboard, "MOST_K", 12)
    selection, _ = run(X, y)
    assert (selection.k, selection.k_limit) == (12, 12)


def test_the_search_goes_on_while_the_best_is_near_the_end(monkeypatch):
    monkeypatch.setattr(scoreboard.CandidatePool, "suggested_ks", lambda *_: set())
    assert run(*blobs([20] * 13, 40 * np.eye(13)))[0].k == 13


def test_the_order_of_rows_and_columns_and_the_threads_change_nothing():
    X = nested_groups(0)[0].round(1)
    X[3], X[::9, 2] = 1e5, np.nan
    order = rng(0).permutation(150)
    selection = select(table(X), [7], sample=90)
    with threadpool_limits(2):
        shuffled = select(table(X[order, ::-1]), [7], sample=90)
    assert (shuffled.labels == selection.labels[order]).all()


@pytest.mark.slow
@pytest.mark.parametrize("wild_row", [[1e6, 0, 0, 0], [60, -60, 60, -60]])
@pytest.mark.parametrize("ks", [[2], [4], None])
def test_a_wild_row_takes_no_cluster_and_moves_no_other_row(wild_row, ks):
    X, _ = blobs([50, 70], [[0] * 4, [1.5] * 4])
    without = select(table(X), ks)
    with_it = select(table(np.vstack([X, wild_row])), ks)
    assert adjusted_rand_index(without.labels, with_it.labels[:-1]) == 1
    assert (with_it.k, with_it.unusual[-1]) == (without.k, True)


@pytest.mark.slow
def test_blank_cells_neither_form_a_cluster_nor_join_two():
    def ari(seed):
        X, y = blobs([60] * 3, [[0, 0, 0], [12, 12, 12], [24, -12, 24]], seed)
        X[rng(seed).random(180) < 0.25, 0] = np.nan
        return run(X, y)[1]

    assert sum(ari(seed) > 0.95 for seed in range(10)) >= 9


def test_one_blank_cell_leaves_three_patterns_of_answers():
    patterns = np.array([["a", "x", "yes"], ["b", "x", "no"], ["c", "y", "no"]], object)
    y = np.arange(75) % 3
    for column in range(3):
        values = pd.DataFrame(patterns[y], columns=["sport", "diet", "smokes"])
        values.iloc[0, column] = None
        assert adjusted_rand_index(y, select(values).labels) == 1


@pytest.mark.slow
def test_noisy_answers_beside_an_age_give_their_groups_eight_times_in_ten():
    def ari(seed):
        draw, y = rng(seed), np.arange(100) % 2
        says_yes = (draw.random((100, 8)) < 0.92) == y[:, None]
        values = pd.DataFrame(np.where(says_yes, "Yes", "No")).add_prefix("q")
        return adjusted_rand_index(y, select(values.assign(age=draw.uniform(18, 80, 100))).labels)

    assert sum(ari(seed) > 0.9 for seed in range(10)) >= 8


@pytest.mark.slow
@pytest.mark.parametrize("copies", [2, 8])
def test_records_that_were_entered_several_times_make_no_clusters(copies):
    tables = [blobs([30, 30], [[0] * 4, [4] * 4], seed)[0] for seed in range(10)]
    assert sum(select(table(X.repeat(copies, axis=0))).k == 2 for X in tables) >= 8


def test_repeated_rows_are_clusters_unless_they_fill_a_grid():
    assert select(table([[0, 0, 1], [1, 0, 0], [0, 1, 0]] * 20)).k == 3
    assert select(table([[0, 0], [1, 0], [0, 1], [1, 1]] * 10)).k == 1


@pytest.mark.parametrize("n", [1, 2, 3, 5, 10])
def test_tiny_tables_get_exactly_k(n):
    values = table(rng(n).normal(size=(n, 2)))
    assert select(values).k <= 2
    for k in {1, min(2, n), n}:
        assert len(set(select(values, [k]).labels)) == k
    with pytest.raises(InputError, match=f"k={n + 1}"):
        select(pd.concat([values, values]), [n + 1])


def test_exactly_k_even_if_the_sample_or_the_filling_hides_rows():
    values = table([[0.0]] * 300 + [[1], [2], [np.nan]])
    selection = select(values, [4], sample=20)
    assert np.bincount(selection.labels).tolist() == [300, 1, 1, 1]
    assert (selection.model.predict(values)[0] == selection.labels).all()


@pytest.mark.slow
def test_a_row_that_is_only_moderately_far_takes_no_cluster():
    for seed in range(8):
        X = np.random.default_rng(seed).normal(size=(120, 3)) + np.repeat(3.5 * np.eye(3), 40, 0)
        assert np.bincount(select(table(np.vstack([X, [-10, 0, 0]]))).labels).min() > 1


@pytest.mark.parametrize("n", [10, 20])
def test_clusters_of_a_row_or_two_get_weak_evidence(n):
    for seed in range(5):
        noise = np.random.default_rng(seed).normal(size=(n, 3))
        assert select(table(noise), [10]).evidence == "weak"
