"""The triangle cuts of Piccialli, Sudoso and Wiegele (2022): finding them, and obeying them.

A triple (a, b, c) asks for T_aa + T_bc − T_ab − T_ac ≥ 0, where T_ab = Z_ab / (s_a s_b).
"""

from typing import Any

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks

NEW_PER_ROW = 15
"""The triples that a renewal adds for each row of the data. Each one slows every step."""

MOST_PER_ROW = 400
"""The most triples that there can be for each row, which keeps their memory linear in n."""

TRIED_AS_C = 200
"""How many rows are tried as c, for each a and b. A renewal costs this many times n²."""

GRADIENT_STEPS = 5
"""The steps of one projection. So few will do, since they start where the last one ended."""


class Triples:
    """Sorted triples (t, 3) and their multipliers y (t,), for the square roots s (n,) of weights.

    G has a row for each triple's form, scaled so that Z_aa counts 1, and a column for each of
    the `entries` of the flat lower triangle that some triple reads.
    """

    def __init__(self, s: Floats, rows: Ints, y: Floats) -> None:
        from scipy.sparse import csr_array

        self.s, self.rows, self.y = s, rows, y
        # A triple's four terms are at (a, a), (b, c), (a, b) and (a, c).
        i, j = rows[:, [0, 1, 0, 0]], rows[:, [0, 2, 1, 2]]
        flat_places = np.maximum(i, j) * len(s) + np.minimum(i, j)
        self.entries, columns = np.unique(flat_places.ravel(), return_inverse=True)
        columns = columns.astype(np.int32)
        row_starts = np.arange(0, flat_places.size + 1, 4, dtype=np.int32)
        magnitudes = s[rows[:, :1]] ** 2 / (s[i] * s[j])

        def matrix(factors: list[float]) -> Any:
            values = (magnitudes * factors).ravel()
            return csr_array((values, columns, row_starts), (len(y), len(self.entries)))

        self.G = matrix([1, 1, -1, -1])
        # An entry off the diagonal shares y with its mirror image.
        self.G_transposed = matrix([1, 0.5, -0.5, -0.5]).T
        off_diagonal = matrix([0, 1, 1, 1])
        self.step_sizes = 2 / (off_diagonal @ off_diagonal.sum(axis=0))
        # The triples of one a are consecutive, and make a group.
        _, self.group_starts, self.group_sizes = np.unique(
            rows[:, 0], return_index=True, return_counts=True
        )

    def project(self, v: Floats) -> Floats:
        """Return the nearest values to v, at `entries`, that are not negative and obey the triples.

        They are max(v + Gᵀy, 0) for the y ≥ 0 that makes them least, which an accelerated
        projected gradient approaches.
        """
        extrapolated = self.y
        for step in range(GRADIENT_STEPS):
            gradient = self.G @ self._values(v, extrapolated)
            y = self._descend(extrapolated, gradient)
            momentum = (step + 1) / (step + 4)
            extrapolated = y + momentum * (y - self.y)
            self.y = y
        return self._values(v, self.y)

    def _values(self, v: Floats, y: Floats) -> Floats:
        """Return max(v + Gᵀy, 0)."""
        values: Floats = self.G_transposed @ y
        values += v
        return np.maximum(values, 0, out=values)

    def _descend(self, y: Floats, gradient: Floats) -> Floats:
        """Return y after one step.

        Hundreds of triples share each Z_aa, which would force a tiny step. So the step sizes allow
        for the other entries only, and Newton's method finds how far the step raises each Z_aa.
        """
        uncorrected = y - self.step_sizes * gradient
        corrected = uncorrected
        sums_before = np.add.reduceat(y, self.group_starts)
        for _ in range(3):
            is_active = (corrected > 0).astype(float)
            rises = np.add.reduceat(uncorrected * is_active, self.group_starts) - sums_before
            rises /= 1 + np.add.reduceat(self.step_sizes * is_active, self.group_starts)
            corrected = uncorrected - self.step_sizes * np.repeat(rises, self.group_sizes)
        clipped: Floats = np.maximum(corrected, 0)
        return clipped

    def renewed(self, Z: Floats, rng: np.random.Generator) -> "Triples":
        """Return the triples that are in use, and some new ones that Z (n, n) violates."""
        n = len(Z)
        in_use = self.y > 0
        room = MOST_PER_ROW * n - in_use.sum()
        new = rng.permutation(violated(Z / np.outer(self.s, self.s), rng))[:room]
        rows = np.vstack([self.rows[in_use], new])
        y = np.append(self.y[in_use], np.zeros(len(new)))
        sorted_distinct = np.unique(rows @ [n * n, n, 1], return_index=True)[1]
        return Triples(self.s, rows[sorted_distinct], y[sorted_distinct])


def violated(exact_T: Floats, rng: np.random.Generator) -> Ints:
    """Return triples that T violates: for each a, a few b by squared violation, and the worst c."""
    T = (exact_T / exact_T.max()).astype(np.float32)
    T[np.abs(T) < 1e-20] = 0  # subnormal numbers are slow
    n = len(T)
    every = np.arange(n)
    triples = []
    for part in blocks(n, 16):  # these values of a share the rows that are tried as c
        tried = rng.permutation(n)[:TRIED_AS_C]
        columns = np.ascontiguousarray(T[:, tried])
        for a in every[part]:
            c = tried[(columns[a] - columns).argmax(axis=1)]  # for every b
            violations = (T[a] + T[a, c] - T[every, c] - T[a, a]).astype(float)
            all_differ = (every != a) & (c != a) & (c != every)
            b = np.flatnonzero((violations > 1e-6 * T[a, a]) & all_differ)
            # The least of these keys are a weighted draw without replacement.
            keys = rng.exponential(size=len(b)) / violations[b] ** 2
            b = b[np.argsort(keys)[:NEW_PER_ROW]]
            triples.append([np.full(len(b), a), np.minimum(b, c[b]), np.maximum(b, c[b])])
    return np.hstack(triples).T
