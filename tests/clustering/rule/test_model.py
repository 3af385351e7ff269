import io

import numpy as np
import pytest
from methods import method_of
from samples import blobs, table

from kkexp.clustering.rule import among as extension
from kkexp.clustering.rule.among import select_among
from kkexp.clustering.rule.labeller import Labeller, outlier_limit
from kkexp.clustering.rule.selecting import select
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.problem import Problem
from kkexp.core.sampling import sample
from kkexp.data import generators
from kkexp.data.preparation import Preparation


def reopened(model):
    file = io.BytesIO()
    np.savez(file, **model.to_arrays())
    return Labeller.from_arrays(np.load(io.BytesIO(file.getvalue()), allow_pickle=False))


def among(X, methods, most=3000):
    values, some = table(X), X[sample(len(X), most)]
    fits = [(method, Problem(some, method).best(range(3)).labels) for method in methods]
    return select_among(values, Preparation.fit(values, "none"), fits), fits


@pytest.mark.parametrize(("most", "how"), [(None, "all"), (100, "mixture")])
def test_fitted_rows_keep_their_clusters_and_new_ones_get_one(most, how):
    values = table(generators.blobs(200, 0, 6.0, 5, 3).X).assign(kind=["a", "b", None, "c"] * 50)
    values.iloc[::7, 0] = np.nan
    found = select(values, [4], sample=most)
    model = reopened(found.model)
    labels, unusual = model.predict(values.iloc[::-1, ::-1])
    assert (labels[::-1] == found.labels).all()
    assert (unusual[::-1] == found.unusual).all()
    assert (found.extension, len(found.searched)) == (how, most or 200)
    assert model.predict(values.assign(kind="new", x1=np.nan))[0].max() < 4
    assert len(model.predict(values[:0])[0]) == 0


def test_rings_extend_by_neighbours_and_their_middle_is_unusual():
    rings = generators.circles(900, 5, 0.05, 3)
    found = select(table(rings.X), [2], sample=300)
    assert (adjusted_rand_index(rings.y, found.labels), found.extension) == (1, "neighbour")
    assert found.unusual.mean() < 0.01
    new = table([[0, 0], [5, 0], [1e6, 0], [0, 1], [0, 3.0]])
    assert reopened(found.model).predict(new)[1].tolist() == [True, True, True, False, False]


def test_only_the_wild_row_is_unusual_and_typical_rows_are_central():
    X = np.random.default_rng(0).normal(size=(300, 5)) + 8 * (np.arange(300) >= 100)[:, None]
    X[7, 2] = 1e6
    found = select(table(X), [2])
    assert np.flatnonzero(found.unusual).tolist() == [7]
    assert np.bincount(found.labels).tolist() in ([200, 100], [201, 99])
    assert np.linalg.norm(X[found.typical[0]] - 8, axis=1).max() < 1.2


@pytest.mark.parametrize(("exact", "how"), [(20_000, "solver"), (100, "centres")])
def test_a_named_method_labels_all_rows_as_extend_does(monkeypatch, exact, how):
    monkeypatch.setattr(extension, "MOST_EXACT", exact)
    X = np.random.default_rng(0).uniform(size=(400, 2))
    found, [(method, labels)] = among(X, [method_of(k=3, h=0.4, solver="refined")], 60)
    assert adjusted_rand_index(extension.extend(X, labels, method, None)[0], found.labels) == 1
    assert (reopened(found.model).predict(table(X))[0] == found.labels).all()
    assert bool(found.model.exceptions.size) == (how == "solver")
    assert (found.extension, found.evidence) == (how, "weak")
    assert 0 < found.stability < 1


def test_named_methods_are_chosen_by_leak_and_k_by_the_score():
    rings = generators.circles(400, 5, 0.05, 3)
    methods = [method_of(k=k, h=h, cut="normalized") for k in (2, 3) for h in (9.0, 0.3)]
    found, _ = among(rings.X, methods)
    assert [one.chosen for one in found.candidates] == [False, True, False, False]
    assert (found.k, found.runner_up, found.evidence) == (2, 3, "strong")
    assert found.labels.tolist() == rings.y.tolist()  # the earlier cluster wins the tie


def test_the_thin_edge_of_a_gaussian_is_not_unusual():
    values = table(np.random.default_rng(0).normal(size=(600, 2)))
    model = Labeller(
        Preparation.fit(values, "none"), values.to_numpy(), np.zeros(600, int), np.arange(1)
    )
    assert model.predict(values)[1].mean() < 0.01


def test_a_far_row_is_beyond_twice_the_usual_distance_and_a_quarter_of_the_radius():
    for rows, limit in ((24, 2 * 2), (400, 100 / 4)):
        assert outlier_limit(np.arange(float(rows))[:, None]) == pytest.approx(limit)


def test_a_new_row_with_a_blank_cell_goes_by_its_other_cells():
    X, _ = blobs([120, 40], [[0, 0], [30, 10]])
    model = reopened(select(table(X), [2]).model)
    assert model.predict(table([[np.nan, 10], [np.nan, 0]]))[0].tolist() == [1, 0]
