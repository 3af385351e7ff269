"""Choosing clusters without labels. A table in; a partition, its evidence and a model out."""

VERSION = 3
"""Raise this with any change that can move a choice, a measure or the evidence.

`check` makes a folder's choice again only if this rule made it. For a folder of an earlier rule it
verifies the stored model, so no earlier rule needs to be kept.
"""
