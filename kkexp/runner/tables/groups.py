"""Runs grouped by cell, and the statistics that tables and figures take from them."""

import math
from collections.abc import Collection
from functools import cached_property

import numpy as np
import pandas as pd

from kkexp.config.settings import Settings
from kkexp.core.ties import earliest_least, is_lower
from kkexp.runner.results import ExperimentResult, typed_column

Z_95 = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""


class Groups:
    """The runs of some cells. Each series that it returns has a value for each cell's number."""

    def __init__(self, runs: pd.DataFrame, proofs: dict[int, Settings]) -> None:
        """Group the runs of the cells whose numbers are keys of `proofs`. A proof may be empty."""
        self.cells = list(proofs)
        self.runs = runs[runs["cell"].isin(self.cells)]
        self.by_cell = self.runs.groupby("cell")
        self._proofs = proofs

    @classmethod
    def of(cls, result: ExperimentResult, cells: Collection[int]) -> "Groups":
        """Group the runs of some of a result's finished cells."""
        return cls(result.runs, {cell: result.finished[cell].proof for cell in cells})

    @cached_property
    def selected(self) -> pd.DataFrame:
        """Each cell's best run: the one with the least objective. True labels play no part."""
        return self.runs[self.runs["selected"]].set_index("cell")

    def statistic(self, score: str, statistic: str) -> pd.Series:
        """Return a score's min, median, max, mean or std, or its value in the `selected` run.

        A statistic is of all a cell's runs, and so is blank if one of them lacks the score.
        """
        if statistic == "selected":
            return self.selected[score].astype(float)
        values = self.runs[score].astype(float).groupby(self.runs["cell"])
        return values.agg(statistic).where(values.count() == values.size())

    def count(self, flag: str) -> pd.Series:
        """Count the runs for which a flag is true; blank where it is unknown."""
        return self.runs[flag].astype("Int64").groupby(self.runs["cell"]).sum(min_count=1)

    @cached_property
    def rate(self) -> pd.Series:
        """The share of runs that succeed."""
        return self.count("success").astype(float) / self.by_cell.size()

    @cached_property
    def rate_interval(self) -> tuple[pd.Series, pd.Series]:
        """The ends of the success rate's 95% interval (Wilson, 1927)."""
        p, n, z = self.rate, self.by_cell.size(), Z_95
        centre = p + z * z / (2 * n)
        spread = z * np.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        low, high = (end / (1 + z * z / n) for end in (centre - spread, centre + spread))
        return low.round(15).clip(0, 1), high.round(15).clip(0, 1)

    def restarts(self) -> pd.Series:
        """Return the runs needed for a 99% chance that one of them succeeds."""
        return self.rate.map(restarts_for_99).astype("Int64")

    def blocks(self) -> pd.Series:
        """Count the whole blocks of `best_of` seeds."""
        return (self.by_cell.size() // self.selected["best_of"]).astype("Int64")

    def block_rate(self) -> pd.Series:
        """Return the share of those blocks whose best run succeeds."""
        return self.by_cell[["best_of", "success", "objective"]].apply(_block_rate)

    def verdict(self) -> pd.Series:
        """Return how each best run compares with the true labels."""
        return self.selected.apply(verdict, axis=1)

    def proof(self, fact: str) -> pd.Series:
        """Return a fact of each cell's proof; blank where there is none."""
        values = [proof.get(fact) for proof in self._proofs.values()]
        return typed_column(values).set_axis(self.cells)

    def gap_found(self) -> pd.Series:
        """Return how far the bound lies under each cell's own best run, as a share of that run."""
        objectives = self.selected["objective"].astype(float)
        distances = (objectives - self.proof("objective_bound").astype(float)).clip(lower=0)
        return distances / objectives.abs().replace(0, np.nan)

    def cause(self) -> pd.Series:
        """Return why each best run failed, as far as that is proved."""
        best_runs = self.selected.to_dict("index")
        causes = {cell: cause(best_runs[cell], proof) for cell, proof in self._proofs.items()}
        return pd.Series(causes, dtype=object)


def _block_rate(runs: pd.DataFrame) -> float:
    if runs[["best_of", "success"]].isna().any(axis=None):
        return np.nan
    size = int(runs["best_of"].iloc[0])
    objectives = runs["objective"].tolist()
    best_runs = []
    for first in range(0, len(runs) - size + 1, size):
        best_runs.append(first + earliest_least(objectives[first : first + size]))
    return float(runs["success"].iloc[best_runs].mean())


def restarts_for_99(rate: float) -> int | None:
    """Return the fewest runs that give a 99% chance of a success, or None if none was seen."""
    if math.isnan(rate) or rate == 0:
        return None
    if rate == 1:
        return 1
    runs = math.log(0.01) / math.log1p(-rate)
    return max(1, math.ceil(runs - 1e-9))  # so that rounding does not make 2 runs into 3


def verdict(run: pd.Series) -> str | None:
    """Say whether a best run succeeded, and if not, on which side of the true labels it scores.

    "objective" shows only that the true labels are not the only optimum. The optimum may still be
    near enough to them to be a success, which only `cause` can tell.
    """
    if pd.isna(run["success"]) or pd.isna(run["k"]) or run["k"] != run["classes"]:
        return None
    if run["success"]:
        return "solved"
    if pd.isna(run["objective_true"]):
        return None
    return "search" if is_lower(run["objective_true"], run["objective"]) else "objective"


def cause(run: Settings, proof: Settings) -> str | None:
    """Say whether the search or the objective is at fault, given a cell's best run and proof."""
    if pd.isna(run["success"]) or "proved" not in proof:
        return None
    if run["success"]:
        return "none"
    if not proof["proved"]:
        return None
    return "search" if proof["ari_best"] > run["success_ari"] else "objective"
