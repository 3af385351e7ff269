"""Datasets: generators, the file reader, preprocessing."""
