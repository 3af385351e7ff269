"""Peng and Wei's relaxation, solved by CVXPY with SCS. The peers' Python runs this file."""

import sys
from time import perf_counter

import cvxpy as cp
import numpy as np


def main(file: str) -> None:
    """Solve the problem in an .npz file, and replace it with the multipliers of Z ≥ 0."""
    with np.load(file) as work:
        K, k, tolerance = work["K"], int(work["k"]), float(work["tolerance"])
    began = perf_counter()
    Z = cp.Variable(K.shape, PSD=True)
    nonnegative = Z >= 0
    constraints = [nonnegative, cp.sum(Z, axis=1) == 1, cp.trace(Z) == k]
    problem = cp.Problem(cp.Maximize(cp.sum(cp.multiply(K, Z))), constraints)
    problem.solve(solver="SCS", eps=tolerance)
    seconds = perf_counter() - began
    multipliers = np.maximum(nonnegative.dual_value, 0)
    np.savez(file, pairs=(multipliers + multipliers.T) / 2, seconds=seconds)


if __name__ == "__main__":
    main(sys.argv[1])
