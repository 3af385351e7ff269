import numpy as np
import pytest

import kkexp
from kkexp import KernelKMeans
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.bandwidth import Evidence, choose
from kkexp.data import generators

LINE = np.array([0, 1, 2, 3, 4, 30, 31, 32, 33, 34, 200.0])[:, None]
RINGS = generators.circles(400, 5, 0, 3)


def test_islands_are_set_apart_and_a_lone_point_is_no_island():
    halves = np.arange(11) // 5
    assert Evidence(LINE[:10]).all_islands(halves[:10])
    assert not Evidence(LINE[:10]).all_islands(np.arange(10) // 6)
    assert not Evidence(LINE).all_islands(halves)
    assert not Evidence(np.array([[0], [1], [3], [4.0]])).all_islands(np.array([0, 0, 1, 1]))


def test_many_copies_of_one_point_are_an_island():
    for copies, expected in ((2, False), (8, True)):
        X = np.concatenate([LINE[:5], LINE[[10] * copies]])
        assert Evidence(X).all_islands((X[:, 0] > 9).astype(int)) == expected


def test_cutting_off_an_outlier_leaks_more_than_a_valley():
    X = np.concatenate([np.linspace(0, 1, 30), np.linspace(1.1, 2, 30), [50]])[:, None]
    rows = np.arange(61)
    partitions = [(rows >= first).astype(int) for first in (60, 15, 30)]
    choice = choose(Evidence(X), partitions)
    assert choice.chosen == 2
    assert choice.leaks[0] > choice.leaks[1] > choice.leaks[2]


@pytest.mark.parametrize("kernel", ["gaussian", "laplacian", "local"])
@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_auto_does_not_depend_on_the_units(kernel, cut):
    X = generators.iris().X
    one, other = (KernelKMeans(3, kernel=kernel, cut=cut, h="auto").fit(X * f) for f in (1, 2540))
    assert one.labels_.tolist() == other.labels_.tolist()
    assert other.h_ == pytest.approx(one.h_ * (1 if kernel == "local" else 2540), rel=1e-5)


def test_auto_finds_the_rings_and_agrees_with_the_runner():
    model = KernelKMeans(2, h="auto").fit(RINGS.X)
    assert adjusted_rand_index(RINGS.y, model.labels_) == 1
    table = kkexp.run("h=auto,3.0").tables["bandwidth"]
    assert table["h"].tolist() == ["auto", 3.0]
    assert (table["h_chosen"][0], table["ari_selected"][0]) == (model.h_, 1)


@pytest.mark.parametrize("points", [[0, 1], [0, 0, 0, 5, 5, 5], [0, 1, 10, 11]])
@pytest.mark.parametrize("kernel", ["gaussian", "local"])
@pytest.mark.parametrize("cut", ["none", "normalized"])
def test_auto_on_a_handful_of_points(points, kernel, cut):
    model = KernelKMeans(2, kernel=kernel, cut=cut, h="auto").fit(np.array(points)[:, None])
    assert adjusted_rand_index(np.arange(len(points)) * 2 // len(points), model.labels_) == 1
