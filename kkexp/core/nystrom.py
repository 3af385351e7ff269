"""Nyström's approximation (Williams and Seeger, 2001): features from M landmark points."""

import numpy as np

from kkexp.core.arrays import CACHE_FLOATS, Floats, blocks
from kkexp.core.kernels import Kernel
from kkexp.core.machine import GB, each, fits
from kkexp.core.neighbours import drawn
from kkexp.core.spaces import Explicit
from kkexp.errors import InputError

NEGLIGIBLE = 1e-7
"""Eigenvalues under this share of the second are dropped. The first is mostly the mean of K."""


class Nystrom(Explicit):
    """Points projected on the span of the landmarks: O(nM) memory and O(nM²) time, at most.

    The landmarks are the same uniform draw for every seed, so all restarts share the features.
    """

    def __init__(self, kernel: Kernel, rows: Floats, count: int, memory: float | None) -> None:
        n = len(rows)
        self.landmarks = rows[drawn(n, count)]
        self._check(4 * len(self.landmarks) ** 2, count, memory)
        values, vectors = np.linalg.eigh(kernel.block(self.landmarks, self.landmarks))
        kept = values > max(NEGLIGIBLE * values[-2:][0], 1e-13 * values[-1], 0)
        if not kept.any():
            raise InputError("this kernel has no positive eigenvalue. Leave out n_landmarks.")
        self.projection = vectors[:, kept] / np.sqrt(values[kept])
        self._check(n * int(kept.sum()), count, memory)
        features = np.empty((n, kept.sum()))

        def project(part: slice) -> None:
            np.matmul(kernel.block(rows[part], self.landmarks), self.projection, out=features[part])

        each(project, blocks(n, max(256, 2 * CACHE_FLOATS // count)))
        super().__init__(features)

    @staticmethod
    def _check(floats: int, count: int, memory: float | None) -> None:
        if not fits(8 * floats, memory):
            raise InputError(
                f"n_landmarks={count} needs {8 * floats / GB:.3g} GB, which is over the memory "
                "budget. Use fewer landmarks, or raise memory= (in GB)."
            )
