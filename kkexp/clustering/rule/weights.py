"""The fitted numbers of the default rule. `make weights` writes them to weights.json."""

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any, TypedDict

FILE = Path(__file__).with_name("weights.json")

Linear = dict[str, float]
"""A weight for each measure, by name. "constant" is the intercept."""


class Weights(TypedDict):
    """The weights for one regime: thin samples, or thick ones."""

    clarity: Linear  # of a border: the log odds that it parts two classes
    score: Linear  # of a partition
    evidence: Linear  # of a winner's border: the log odds that no search would find it in noise
    structure: Linear  # of a sample with its winner: the log odds that it is no single cloud
    needed: dict[str, float]  # the "evidence" of a clear border, and the "structure" for k over 1


def regime(is_thin: bool) -> str:
    """Name the weights that apply."""
    return "thin" if is_thin else "thick"


@cache
def shipped() -> dict[str, Weights]:
    """Return the weights of each regime."""
    weights: dict[str, Weights] = json.loads(FILE.read_text())
    return weights


def weighted_sum(weights: Linear, measures: Mapping[str, Any]) -> Any:
    """Apply weights to measures, which may be numbers or arrays."""
    terms = (weight * measures[name] for name, weight in weights.items() if name != "constant")
    return sum(terms, weights.get("constant", 0.0))
