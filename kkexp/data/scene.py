"""A sample of the points in a plane, for a picture."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.core.points import Points, is_sparse
from kkexp.core.sampling import sample
from kkexp.core.threads import all_cores
from kkexp.data.dataset import Dataset

MOST_POINTS = 5000
"""A scatter plot of more points than this is a blot, and a large file."""

MOST_COLUMNS_FOR_SVD = 50
"""Up to here a full SVD takes milliseconds, where importing scikit-learn's PCA takes a second."""

GRID = 160
"""The steps along each axis at which a boundary is found. Its line then looks smooth."""


@dataclass
class Descent:
    """A run's labels of a scene's points, and its objective: at its start and after each round."""

    seed: int
    ari: float  # at its end
    labels: list[Ints]
    objectives: list[float]


@dataclass
class Scene:
    """A sample of the points in a plane (m, 2), with their clusters and true classes."""

    points: Floats
    features: tuple[str, ...]
    shares: list[float]  # of the variance, if the plane is by PCA
    labels: Ints
    truth: Ints | None
    classes: tuple[str, ...]
    scores: Floats | None = None  # (GRID, GRID, k) on the grid: the least is the nearest centre
    kernel: Floats | None = None
    descents: Sequence[Descent] = ()

    @classmethod
    def of(cls, data: Dataset, labels: Ints, most: int = MOST_POINTS) -> "Scene":
        """Project at most so many of the points. One feature is drawn against the row number."""
        rows = sample(data.n_points, most)
        with all_cores(False):  # NumPy's and SciPy's threads would wait for each other
            if data.is_kernel_matrix:
                points, shares = _kernel_pca(_dense(data.X[rows][:, rows]))
            elif data.X.shape[1] > 2:
                points, shares = _pca(data.X[rows])
            else:
                points, shares = np.column_stack([_dense(data.X[rows]), rows])[:, :2], []
        truth = None if data.y is None else data.y[rows]
        return cls(points, data.features, shares, labels[rows], truth, data.classes)

    @property
    def grid(self) -> Floats:
        """Steps along each axis (2, GRID). They have one scale, unless that flattens a plot."""
        spans = np.ptp(self.points, axis=0)
        middle = self.points.min(axis=0) + spans / 2
        if len(self.features) > 1 and spans.max() < 5 * spans.min():
            widths = np.full(2, spans.max())
        else:
            widths = np.where(spans > 0, spans, 1)
        grid: Floats = middle[:, None] + np.outer(widths, np.linspace(-0.55, 0.55, GRID))
        return grid


def _dense(X: Points) -> Floats:
    array: Floats = X.toarray() if is_sparse(X) else X
    return array


def _pca(X: Points) -> tuple[Floats, list[float]]:
    """Return the first two principal components, and their shares of the variance."""
    if is_sparse(X):  # centring would make it dense, and its products give the same components
        return _kernel_pca(_dense(X @ X.T))
    centred = X - X.mean(axis=0)
    if X.shape[1] > MOST_COLUMNS_FOR_SVD:
        from sklearn.decomposition import PCA

        pca = PCA(2, random_state=0)
        return pca.fit_transform(centred), pca.explained_variance_ratio_.tolist()

    _, lengths, all_axes = np.linalg.svd(centred, full_matrices=False)
    axes = all_axes[:2]
    axes *= np.sign(axes[[0, 1], np.abs(axes).argmax(axis=1)])[:, None]  # main loadings positive
    shares = lengths**2 / (np.sum(lengths**2) or 1.0)
    return centred @ axes.T, shares[:2].tolist()


def _kernel_pca(K: Floats) -> tuple[Floats, list[float]]:
    """The same in a kernel's feature space. Of an indefinite matrix, the positive part counts."""
    from scipy.linalg import eigh

    centred = K - K.mean(axis=0) - K.mean(axis=1)[:, None] + K.mean()
    values, vectors = eigh(centred, subset_by_index=[len(K) - 2, len(K) - 1])
    values = np.maximum(values[::-1], 0)
    total = max(np.trace(centred), values.sum()) or 1.0
    return vectors[:, ::-1] * np.sqrt(values), (values / total).tolist()
