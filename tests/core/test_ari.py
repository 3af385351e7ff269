import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from kkexp.core.ari import adjusted_rand_index


def agree(a, b):
    a, b = np.array(a), np.array(b)
    return adjusted_rand_index(a, b) == pytest.approx(adjusted_rand_score(a, b), abs=1e-12)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 30)), min_size=1))
def test_any_labelings(pairs):
    assert agree(*zip(*pairs, strict=True))


@pytest.mark.parametrize("a", [[0, 0, 0, 0], [0, 1, 2, 3], [0, 0, 1, 1]])
@pytest.mark.parametrize("b", [[5, 5, 5, 5], [3, 2, 1, 0], [0, 1, 0, 1]])
def test_degenerate_labelings(a, b):
    assert agree(a, b)


def test_very_long_labelings():
    rng = np.random.default_rng(0)
    a = rng.integers(2, size=2_000_000).astype(np.int8)
    assert agree(a, np.where(rng.random(len(a)) < 0.1, 1 - a, a).astype(np.int8))
