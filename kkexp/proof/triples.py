"""The triangle cuts of Piccialli, Sudoso and Wiegele (2022): finding them, and obeying them.

A triple (a, b, c) asks for T_aa + T_bc − T_ab − T_ac ≥ 0, where T_ab = Z_ab / (s_a s_b).
"""

import numpy as np
from scipy.sparse import csr_array

from kkexp.core.arrays import Floats, Ints

P = dict(new=20, inner=3, newton=3, cols=400)


class Triples:
    """Triples (t, 3), sorted, with multipliers y (t,). Each is scaled by w_a, so Z_aa counts 1."""

    def __init__(self, s: Floats, rows: Ints, y: Floats) -> None:
        self.s, self.rows, self.y = s, rows, y
        n, (a, b, c) = len(s), rows.T
        first, second = np.column_stack([a, b, a, a]), np.column_stack([a, c, b, c])
        places = np.maximum(first, second) * n + np.minimum(first, second)
        self.entries, columns = np.unique(places.ravel(), return_inverse=True)
        values = s[a, None] ** 2 / (s[first] * s[second]) * [1, 1, -1, -1]
        layout = columns.astype(np.int32), np.arange(0, places.size + 1, 4, dtype=np.int32)
        shape = len(rows), len(self.entries)
        self.forms = csr_array((values.ravel(), *layout), shape)
        self.spread = csr_array(((values * [1, 0.5, 0.5, 0.5]).ravel(), *layout), shape).T
        sides = csr_array((np.abs(values * [0, 1, 1, 1]).ravel(), *layout), shape)
        self.step = 2 / (sides @ sides.sum(axis=0))
        _, self.starts, self.counts = np.unique(a, return_index=True, return_counts=True)

    def project(self, v: Floats) -> Floats:
        """Return v + Gᵀy at `entries`, after moving y towards the least ‖max(v + Gᵀy, 0)‖."""
        y = ahead = self.y
        for turn in range(P["inner"]):
            free = ahead - self.step * (self.forms @ np.maximum(v + self.spread @ ahead, 0))
            before = np.add.reduceat(ahead, self.starts)
            new = free
            for _ in range(P["newton"]):
                active = new > 0
                rise = np.add.reduceat(free * active, self.starts) - before
                rise /= 1 + np.add.reduceat(self.step * active, self.starts)
                new = free - self.step * np.repeat(rise, self.counts)
            np.maximum(new, 0, out=new)
            y, ahead = new, new + (turn + 1) / (turn + 4) * (new - y)
        self.y = y
        moved: Floats = v + self.spread @ y
        return moved

    def renewed(self, Z: Floats, rng: np.random.Generator) -> "Triples":
        """Return the triples in use, and some new ones that Z violates."""
        n, used = len(Z), self.y > 0
        rows = np.vstack([self.rows[used], violated(Z / np.outer(self.s, self.s), rng)])
        y = np.concatenate([self.y[used], np.zeros(len(rows) - used.sum())])
        kept = np.unique(rows @ [n * n, n, 1], return_index=True)[1]
        return Triples(self.s, rows[kept], y[kept])


def violated(T: Floats, rng: np.random.Generator) -> Ints:
    """Return violated triples: for each a, a few b drawn by squared violation, with the worst c."""
    n, single = len(T), (T / T.max()).astype(np.float32)
    found, every = [], np.arange(n)
    for group in np.array_split(rng.permutation(n), -(-n // 16)):
        some = rng.permutation(n)[: P["cols"]]
        columns = np.ascontiguousarray(single[:, some])
        for a in group:
            c = some[(columns[a] - columns).argmax(axis=1)]
            excess = single[a] + single[a, c] - single[every, c] - single[a, a]
            b = np.flatnonzero((excess > 1e-6 * single[a, a]) & (c != every) & (c != a) & (every != a))
            b = b[np.argsort(rng.exponential(size=len(b)) / excess[b].astype(float) ** 2)[: P["new"]]]
            found.append(np.column_stack([np.full(len(b), a), np.minimum(b, c[b]), np.maximum(b, c[b])]))
    return np.vstack(found)
