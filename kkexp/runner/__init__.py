"""Overrides to config, config to cells, cells to runs; the workers and the cache."""
