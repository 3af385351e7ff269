"""The parts of the default rule, on cases small enough to work out by hand."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs, table
from scipy.stats import entropy

from kkexp.clustering.rule.cleaning import completed, dithered, wild_rows
from kkexp.clustering.rule.measures import (
    mardia_skewness,
    measure,
    measure_borders,
    separation_and_dip,
)
from kkexp.clustering.rule.mixture import agglomerate
from kkexp.clustering.rule.prepared import PreparedTable, stretched
from kkexp.clustering.rule.sample import RowSample, principal_axes
from kkexp.clustering.rule.score import border_entropies
from kkexp.clustering.rule.scoreboard import Scoreboard
from kkexp.clustering.rule.selection import Border
from kkexp.clustering.rule.valleys import valley_depth
from kkexp.data.preparation import Preparation

rng = np.random.default_rng
EVEN = np.linspace(0, 1, 200)


def sample_of(X):
    return RowSample(X, X, np.arange(len(X)))


def test_a_cut_through_a_uniform_has_separation_root_three_and_no_dip():
    separation, dip = separation_and_dip(-EVEN, EVEN)
    assert separation == pytest.approx(3**0.5, abs=0.02)
    assert abs(dip) < 0.1 < 2 < separation_and_dip(-EVEN, EVEN + 0.5)[1]


def test_depth_needs_more_rows_on_both_sides():
    assert valley_depth(EVEN, EVEN) < 0
    assert valley_depth(EVEN / 10, EVEN) < 0
    assert valley_depth(EVEN + 0.1, EVEN + 0.1) > 5


def test_borders_join_neighbours_and_clearance_is_in_longest_steps():
    line = np.concatenate([np.arange(10), 11 + np.arange(10), 23 + np.arange(10)])[:, None]
    borders = measure_borders(sample_of(line * 1.0), np.arange(30) // 10)
    assert borders.pairs.tolist() == [[0, 1], [1, 2]]
    assert np.exp(borders.measures["clearance"]) == pytest.approx([2, 3])


def test_the_least_clear_border_gets_the_entropy_of_its_own_two_clusters():
    sizes, pairs = np.array([1, 1, 2]), np.array([[0, 1], [1, 2], [0, 2]])
    entropies = border_entropies(sizes, pairs, np.array([-1.0, 2, 3]))
    assert entropies == pytest.approx([np.log(2) / 2, np.log(2), 0])
    assert entropies.sum() == pytest.approx(entropy(sizes))


def test_agglomeration_joins_the_opposite_arms_of_a_cross():
    arms = np.arange(400) // 100
    directions = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])[arms]
    X = directions * np.abs(rng(0).normal(0, 9, (400, 1))) + rng(1).normal(size=(400, 2))
    assert agglomerate(X, arms, 1e-3 * np.eye(2))[2].tolist() == (arms % 2).tolist()


def test_agreement_is_the_mean_ari_with_all_methods_and_equal_partitions_share_measures():
    X, y = blobs([30, 30], [[0, 0], [9, 0]])
    first, second, other = measure(sample_of(X), {"a": y, "b": y.copy(), "c": np.arange(60) % 2})
    assert first.measures is second.measures
    assert (first.agreement, other.agreement) == pytest.approx((2 / 3, 1 / 3), abs=0.02)


def test_mardias_skewness_is_standard_normal_for_a_gaussian_however_correlated():
    def figures(spread):
        draws = [rng(seed).normal(size=(300, 5)) for seed in range(100)]
        return np.array([mardia_skewness(X[:, 1:] + spread(X[:, :1])) for X in draws])

    assert np.quantile(figures(lambda x: 5 * x), [0.16, 0.84]) == pytest.approx([-1, 1], abs=0.4)
    assert figures(lambda x: 4 * (x > 0.6)).min() > 1.5


@pytest.mark.parametrize(
    ("figures", "expected"),
    [((3, 3, 3), "strong"), ((1, 3, 3), "good"), ((0, 3, 3), "mixed"), ((0, 0, 3), "weak")],
)
def test_words(figures, expected):
    pairs = zip([(0, 1), (0, 2), (1, 2)], figures, strict=True)
    borders = [Border(pair, figure, 1) for pair, figure in pairs]
    assert Scoreboard(sample_of(EVEN[:, None])).evidence_grade(borders) == expected


@pytest.mark.parametrize(("rows", "axes"), [(60, 15), (200, 30)])
def test_few_rows_get_few_axes(rows, axes):
    assert principal_axes(blobs([rows], [[0] * 100])[0]).shape == (100, axes)


def test_a_blank_cell_is_filled_from_the_nearest_row():
    values = pd.DataFrame({"x": [0, 0.1, 9, 9.1, 9.2], "y": [1, np.nan, 5, 5, 5]})
    assert completed(values, Preparation.fit(values, "none"))[1].tolist() == [0.1, 1]


def test_a_pair_of_far_rows_is_wild_but_three_are_a_group():
    cloud = rng(0).normal(size=(100, 2))
    for count, wild in ((1, 1), (2, 2), (3, 0)):
        assert wild_rows(np.vstack([cloud, cloud[:count] + 50])).sum() == wild


def test_dithering_fills_the_steps_of_a_rating_and_spreads_a_pile_outwards():
    X = np.column_stack([np.arange(1000) % 5, np.maximum(rng(0).normal(size=1000), 0)])
    spread = dithered(X, np.arange(2), rng(1))
    assert np.abs(spread[:, 0] - X[:, 0]).max() <= 0.5
    assert np.diff(np.sort(spread[:, 0])).max() < 0.1
    is_piled = X[:, 1] == 0
    assert spread[is_piled, 1].mean() < -0.3
    assert (spread[~is_piled, 1] == X[~is_piled, 1]).all()


def test_small_columns_are_noise_only_if_unrelated_to_the_large():
    X, noise = rng(0).normal(size=(300, 2)), rng(1).normal(size=300)
    for small, count in ((noise, 2), (noise + X[:, 0], 0)):
        prepared = PreparedTable.of(table(np.column_stack([X, small / 100])))
        sample = prepared.sample(prepared.rows_to_search())
        assert len(prepared.columns_above_noise(sample)) == count


def test_dithering_spreads_a_value_over_its_own_step_and_no_further():
    codes = np.arange(300.0)[:, None] % 3 * 10
    assert 4.5 < np.abs(dithered(codes, np.arange(1), rng(0)) - codes).max() <= 5


def stretches(X, scale="auto"):
    values = pd.DataFrame(X).add_prefix("x")
    plain = Preparation.fit(values, scale)
    pairs = zip(plain.columns, stretched(plain, values).columns, strict=True)
    return [before.spread / after.spread for before, after in pairs]


def noise_with_groups_in(columns, width):
    X = np.random.default_rng(0).normal(size=(300, width))
    X[:150, columns] += 20
    return X


def test_hidden_groups_are_stretched_as_far_apart_as_two_rows_are_in_the_other_columns():
    expected = [np.sqrt(2 * 32) / 2] + [1] * 32
    assert stretches(noise_with_groups_in([0], 33)) == pytest.approx(expected, rel=0.02)


def test_groups_are_not_stretched_if_other_columns_show_them_or_the_scale_is_named():
    assert stretches(noise_with_groups_in([0, 1, 2], 10)) == [1] * 10
    assert stretches(noise_with_groups_in([0], 3)) == [1] * 3
    assert stretches(noise_with_groups_in([0], 10), "standard") == [1] * 10


def test_columns_without_groups_are_not_stretched():
    draw = np.random.default_rng(0)
    size = 200, 20
    amounts = draw.lognormal(size=size)
    mostly_zero = amounts * (draw.random(size) < 0.3)
    X = np.hstack([draw.random(size), amounts, mostly_zero, draw.integers(2, size=size)])
    assert stretches(X) == [1] * 80
