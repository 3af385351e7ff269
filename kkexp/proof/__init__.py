"""Lower bounds on the objective, and proofs that a partition is the only optimum."""
