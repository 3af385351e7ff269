"""Peng and Wei's (2007) semidefinite relaxation with triangle cuts, solved by ADMM.

Two copies of the partition matrix are pulled together. Z has a partition's spectrum, and X is the
nearest matrix to V that obeys the pairs and triples. So N = ρ(X − V) is valid after every step.
The letters are the checker's. X and V are kept as their lower triangles, which BLAS reads as the
upper triangles of their transposes.
"""

from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from kkexp.core.arrays import Floats, Ints
from kkexp.proof.checker import EPSILON, Pair
from kkexp.proof.triples import Triples

OVER_RELAXATION = 1.6
"""How far ADMM's update overshoots. Values of 1.5 to 1.8 usually converge fastest."""

SPARE_VECTORS = 5
"""Eigenvectors that are followed beyond Z's rank, so that the rank is free to grow."""


class Estimate(NamedTuple):
    """What the checker would find, but for its margin."""

    shortfall: float  # from the candidate's objective down to L(A)
    handicapped_shortfall: float  # the same for A − handicap × Z₀
    tau: float  # the best one
    surplus: float  # by how much that τ proves uniqueness, if it is positive


class Relaxation:
    """The search for N, given a kernel matrix (n, n), weights (n,) and labels with 1 < k < n.

    A step costs O(n² × Z's rank), and O(1) for each triple.

    Attributes
    ----------
    factor, candidate : (n, rank) arrays
        Z and Z₀ are each of these times its transpose.
    explained : float
        ⟨A, Z₀⟩. The candidate's objective is a constant less this.
    scale : float
        A's largest eigenvalue, the unit of ρ, τ and the handicap.
    rounding : float
        A shortfall this small is rounding error, and well inside the checker's margin.
    excluded : list of (n,) arrays
        Orthonormal vectors, u first. Z − uuᵀ is on their complement.
    handicap : float
        The steps work on A − handicap × Z₀. The caller sets it.
    """

    def __init__(self, K: Floats, weights: Floats, labels: Ints) -> None:
        n = len(K)
        self.k = int(labels.max()) + 1
        self.weights = weights
        self.s = np.sqrt(weights)
        self.u = self.s / np.linalg.norm(self.s)
        self.rng = np.random.default_rng(0)
        self.constrain(together=[], apart=[])
        A = K * self.s * self.s[:, None]
        self.rounding = 8 * n * EPSILON * float(np.linalg.norm(A))
        # Neither A's part along u nor a multiple of the identity tells two partitions apart.
        A = self._on_complement(A)
        self.A = A - np.trace(A) / (n - 1) * (np.eye(n) - np.outer(self.u, self.u))
        values, self.vectors = self._leading(self.A, self.k + SPARE_VECTORS)
        self.scale = max(float(values[-1]), 1e-140)
        self.rho = self.scale
        self.handicap = 0.0
        self.triples = Triples(self.s, np.empty((0, 3), int), np.empty(0))
        self.X, self.V, self.work = np.zeros((3, n, n))
        self.aim_at(labels)
        self.restart()

    def constrain(self, together: list[Pair], apart: list[Pair]) -> None:
        """Admit only the partitions that keep these pairs together, and those apart.

        Together, two rows of T are equal, so Z is 0 along one more vector; no such pair may follow
        from the others. Apart, an entry of X is held at 0, and N can have either sign there.
        """
        n = len(self.s)
        differences = np.zeros((n, len(together)))
        for column, (a, b) in enumerate(together):
            differences[[a, b], column] = 1 / self.s[a], -1 / self.s[b]
        self.excluded = [self.u, *np.linalg.qr(differences)[0].T]
        self.apart_entries = np.array([max(pair) * n + min(pair) for pair in apart], int)

    def resume(self, multipliers: dict[str, Any], factor: Floats, rho: float) -> None:
        """Start from the N of some earlier `multipliers()`, and from Z = factor factorᵀ."""
        rows = multipliers["triples"]
        y = multipliers["multipliers"] / (rho * self.weights[rows[:, 0]])
        self.triples = Triples(self.s, rows, y)
        self.factor, self.rho = factor, rho
        self.X[:] = np.tril(factor @ factor.T)
        self.V[:] = self.X - np.tril(multipliers["pairs"]) / rho
        self.V.ravel()[self.triples.entries] -= self.triples.G_transposed @ y
        _, self.vectors = self._leading(
            _symmetric(2 * self.X - self.V) + self.A / rho, factor.shape[1] + SPARE_VECTORS
        )

    def aim_at(self, labels: Ints) -> None:
        """Make these labels the candidate: Z₀ is `candidate` times its transpose."""
        sizes = np.bincount(labels, self.weights)
        self.candidate = np.eye(self.k)[labels] * self.s[:, None] / np.sqrt(sizes)
        self.least_distance = self.weights.min() / sizes.max()  # the checker's m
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

    def operations(self) -> int:
        """Return a measure of one step's work. Its terms are weighted by their measured times."""
        n, rank = self.factor.shape
        return int(n**2 * (40 + rank) + 7 * n * rank**2 + 800 * len(self.triples.y))

    def run(self, steps: int) -> None:
        """Take steps on A − handicap × Z₀, and then adjust ρ."""
        pull = np.tril(self.A - self.handicap * self.candidate @ self.candidate.T) / self.rho
        for _ in range(steps - 1):
            self._step(pull)
        previous_X = self.X.copy()
        self._step(pull)
        self._balance_residuals(previous_X)

    def _balance_residuals(self, previous_X: Floats) -> None:
        """Double or halve ρ if one relative residual dwarfs the other. N stays the same."""
        Z = np.tril(self.factor @ self.factor.T)
        primal = np.linalg.norm(Z - self.X) * np.linalg.norm(self.X - self.V)
        dual = np.linalg.norm(self.X - previous_X) * np.linalg.norm(Z)
        if primal > 3 * dual:
            change = 2.0
        elif dual > 3 * primal:
            change = 0.5
        else:
            return
        if 1e-6 < self.rho * change / self.scale < 1e3:
            self.rho *= change
            self.triples.y /= change
            self.V[:] = self.X - (self.X - self.V) / change

    def _step(self, pull: Floats) -> None:
        from scipy.linalg import blas

        X, V, work = self.X, self.V, self.work
        np.subtract(X, V, out=work)
        work += X
        work += pull
        self.factor = self._nearest_spectrum(work)  # of 2X − V + pull
        # V += OVER_RELAXATION × (Z − X), in place
        blas.daxpy(X.ravel(), V.ravel(), a=-OVER_RELAXATION)
        blas.dsyrk(OVER_RELAXATION, self.factor, 1.0, V.T, overwrite_c=True)
        held = V.ravel()[self.apart_entries]
        V.ravel()[self.apart_entries] = -np.inf  # for now, so that X is 0 there
        np.maximum(V, 0, out=X)
        entries = self.triples.entries
        if len(entries):
            X.ravel()[entries] = self.triples.project(V.ravel()[entries])
        V.ravel()[self.apart_entries] = held

    def _nearest_spectrum(self, lower: Floats) -> Floats:
        """Return a factor of the nearest Z to a matrix, by one Rayleigh-Ritz step from the last."""
        from scipy.linalg import blas

        basis = self._basis(self.vectors, blas.dsymm(1.0, lower.T, self.vectors))
        values, rotation = np.linalg.eigh(basis.T @ blas.dsymm(1.0, lower.T, basis))
        clipped = _clip_to_sum(values, self.k - 1)
        rank = max(1, int(np.count_nonzero(clipped)))  # huge values can round them all to 0
        self.vectors = basis @ rotation[:, -rank - SPARE_VECTORS :]
        return np.column_stack([self.u, self.vectors[:, -rank:] * np.sqrt(clipped[-rank:])])

    def renew_triples(self) -> None:
        """Add triples that X breaks. A small departure from the candidate is magnified first."""
        Z = self.candidate @ self.candidate.T
        departure = _symmetric(self.X) - Z
        magnification = max(1, 0.05 * Z.max() / max(np.abs(departure).max(), 1e-12))
        self.triples = self.triples.renewed(Z + magnification * departure, self.rng)

    def estimate(self) -> Estimate:
        """Judge N, and set `rival` to the factor that attains the bound, less its column u."""
        N = self.rho * _symmetric(self.X - self.V)
        M = self.A + N
        largest = slice(1 - self.k, None)  # the k − 1 eigenvalues that the bound sums
        constant = self.u @ N @ self.u - self.explained
        values, vectors = self._leading(M, self.vectors.shape[1] + self.k)
        self.rival = vectors[:, largest]
        shortfall = constant + values[largest].sum()

        # Each τ is tried in the small subspace that M's leading vectors and the candidate span.
        basis = self._basis(vectors, self.candidate)
        small_M = basis.T @ M @ basis
        small_candidate = basis.T @ self.candidate
        small_Z = small_candidate @ small_candidate.T
        taus = self.scale * 2.0 ** np.arange(-40, 1)
        taus = taus[taus * self.least_distance > shortfall]  # the rest must fail
        taus = np.append(taus, self.handicap)
        sums = [np.linalg.eigvalsh(small_M - tau * small_Z)[largest].sum() for tau in taus]
        shortfalls = constant + np.array(sums) + taus * (self.k - 1)
        surpluses = taus * self.least_distance - shortfalls
        return Estimate(shortfall, shortfalls[-1], taus[surpluses.argmax()], surpluses.max())

    def multipliers(self) -> dict[str, Any]:
        """Return N as a certificate's arrays."""
        triples = self.triples
        pairs = self.X - self.V
        pairs.ravel()[triples.entries] -= triples.G_transposed @ triples.y
        is_negative = pairs < 0  # by rounding, unless the pair is apart
        is_negative.ravel()[self.apart_entries] = False
        pairs[is_negative] = 0
        is_active = triples.y > 0
        rows = triples.rows[is_active]
        return {
            "pairs": self.rho * _symmetric(pairs),
            "triples": rows,
            "multipliers": self.rho * triples.y[is_active] * self.weights[rows[:, 0]],
        }

    def _on_complement(self, M: Floats) -> Floats:
        """Project the excluded vectors out of both sides of M, in place."""
        for vector in self.excluded:
            M -= np.outer(vector, vector @ M)
            M -= np.outer(M @ vector, vector)
        return M

    def _basis(self, *columns: Floats) -> Floats:
        """Return orthonormal columns that span these, on the complement of `excluded`."""
        from scipy.linalg import lapack  # on small data, the wrappers of QR cost more than it does

        stacked = np.column_stack([*self.excluded, *columns])[:, : len(self.u)]
        workspace = 64 * stacked.shape[1]
        reflectors, scalars, _, _ = lapack.dgeqrf(stacked, workspace)
        basis: Floats = lapack.dorgqr(reflectors, scalars, workspace)[0]
        return basis[:, len(self.excluded) :]

    def _leading(self, M: Floats, count: int) -> tuple[Floats, Floats]:
        """Return M's largest eigenvalues on the complement, ascending, and their vectors."""
        from scipy.linalg import eigh

        n = len(M)
        size = np.abs(M).sum(axis=1).max() or 1.0  # no eigenvalue is larger
        M = self._on_complement(M / size)
        for vector in self.excluded:  # so that theirs are the least
            M -= 2 * np.outer(vector, vector)
        count = min(count, n - len(self.excluded))
        values = np.empty(0)
        with suppress(np.linalg.LinAlgError):
            values, vectors = eigh(M, subset_by_index=(n - count, n - 1))
        if len(values) < count:  # where eigenvalues are equal, LAPACK's subset can fail or be short
            values, vectors = eigh(M, driver="evd")
        return values[-count:] * size, vectors[:, -count:]


def _symmetric(lower: Floats) -> Floats:
    """Return the symmetric matrix with this lower triangle."""
    return lower + np.tril(lower, -1).T


def _clip_to_sum(values: Floats, total: int) -> Floats:
    """Shift the values and clip them to [0, 1], so that they sum to `total`."""
    shifts = np.sort(np.concatenate([values, values - 1]))
    sums = (values - shifts[:, None]).clip(0, 1).sum(axis=1)
    shift = np.interp(-total, -sums, shifts)  # the sum is linear between those shifts
    clipped: Floats = (values - shift).clip(0, 1)
    return clipped
