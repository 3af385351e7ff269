"""The triangle cuts of Piccialli, Sudoso and Wiegele (2022): finding them, and obeying them.

A triple (a, b, c) asks for T_aa + T_bc − T_ab − T_ac ≥ 0, where T_ab = Z_ab / (s_a s_b).
"""

import numpy as np

from kkexp.core.arrays import Floats, Ints, blocks

NEW, KEPT = 15, 400
"""For each row of the data: the triples that a renewal adds, and the most that there can be."""

TRIED = 200
"""How many rows are tried as c, for each a and b. A renewal costs this many times n²."""

TURNS = 5
"""Gradient steps for one projection. They start where the last projection ended."""


class Triples:
    """Sorted triples (t, 3) and their multipliers y (t,), for the square roots s (n,) of weights.

    G has a row for each triple's form, scaled so that Z_aa counts 1, and a column for each of
    the `entries` of the flat lower triangle that some triple reads.
    """

    def __init__(self, s: Floats, rows: Ints, y: Floats) -> None:
        from scipy.sparse import csr_array

        self.s, self.rows, self.y = s, rows, y
        first, second = rows[:, [0, 1, 0, 0]], rows[:, [0, 2, 1, 2]]
        places = np.maximum(first, second) * len(s) + np.minimum(first, second)
        self.entries, columns = np.unique(places.ravel(), return_inverse=True)
        layout = columns.astype(np.int32), np.arange(0, places.size + 1, 4, dtype=np.int32)
        sizes, shape = s[rows[:, :1]] ** 2 / (s[first] * s[second]), (len(y), len(self.entries))
        self.G, halved, sides = (
            csr_array(((sizes * signs).ravel(), *layout), shape)
            for signs in ([1, 1, -1, -1], [1, 0.5, -0.5, -0.5], [0, 1, 1, 1])
        )
        self.spread = halved.T  # Gᵀ: an entry off the diagonal shares y with its mirror image
        self.stride = 2 / (sides @ sides.sum(axis=0))
        _, self.starts, self.counts = np.unique(rows[:, 0], return_index=True, return_counts=True)

    def project(self, v: Floats) -> Floats:
        """Return the nearest values to v, at `entries`, that are not negative and obey the triples.

        They are max(v + Gᵀy, 0) for the y ≥ 0 that makes them least, which an accelerated
        projected gradient approaches.
        """
        ahead = self.y
        for turn in range(TURNS):
            y = self._descend(ahead, self.G @ np.maximum(v + self.spread @ ahead, 0))
            self.y, ahead = y, y + (turn + 1) / (turn + 4) * (y - self.y)
        nearest: Floats = np.maximum(v + self.spread @ self.y, 0)
        return nearest

    def _descend(self, y: Floats, gradient: Floats) -> Floats:
        """Return y after one step.

        Hundreds of triples share each Z_aa, which would force a tiny stride. So the stride allows
        for the other entries only, and Newton's method finds how far the step raises each Z_aa.
        """
        moved = free = y - self.stride * gradient
        before = np.add.reduceat(y, self.starts)
        for _ in range(3):
            active = (moved > 0).astype(float)
            rise = np.add.reduceat(free * active, self.starts) - before
            rise /= 1 + np.add.reduceat(self.stride * active, self.starts)
            moved = free - self.stride * np.repeat(rise, self.counts)
        clipped: Floats = np.maximum(moved, 0)
        return clipped

    def renewed(self, Z: Floats, rng: np.random.Generator) -> "Triples":
        """Return the triples that are in use, and some new ones that Z (n, n) violates."""
        n, used = len(Z), self.y > 0
        new = rng.permutation(violated(Z / np.outer(self.s, self.s), rng))[: KEPT * n - used.sum()]
        rows, y = np.vstack([self.rows[used], new]), np.append(self.y[used], np.zeros(len(new)))
        distinct = np.unique(rows @ [n * n, n, 1], return_index=True)[1]
        return Triples(self.s, rows[distinct], y[distinct])


def violated(exact: Floats, rng: np.random.Generator) -> Ints:
    """Return triples that T violates: for each a, a few b by squared violation, and the worst c."""
    T = (exact / exact.max()).astype(np.float32)
    T[np.abs(T) < 1e-20] = 0  # subnormal numbers are slow
    every, found = np.arange(len(T)), []
    for part in blocks(len(T), 16):
        tried = rng.permutation(len(T))[:TRIED]
        columns = np.ascontiguousarray(T[:, tried])
        for a in every[part]:
            c = tried[(columns[a] - columns).argmax(axis=1)]
            excess = (T[a] + T[a, c] - T[every, c] - T[a, a]).astype(float)
            b = np.flatnonzero((excess > 1e-6 * T[a, a]) & (every != a) & (c != a) & (c != every))
            b = b[np.argsort(rng.exponential(size=len(b)) / excess[b] ** 2)[:NEW]]
            found.append([np.full(len(b), a), np.minimum(b, c[b]), np.maximum(b, c[b])])
    return np.hstack(found).T
