"""Benchmarks. See docs/performance.md and docs/clustering/choosing.md."""
