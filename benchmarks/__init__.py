"""Benchmarks. See docs/performance.md and docs/choosing.md."""
