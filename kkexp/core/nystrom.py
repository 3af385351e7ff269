"""Nyström's approximation of a kernel (Williams and Seeger, 2001): `n_landmarks=`."""

import numpy as np

from kkexp.core.arrays import Floats, cache_blocks
from kkexp.core.kernels import Kernel
from kkexp.core.memory_budget import GB, fits
from kkexp.core.points import Points
from kkexp.core.sampling import unsorted_sample, weighted_sample
from kkexp.core.spaces import Explicit
from kkexp.core.threads import parallel_map
from kkexp.errors import InputError

NEGLIGIBLE_EIGENVALUE = 1e-7
"""Directions whose eigenvalue is under this share of the second largest are dropped, to save time.

The largest is no guide, since it is mostly the mean of K, which tells no points apart.
"""

EIGENVALUE_ROUNDING = 1e-13
"""An eigenvalue under this share of the largest may be only rounding, and is dropped too."""


class Nystrom(Explicit):
    """The points, projected in feature space on the span of M landmarks.

    With U Λ Uᵀ the landmarks' kernel matrix, a point's features are K(x, landmarks) U / √Λ. This
    takes at most O(nM) memory and O(nM²) time. The landmarks are a fixed sample of the points, so
    all restarts share the features. With `weights`, it is drawn by weight.
    """

    def __init__(
        self,
        kernel: Kernel,
        rows: Points,
        weights: Floats | None,
        n_landmarks: int,
        memory: float | None,
    ) -> None:
        n = rows.shape[0]
        if weights is None:
            chosen = unsorted_sample(n, n_landmarks)
        else:
            chosen, _ = weighted_sample(weights, n_landmarks)
        self.landmarks = rows[chosen]
        eigendecomposition_floats = 4 * min(n, n_landmarks) ** 2
        _require_memory(eigendecomposition_floats, n_landmarks, memory)
        self.projection = _projection(kernel.block(self.landmarks, self.landmarks))
        width = self.projection.shape[1]
        _require_memory(n * width, n_landmarks, memory)
        features = np.empty((n, width))

        def project(block: slice) -> None:
            values = kernel.block(rows[block], self.landmarks)
            np.matmul(values, self.projection, out=features[block])

        parallel_map(project, cache_blocks(n, n_landmarks, min_rows=256))
        super().__init__(features)


def _projection(landmark_matrix: Floats) -> Floats:
    """Return U / √Λ, with a column for each eigenvalue that matters."""
    values, vectors = np.linalg.eigh(landmark_matrix)
    largest = values[-1]
    second = values[-2] if len(values) > 1 else largest
    is_kept = values > max(NEGLIGIBLE_EIGENVALUE * second, EIGENVALUE_ROUNDING * largest, 0)
    if not is_kept.any():
        raise InputError("this kernel has no positive eigenvalue. Leave out n_landmarks.")
    projection: Floats = vectors[:, is_kept] / np.sqrt(values[is_kept])
    return projection


def _require_memory(floats: int, n_landmarks: int, memory: float | None) -> None:
    if not fits(8 * floats, memory):
        raise InputError(
            f"n_landmarks={n_landmarks} needs {8 * floats / GB:.3g} GB, which is over the memory "
            "budget. Use fewer landmarks, or raise memory= (in GB)."
        )
