"""The finer steps of the rule. Each seed gives a table on which that step decides the answer."""

import numpy as np
import pytest
from samples import blobs, run, table

from kkexp.bandwidth.choice import choose
from kkexp.bandwidth.evidence import Evidence
from kkexp.clustering.rule.borders import separations
from kkexp.clustering.rule.compact import Compact
from kkexp.clustering.rule.model import _limit
from kkexp.clustering.rule.number import _blobs
from kkexp.clustering.rule.result import Candidate
from kkexp.clustering.rule.rule import Judge
from kkexp.clustering.rule.search import _above_noise, select
from kkexp.core.ari import adjusted_rand_index
from kkexp.data import generators
from kkexp.data.preparation import Preparation

rng = np.random.default_rng


def uneven(seed, columns, k, apart):
    draw = rng(seed)
    X, y = blobs(draw.integers(8, 80, k), np.zeros((k, columns)), seed)
    spreads, centres = draw.uniform(0.2, 1.5, (k, columns)), draw.normal(0, apart, (k, columns))
    return X * spreads[y] + centres[y], y


def moons(n, noise, seed):
    data = generators.moons(n, seed, noise)
    return data.X, data.y


def arc(seed):
    angles, noise = rng(seed).uniform(0, 1.5 * np.pi, 300), rng(seed + 9).normal(size=(300, 2))
    return table(np.column_stack([np.cos(angles), np.sin(angles)]) + 0.05 * noise)


def test_a_start_from_wards_tree_finds_small_clusters():
    assert run(*uneven(27, 8, 6, 1.5), 6)[1] > 0.95


def test_a_finer_partition_that_is_almost_clear_gets_the_whole_rule():
    assert select(table(uneven(12, 8, 6, 1.5)[0]), range(1, 10)).k == 6


def test_a_clear_quick_partition_outlives_an_unclear_consensus():
    found = select(table(uneven(2, 8, 6, 1.5)[0]), range(1, 10))
    assert (found.k, found.chosen.method) == (5, "tied")


def test_no_gaussian_is_narrower_than_the_ridge_and_the_rounding():
    X, y = np.repeat([[-1.0], [1]], 500, axis=0), np.arange(1000) // 500
    for step, variance in ((0, 0.01), (2, 0.01 + 2**2 / 12)):
        compact = Compact(X, X + step * rng(0).uniform(-0.5, 0.5, X.shape))
        assert compact.gaussians(y).whiteners.ravel()[0] ** -2 == pytest.approx(variance, rel=0.1)


def test_a_faint_valley_wins_if_its_border_dips():
    assert run(*moons(120, 0.12, 0), 2)[1] > 0.95


def test_one_deep_valley_lets_the_other_borders_be_flat():
    found, ari = run(*uneven(5, 2, 5, 4), 5)
    assert (found.chosen.method, ari > 0.9) == ("merged", True)


def test_a_deep_valley_is_clear_with_no_gap():
    found, ari = run(*moons(300, 0.12, 0))
    assert (found.k, found.weakest.measure, ari > 0.9) == (2, "depth", True)


def test_merged_pieces_follow_a_valley_that_the_cuts_miss():
    assert run(*moons(300, 0.12, 2), 2)[1] > 0.9


def test_the_cuts_find_islands_too_small_for_the_merges():
    rings = generators.circles(300, 5, 0, 1.5)
    corners, corner = blobs([3] * 4, [[90, 90], [90, -90], [-90, 90], [-90, -90]])
    assert run(np.vstack([rings.X, corners / 10]), np.append(rings.y, 2 + corner), 6)[1] == 1


def test_valleys_are_sought_in_a_plane_among_many_columns():
    rings = generators.circles(400, 5, 0, 3)
    plane = np.linalg.qr(rng(0).normal(size=(6, 2)))[0]
    assert run(rings.X @ plane.T, rings.y, 2)[1] == 1


def test_valleys_are_sought_in_the_columns_shared_unit():
    assert run(*moons(300, 0.05, 0), 2)[0].model.preparation.shared_unit


def test_small_columns_are_noise_only_if_unrelated_to_the_large():
    X, noise = moons(300, 0.05, 0)[0], rng(0).normal(size=300)
    for small, large in ((noise, [0, 1]), (noise + X[:, 0], [])):
        values = table(np.column_stack([X, small / 100]))
        own = Preparation.fit(values, "auto", shared=False)
        assert _above_noise(own, own.transform(values)) == large


def test_gaussians_of_one_shape_do_not_cross():
    assert run(*blobs([100, 100], [[0, 0], [2.5, 0]]), 2)[0].chosen.method == "consensus"


def test_curves_are_no_crossing_gaussians():
    X, y = moons(240, 0.15, 1)
    X = np.vstack([X, 0.2 * blobs([80], [[30, 0]], 1)[0]])
    assert run(X, np.append(y, [2] * 80), 3)[1] > 0.9


def test_a_side_group_keeps_its_cluster_if_no_clear_one_needs_it():
    assert run(*blobs([400, 12], [[0] * 6, [8] * 6]), 2)[1] == 1


def test_side_groups_do_not_outrank_a_deep_valley():
    X, y = moons(300, 0.06, 0)
    found = select(table(np.vstack([X, 0.05 * blobs([4, 4], [[60, 60], [-60, 0]])[0]])), [2])
    assert adjusted_rand_index(y, found.labels[:300]) == 1


@pytest.mark.parametrize(("rows", "clear"), [(4, False), (5, True)])
def test_a_separation_needs_five_rows_on_each_side(rows, clear):
    assert separations(*blobs([50, rows], [[0], [30]]))[0].clear == clear


def test_bic_does_not_tile_a_curve():
    assert select(arc(2), range(1, 5)).k == 1


def test_two_parts_of_one_curve_are_seldom_good_evidence():
    assert sum(select(arc(seed), [2]).valleys for seed in range(20)) <= 4


def test_bic_does_not_split_islands():
    y = np.repeat([0, 1, 2], [200, 100, 100])
    sides, corners = np.array([[[4, 0.8], [0.8, 3], [1, 1]], [[0, 0], [0.5, 1.6], [2.6, 2]]])
    assert select(table(rng(1).uniform(size=(400, 2)) * sides[y] + corners[y]), range(1, 7)).k == 3


def test_bic_does_not_cut_through_a_blob():
    X, y = blobs([200] * 3, [[0, 0], [5.5, 0], [0, 5.5]])
    judge = Judge(Compact(X, X), X, 4)
    halved = np.where((y == 1) & (X[:, 1] > 0), 3, y)
    for labels, k in ((y, 3), (halved, 0)):
        assert _blobs(judge, [judge.marked(Candidate("tied", labels.max() + 1, labels))]) == k


def test_k_is_sought_to_twenty_and_further_if_valleys_suggest_it():
    tried = select(table(blobs([200], [[0] * 6])[0])).candidates
    assert max(one.k for one in tried) == 20
    found, ari = run(*blobs([20] * 25, 20 * np.indices((5, 5)).reshape(2, -1).T))
    assert (found.k, ari) == (25, 1)


def test_leaky_partitions_cannot_outvote_a_tight_one():
    X, y = moons(300, 0.12, 0)
    across = (X[:, 1] > 0.25).astype(int)
    choice = choose(Evidence(X), [across, across, y])
    assert (choice.chosen, any(choice.gaps)) == (2, False)


def test_a_far_row_is_beyond_twice_the_usual_reach_and_a_quarter_of_the_radius():
    for rows, limit in ((24, 2 * 2), (400, 100 / 4)):
        assert _limit(np.arange(float(rows))[:, None]) == pytest.approx(limit)
