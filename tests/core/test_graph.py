import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from kkexp.core.graph import NeighbourGraph
from kkexp.core.neighbours import neighbour_distances

LINE = np.array([[0.0], [10], [1], [3], [11]])


def test_five_points_on_a_line():
    graph = NeighbourGraph(LINE)
    assert graph.nearest[0].tolist() == [0, 2, 3, 1, 4]
    assert graph.neighbour_distances(2).tolist() == [3, 7, 2, 3, 8]
    assert graph.neighbour_distances(99).tolist() == [11, 10, 10, 8, 11]
    assert graph.median_distance == 7.5
    order, parents, lengths = graph.spanning_tree
    assert order.tolist() == [0, 2, 3, 1, 4]
    assert parents.tolist() == [0, 3, 0, 2, 1]
    assert lengths.tolist() == [0, 7, 1, 2, 1]


@pytest.mark.parametrize("seed", range(3))
def test_the_tree_is_minimal_and_joins_the_pieces(seed):
    points = np.random.default_rng(seed).normal(size=(60, 3))
    points[:20] += 100
    graph = NeighbourGraph(points)
    least_total = minimum_spanning_tree(graph.distances).sum()
    assert graph.spanning_tree.lengths.sum() == pytest.approx(least_total)
    assert connected_components(graph.edges(3))[0] == 1


def test_padding_keeps_the_links_between_equal_rows():
    assert connected_components(NeighbourGraph(np.zeros((4, 2)), padding=1e-9).edges(1))[0] == 1


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("rank", [0, 1, 7])
def test_the_graph_and_the_core_mean_the_same_by_a_rank(rank, exact):
    points = np.random.default_rng(0).normal(size=(50, 3)) + 1e6
    wanted = NeighbourGraph(points).neighbour_distances(rank)
    assert neighbour_distances(points, points, rank, exact=exact) == pytest.approx(wanted, abs=1e-7)
    assert neighbour_distances(points[:0], points, rank, exact=exact).shape == (0,)
