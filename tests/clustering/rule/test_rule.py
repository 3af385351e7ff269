import numpy as np
import pandas as pd
import pytest
from samples import blobs, run, table
from threadpoolctl import threadpool_limits

from kkexp.clustering.rule.borders import depth, separations, word
from kkexp.clustering.rule.compact import principal_axes
from kkexp.clustering.rule.result import Border
from kkexp.clustering.rule.rule import _deciding
from kkexp.clustering.rule.search import select
from kkexp.clustering.rule.valleys import Valleys
from kkexp.core.ari import adjusted_rand_index
from kkexp.data import generators
from kkexp.errors import InputError


def test_separation_of_a_cut_uniform_is_root_three():
    x = np.linspace(-2, 2, 800)[:, None]
    [border] = separations(x, (x[:, 0] > 0).astype(int))
    assert border.figure == pytest.approx(3**0.5, abs=0.01)
    assert border.needed == pytest.approx((3**0.5 + 2 / 200**0.5) * 800 / 797)


def test_depth_needs_more_points_on_both_sides():
    even = np.linspace(0, 1, 200)
    assert depth(even, even) < 0
    assert depth(even / 10, even) < 0
    assert depth(even + 0.1, even + 0.1) > 5


@pytest.mark.parametrize(
    ("figures", "gaps", "expected"),
    [
        ((1.5, 2, 2), False, "strong"),
        ((1, 2, 2), True, "strong"),
        ((1.4, 2, 2), False, "good"),
        ((0.9, 2, 2), False, "mixed"),
        ((0.9, 0.9, 2), True, "weak"),
    ],
)
def test_words(figures, gaps, expected):
    pairs = zip([(0, 1), (0, 2), (1, 2)], figures, strict=True)
    assert word([Border(pair, "depth", x, 1) for pair, x in pairs], lambda: gaps) == expected


def test_the_finest_clear_k_wins_in_any_order_and_on_any_threads():
    X, y = blobs([50] * 3, [[0] * 6, [3] * 6, [20] * 6])
    found, ari = run(X.round(1), y)
    assert (found.k, found.runner_up, ari, found.stability) == (3, 2, 1, None)
    assert [one.k for one in found.candidates if one.best] == list(range(1, 19))
    order = np.random.default_rng(0).permutation(150)
    one = select(table(X.round(1)), [7], sample=90)
    with threadpool_limits(2):
        other = select(table(X.round(1)[order, ::-1]), [7], sample=90)
    assert (other.labels == one.labels[order]).all()


@pytest.mark.parametrize("kind", ["uniform", "normal", "lognormal", "poisson"])
@pytest.mark.parametrize("columns", [1, 6])
def test_noise_is_one_cluster(kind, columns):
    X = getattr(np.random.default_rng(1), kind)(size=(100, columns))
    found = select(table(X), [1, 2, 3, 4])
    assert (found.k, found.evidence, found.valleys) == (1, "none", False)


def test_a_correlated_gaussian_is_one_cluster_or_a_stable_division():
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.95], [0.95, 1]], 150)
    assert select(table(X), [1, 2, 3]).k == 1
    found = select(table(X), [2])
    assert (found.evidence, found.weakest.clear) == ("weak", False)
    assert found.stability > 0.4


def test_what_is_no_single_cloud_is_divided():
    X = np.random.default_rng(0).standard_t(3, size=(300, 1)) * blobs([300], [[0] * 6])[0]
    found = select(table(X), [1, 2])
    assert (found.k, found.valleys) == (2, False)


def test_the_metric_is_learned():
    X, y = blobs([100, 100], [[0] * 6, [5, -5, 0, 0, 0, 0]])
    X += 3.5 * np.random.default_rng(1).normal(size=(200, 1))
    found, ari = run(X, y, 2)
    assert (found.chosen.method, ari > 0.95) == ("consensus", True)


def test_iris_needs_the_consensus():
    iris = generators.iris()
    found, ari = run(np.column_stack([iris.X, np.zeros(150)]), iris.y, 3)
    plain = next(one for one in found.candidates if one.method == "kmeans")
    assert adjusted_rand_index(iris.y[found.searched], plain.labels) < 0.7 < 0.85 < ari


@pytest.mark.parametrize("r2", [3, 1.5])
def test_rings_are_not_cut_into_arcs(r2):
    rings = generators.circles(400, 5, 0, r2)
    found, ari = run(rings.X, rings.y)
    assert (ari, found.evidence) == (1, "strong")


def test_moons_with_a_blurred_valley_win_by_their_leak():
    moons = generators.moons(300, 0, 0.12)
    found, ari = run(moons.X, moons.y, 2)
    assert (ari > 0.9, found.chosen.gaps) == (True, False)


def test_small_noise_columns_do_not_hide_moons():
    moons = generators.moons(300, 0, 0.05)
    found, ari = run(np.hstack([moons.X, 0.04 * blobs([300], [[0] * 3])[0]]), moons.y, 2)
    assert (ari, found.model.preparation.shared_unit) == (1, True)


def test_sparse_curves_are_parted_by_a_gap():
    x = np.linspace(0, 1, 50) ** 1.5
    X = np.column_stack([np.tile(x, 2), np.repeat([0, 0.075], 50)])
    found = select(table(X @ [[1, 1], [-1, 1]] + 1e-3 * blobs([100], [[0, 0]])[0]))
    assert (found.k, found.valleys) == (2, True)


def test_crossing_gaussians():
    X, y = blobs([150, 150], [[0, 0]] * 2)
    found, ari = run(X * np.array([[12, 1], [1, 12]])[y], y, 2)
    assert (found.chosen.method, ari > 0.7) == ("full", True)


def test_one_overlap_among_many_blobs_costs_no_border():
    centres = [[0, 0], [3.9, 0], [0, 5], [5, 5], [9, 1]]
    found, ari = run(*blobs([60] * 5, centres))
    assert (found.k, ari > 0.8) == (5, True)


@pytest.mark.parametrize(("extra", "method"), [(3, "consensus"), (12, "absorbed")])
def test_strays_and_side_groups_take_no_cluster(extra, method):
    X, y = blobs([200, 200, extra], [[0] * 6, [2.5] * 6, [30, -30] * 3])
    found = select(table(X), [2], scale="none")
    assert adjusted_rand_index(y[:400], found.labels[:400]) > 0.95
    assert found.chosen.method == method


def test_two_blobs_in_few_wide_rows():
    found, ari = run(*blobs([30, 30], [[0] * 200, [0.8] * 200]))
    assert (found.k, ari) == (2, 1)
    assert select(table(blobs([60], [[0] * 200])[0])).k == 1


def test_repeated_rows_are_clusters_unless_they_fill_a_grid():
    found = select(table([[0, 0], [1, 0], [0, 1]] * 10))
    assert (found.k, found.evidence) == (3, "strong")
    assert select(table([[0, 0], [1, 0], [0, 1], [1, 1]] * 10)).k == 1


def test_categories_alone():
    rng, y = np.random.default_rng(0), np.arange(120) % 2
    codes = np.where(rng.uniform(size=(120, 8)) < 0.85, y[:, None], 2)
    found = select(pd.DataFrame(np.array(list("abc"))[codes]).add_prefix("q"))
    assert adjusted_rand_index(y, found.labels) == 1


@pytest.mark.parametrize("n", [1, 2, 3, 5, 10])
def test_tiny_tables_get_exactly_k(n):
    values = table(np.random.default_rng(n).normal(size=(n, 2)))
    assert select(values).k == 1
    for k in {1, min(2, n), n}:
        assert len(set(select(values, [k]).labels)) == k
    with pytest.raises(InputError, match=f"k={n + 1}"):
        select(pd.concat([values, values]), [n + 1])


def test_exactly_k_even_if_the_sample_or_the_filling_hides_rows():
    values = table([[0.0]] * 300 + [[1], [2], [np.nan]])
    found = select(values, [4], sample=20)
    assert np.bincount(found.labels).tolist() == [300, 1, 1, 1]
    assert (found.model.predict(values)[0] == found.labels).all()


@pytest.mark.parametrize(("rows", "needed"), [(10, 1.5), (36, 1.5), (100, 2.5), (900, 3.5)])
def test_a_separation_in_thin_data_needs_a_valley_that_deepens_with_the_rows(rows, needed):
    separation = Border((0, 1), "separation", 2.1, 2)
    for valley, clear in ((needed - 0.1, False), (needed + 0.1, True)):
        assert _deciding(separation, Border((0, 1), "depth", valley, 3.5), rows).clear == clear


@pytest.mark.parametrize(("gap", "clear"), [(1.9, False), (2.1, True)])
def test_a_gap_is_twice_the_longest_step(gap, clear):
    line = np.concatenate([np.arange(10), 9 + gap + np.arange(10)])[:, None]
    [border] = Valleys(line, 2).borders(np.arange(20) // 10)
    assert (border.clear, border.measure) == (clear, "gap" if clear else "depth")


@pytest.mark.parametrize(("rows", "axes"), [(60, 15), (200, 30)])
def test_few_rows_get_few_axes(rows, axes):
    assert principal_axes(blobs([rows], [[0] * 100])[0]).shape == (100, axes)
