"""Choosing clusters without labels. A table in; a partition, its evidence and a model out."""

from kkexp.clustering.rule.among import select_among
from kkexp.clustering.rule.candidates import GRAPH_METHODS
from kkexp.clustering.rule.labeller import Labeller
from kkexp.clustering.rule.selecting import select
from kkexp.clustering.rule.selection import Border, Candidate, Selection

__all__ = [
    "GRAPH_METHODS",
    "Border",
    "Candidate",
    "Labeller",
    "Selection",
    "select",
    "select_among",
]
