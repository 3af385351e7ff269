"""Choosing a bandwidth without labels, as h=auto does, and the neighbour graph behind it."""
