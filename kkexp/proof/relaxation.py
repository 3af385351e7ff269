"""Peng and Wei's (2007) semidefinite relaxation with triangle cuts, solved by ADMM.

Two copies of the partition matrix are pulled together. Z has a partition's spectrum, and X is the
nearest matrix to V that obeys the pairs and triples. So N = ρ(X − V) is valid after every step.
The letters are the checker's. X and V are kept as their lower triangles, which BLAS reads as the
upper triangles of their transposes.
"""

from typing import Any, NamedTuple

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.proof.triples import Triples

OVERSHOOT = 1.6
"""ADMM's over-relaxation."""

SPARE = 5
"""Eigenvectors that are followed beyond Z's rank."""


class Estimate(NamedTuple):
    """What the checker would find, but for its margin."""

    gap: float  # from the candidate's objective down to L(A)
    handicapped_gap: float  # down to L(A − handicap × Z₀)
    tau: float  # the best one
    lead: float  # by how much that τ proves uniqueness, if it is positive


class Relaxation:
    """The search for N, given a kernel matrix (n, n), weights (n,) and labels with 1 < k < n.

    A step costs O(n² × Z's rank), and O(1) for each triple.
    """

    def __init__(self, K: Floats, weights: Floats, labels: Ints) -> None:
        n, self.k, self.weights, self.s = len(K), int(labels.max()) + 1, weights, np.sqrt(weights)
        self.u, self.rng = self.s / np.linalg.norm(self.s), np.random.default_rng(0)
        # Neither A's part along u nor a multiple of the identity tells two partitions apart.
        A = self._without_u(K * self.s * self.s[:, None])
        self.A = A - np.trace(A) / (n - 1) * (np.eye(n) - np.outer(self.u, self.u))
        values, self.vectors = self._leading(self.A, self.k + SPARE)
        self.scale = max(float(values[-1]), 1e-140)
        self.rho, self.handicap = self.scale, 0.0
        self.triples = Triples(self.s, np.empty((0, 3), int), np.empty(0))
        self.X, self.V, self.work = np.zeros((3, n, n))
        self.aim_at(labels)
        self.restart()

    def aim_at(self, labels: Ints) -> None:
        """Make these labels the candidate: Z₀ is `candidate` times its transpose."""
        sizes = np.bincount(labels, self.weights)
        self.candidate = np.eye(self.k)[labels] * self.s[:, None] / np.sqrt(sizes)
        self.least_distance = self.weights.min() / sizes.max()
        self.explained = self.explained_by(self.candidate)

    def explained_by(self, factor: Floats) -> float:
        """Return ⟨A, Z⟩ for Z = factor factorᵀ. The objective is a constant less this."""
        return float(np.sum(factor * (self.A @ factor)))

    def restart(self) -> None:
        """Move Z and X to the candidate, and keep N."""
        self.factor = self.candidate
        self.V -= self.X
        self.X[:] = np.tril(self.factor @ self.factor.T)
        self.V += self.X

    def run(self, steps: int) -> None:
        """Take steps on A − handicap × Z₀, and then change ρ if one residual dwarfs the other."""
        pull = np.tril(self.A - self.handicap * self.candidate @ self.candidate.T) / self.rho
        for _ in range(steps - 1):
            self._step(pull)
        before, norm = self.X.copy(), np.linalg.norm
        self._step(pull)
        Z = np.tril(self.factor @ self.factor.T)
        primal, dual = norm(Z - self.X) * norm(self.X - self.V), norm(self.X - before) * norm(Z)
        change = 2 if primal > 3 * dual else 0.5 if dual > 3 * primal else 1
        if change != 1 and 1e-6 < self.rho * change / self.scale < 1e3:
            self.rho *= change
            self.triples.y /= change
            self.V[:] = self.X - (self.X - self.V) / change

    def _step(self, pull: Floats) -> None:
        from scipy.linalg import blas

        X, V, work = self.X, self.V, self.work
        np.subtract(X, V, out=work)
        work += X
        work += pull
        self.factor = self._nearest_spectrum(work)
        blas.daxpy(X.ravel(), V.ravel(), a=-OVERSHOOT)  # V += OVERSHOOT (Z − X), in place
        blas.dsyrk(OVERSHOOT, self.factor, 1.0, V.T, overwrite_c=True)
        np.maximum(V, 0, out=X)
        if len(entries := self.triples.entries):
            X.ravel()[entries] = self.triples.project(V.ravel()[entries])

    def _nearest_spectrum(self, lower: Floats) -> Floats:
        """Return a factor of the nearest Z to a matrix, by one Rayleigh-Ritz step from the last."""
        from scipy.linalg import blas

        basis = self._basis(self.vectors, blas.dsymm(1.0, lower.T, self.vectors))
        values, turn = np.linalg.eigh(basis.T @ blas.dsymm(1.0, lower.T, basis))
        shares = _shares(values, self.k - 1)
        rank = np.count_nonzero(shares)
        self.vectors = basis @ turn[:, -rank - SPARE :]
        return np.column_stack([self.u, self.vectors[:, -rank:] * np.sqrt(shares[-rank:])])

    def add_triples(self) -> None:
        """Renew the triples. Near the candidate, X's departure is magnified to show its faults."""
        Z = self.candidate @ self.candidate.T
        away = _whole(self.X) - Z
        magnified = max(1, 0.05 * Z.max() / max(np.abs(away).max(), 1e-12))
        self.triples = self.triples.renewed(Z + magnified * away, self.rng)

    def estimate(self) -> Estimate:
        """Judge N, and set `rival` to the factor that attains the bound, less its column u."""
        N = self.rho * _whole(self.X - self.V)
        M, owed = self.A + N, self.u @ N @ self.u - self.explained
        values, vectors = self._leading(M, self.vectors.shape[1] + self.k)
        self.rival = vectors[:, 1 - self.k :]
        basis = self._basis(vectors, self.candidate)
        small, along = basis.T @ M @ basis, basis.T @ self.candidate
        gap, Z = owed + values[1 - self.k :].sum(), along @ along.T
        taus = self.scale * 2.0 ** np.arange(-40, 1)
        taus = np.append(
            taus[taus * self.least_distance > gap], self.handicap
        )  # the rest must fail
        tops = np.array([np.linalg.eigvalsh(small - tau * Z)[1 - self.k :].sum() for tau in taus])
        gaps = owed + tops + taus * (self.k - 1)
        leads = taus * self.least_distance - gaps
        return Estimate(gap, gaps[-1], taus[leads.argmax()], leads.max())

    def multipliers(self) -> dict[str, Any]:
        """Return N as a certificate's arrays."""
        pairs, triples = self.X - self.V, self.triples
        pairs.ravel()[triples.entries] -= triples.spread @ triples.y
        rows, y = triples.rows[triples.y > 0], triples.y[triples.y > 0]
        return {
            "pairs": self.rho * _whole(np.maximum(pairs, 0)),
            "triples": rows,
            "multipliers": self.rho * y * self.weights[rows[:, 0]],
        }

    def _without_u(self, M: Floats) -> Floats:
        rest: Floats = M - np.outer(self.u, self.u @ M)
        rest -= np.outer(rest @ self.u, self.u)
        return rest

    def _basis(self, *columns: Floats) -> Floats:
        """Return orthonormal columns that span these, on the complement of u."""
        from scipy.linalg import lapack  # on small data, the wrappers of QR cost more than it does

        together = np.column_stack([self.u, *columns])[:, : len(self.u)]
        room = 64 * together.shape[1]
        basis: Floats = lapack.dorgqr(*lapack.dgeqrf(together, room)[:2], room)[0]
        return basis[:, 1:]

    def _leading(self, M: Floats, count: int) -> tuple[Floats, Floats]:
        """Return M's largest eigenvalues on the complement of u, ascending, and their vectors."""
        from scipy.linalg import eigh

        n, size = len(M), np.abs(M).sum(axis=1).max() or 1.0
        M = self._without_u(M / size) - 2 * np.outer(self.u, self.u)
        count = min(count, n - 1)
        values, vectors = eigh(M, subset_by_index=(n - count, n - 1))
        if len(values) < count:  # LAPACK's subset can come back short where eigenvalues are equal
            values, vectors = eigh(M, driver="evd")
        return values[-count:] * size, vectors[:, -count:]


def _whole(lower: Floats) -> Floats:
    """Return the symmetric matrix with this lower triangle."""
    return lower + np.tril(lower, -1).T


def _shares(values: Floats, total: int) -> Floats:
    """Shift the values and clip them to [0, 1], so that they sum to `total`."""
    shifts = np.sort(np.concatenate([values, values - 1]))
    sums = (values - shifts[:, None]).clip(0, 1).sum(axis=1)
    shares: Floats = (values - np.interp(-total, -sums, shifts)).clip(0, 1)
    return shares
