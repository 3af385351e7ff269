"""Fits the weights of the default rule on generated data: `python -m rule_fitting`."""
