"""Choosing clusters without labels. A table in; a partition, its evidence and a model out."""
