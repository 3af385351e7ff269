"""Peng and Wei's (2007) semidefinite relaxation with triangle cuts, solved by ADMM.

Two copies of the partition matrix are pulled together. Z has a partition's spectrum, X obeys the
pairs and triples, and N = ρ(X − V) is a valid certificate after every step. Symmetric matrices
are kept as their lower triangles, which BLAS reads as the upper triangles of their transposes.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import blas, eigh, qr

from kkexp.core.arrays import Floats, Ints
from kkexp.proof.triples import P, Triples

P.update(over=1.6, spare=8, rho=4, ratio=3, bal=1)


def whole(lower: Floats) -> Floats:
    """Return the symmetric matrix with this lower triangle."""
    return lower + np.tril(lower, -1).T


def shares(values: Floats, total: int) -> Floats:
    """Shift the values and clip them to [0, 1], so that they sum to `total`."""
    shifts = np.sort(np.concatenate([values, values - 1]))
    sums = np.clip(values - shifts[:, None], 0, 1).sum(axis=1)
    clipped: Floats = np.clip(values - np.interp(-total, -sums, shifts), 0, 1)
    return clipped


class Estimate(NamedTuple):
    """The candidate's distance to the bound, the best τ, and by how much that proves uniqueness."""

    gap: float
    tau: float
    lead: float


class Relaxation:
    """The search for N, given the kernel matrix K (n, n), weights (n,) and a candidate (n,)."""

    def __init__(self, K: Floats, weights: Floats, labels: Ints) -> None:
        self.n, self.k, self.weights = len(K), int(labels.max()) + 1, weights
        self.s = np.sqrt(weights)
        self.u = self.s / np.linalg.norm(self.s)
        self.rng = np.random.default_rng(0)
        A = self._without_u(K * self.s * self.s[:, None])
        self.A = A - np.trace(A) / max(self.n - 1, 1) * (np.eye(self.n) - np.outer(self.u, self.u))
        values, self.vectors = self._leading(self.A, self.k + P["spare"])
        self.scale = max(values.max(), 1e-140)
        self.rho = P["rho"] * self.scale
        self.triples = Triples(self.s, np.empty((0, 3), int), np.empty(0))
        self.X, self.V, self.work = np.zeros((3, self.n, self.n))
        self.tau, self.res = 0.0, (1,1)
        self.aim_at(labels)
        self.restart()
        self.factor = self.candidate

    def _without_u(self, M: Floats) -> Floats:
        M -= np.outer(self.u, self.u @ M)
        M -= np.outer(M @ self.u, self.u)
        return M

    def _leading(self, M: Floats, count: int) -> tuple[Floats, Floats]:
        """Return the largest eigenvalues of M on the complement of u, ascending, with vectors."""
        M = self._without_u(M.copy())
        M -= (2 * np.linalg.norm(M) or 1.0) * np.outer(self.u, self.u)
        values, vectors = eigh(M, subset_by_index=(max(1, self.n - count), self.n - 1))
        return values, vectors

    def aim_at(self, labels: Ints) -> None:
        """Make this partition the candidate."""
        self.labels, sizes = labels, np.bincount(labels, self.weights)
        self.candidate = np.eye(self.k)[labels] * self.s[:, None] / np.sqrt(sizes)
        self.least_distance = self.weights.min() / sizes.max()
        self.explained = float(np.sum(self.candidate * (self.A @ self.candidate)))
        self.handicap(self.tau)

    def handicap(self, tau: float) -> None:
        self.tau = tau
        self.pull = np.tril(self.A - tau * self.candidate @ self.candidate.T) / self.rho

    def restart(self) -> None:
        """Move X to the candidate, and keep N."""
        self.V -= self.X
        self.X[:] = np.tril(self.candidate @ self.candidate.T)
        self.V += self.X

    def step(self) -> None:
        X, V, work = self.X, self.V, self.work
        np.subtract(X, V, out=work)
        work += X
        work += self.pull
        self.factor = self._nearest_spectrum(work)
        blas.daxpy(X.ravel(), V.ravel(), a=-P["over"])
        blas.dsyrk(P["over"], self.factor, 1.0, V.T, overwrite_c=True)
        np.maximum(V, 0, out=X)
        if len(entries := self.triples.entries):
            X.ravel()[entries] = np.maximum(self.triples.project(V.ravel()[entries]), 0)

    def _nearest_spectrum(self, lower: Floats) -> Floats:
        """Return F, where FFᵀ is the nearest Z, by one Rayleigh-Ritz step from the last one."""
        tried = np.column_stack([self.u, self.vectors, blas.dsymm(1.0, lower.T, self.vectors)])
        basis = qr(tried, mode="economic", check_finite=False)[0][:, 1:]
        values, turn = np.linalg.eigh(basis.T @ blas.dsymm(1.0, lower.T, basis))
        share = shares(values, self.k - 1)
        rank = np.count_nonzero(share)
        self.vectors = basis @ turn[:, -rank - P["spare"] :]
        return np.column_stack([self.u, self.vectors[:, -rank:] * np.sqrt(share[-rank:])])

    def run(self, steps: int) -> None:
        """Take some steps, and then balance ρ."""
        for _ in range(steps - 1):
            self.step()
        before = self.X.copy()
        self.step()
        Z, norm = np.tril(self.factor @ self.factor.T), np.linalg.norm
        primal = norm(Z - self.X) * norm(self.X - self.V)
        dual = norm(self.X - before) * norm(Z) * P["bal"]
        self.res = norm(Z - self.X), norm(self.X - before)
        if max(primal, dual) > P["ratio"] * min(primal, dual):
            change = 2 if primal > dual else 0.5
            self.rho *= change
            self.pull /= change
            self.triples.y /= change
            self.V[:] = self.X - (self.X - self.V) / change

    def add_triples(self) -> None:
        self.triples = self.triples.renewed(whole(self.X), self.rng)

    def estimate(self) -> Estimate:
        """Say what the checker would find for the present N, but for its margin."""
        N = self.rho * whole(self.X - self.V)
        M = self.A + N
        values, vectors = self._leading(M, self.vectors.shape[1] + self.k)
        owed = self.u @ N @ self.u - self.explained
        basis = qr(np.column_stack([self.u, vectors, self.candidate]), mode="economic")[0][:, 1:]
        small, along = basis.T @ M @ basis, basis.T @ self.candidate
        taus = self.scale * 2.0 ** np.arange(-40, 1)
        tops = np.linalg.eigvalsh(small - taus[:, None, None] * (along @ along.T))[:, 1 - self.k :]
        leads = taus * (self.least_distance - self.k + 1) - owed - tops.sum(axis=1)
        return Estimate(owed + values[1 - self.k :].sum(), taus[leads.argmax()], leads.max())

    def multipliers(self) -> dict[str, Any]:
        """Return the present N as a certificate's arrays."""
        pairs, triples = self.X - self.V, self.triples
        pairs.ravel()[triples.entries] -= triples.spread @ triples.y
        rows, y = triples.rows[triples.y > 0], triples.y[triples.y > 0]
        return {
            "pairs": self.rho * whole(np.maximum(pairs, 0)),
            "triples": rows,
            "multipliers": self.rho * y * self.s[rows[:, 0]] ** 2,
        }
