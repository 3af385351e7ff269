import numpy as np
import pytest
from sklearn.decomposition import PCA

from kkexp.data.scene import _pca


@pytest.mark.parametrize("shape", [(3, 3), (20, 50), (600, 4), (600, 50), (40, 51)])
def test_the_plane_is_that_of_the_first_two_principal_components(shape):
    X = np.random.default_rng(0).lognormal(size=shape)
    pca = PCA(2)
    points, shares = _pca(X)
    assert points == pytest.approx(pca.fit_transform(X), abs=1e-8)
    assert shares == pytest.approx(pca.explained_variance_ratio_)
