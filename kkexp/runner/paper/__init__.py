"""A paper's numbers and claims, against the computed ones."""
