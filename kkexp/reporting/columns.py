"""The columns that a table can have, each an aggregation of its cells' runs."""

import math
from collections.abc import Callable, Collection
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR
from functools import cached_property

import numpy as np
import pandas as pd

from kkexp.config.settings import Settings
from kkexp.core.problem import earliest_least, is_lower
from kkexp.errors import InputError, unknown
from kkexp.reporting.language import N_, _
from kkexp.runner.results import ExperimentResult, typed_column

Z_95 = 1.959963984540054

SCORES = {  # name: heading, decimals
    "ari": (N_("ARI"), 3),
    "nmi": (N_("NMI"), 3),
    "silhouette": (N_("silhouette"), 3),
    "calinski_harabasz": (N_("Calinski-Harabasz"), 1),
    "objective": (N_("objective"), 2),
    "iterations": (N_("rounds"), 1),
    "time": (N_("seconds"), 4),
}
STATISTICS = {
    "min": N_("{score} min"),
    "median": N_("{score} median"),
    "max": N_("{score} max"),
    "mean": N_("{score} mean"),
    "std": N_("{score} std"),
    "selected": N_("{score} of best"),
}


class Groups:
    """Runs, grouped by cell. Every series here has a value for each cell."""

    def __init__(self, runs: pd.DataFrame, proofs: dict[int, Settings]) -> None:
        """Group the runs of the cells that `proofs` has, by their number. A proof may be empty."""
        self.runs = runs[runs["cell"].isin(list(proofs))]
        self.by_cell = self.runs.groupby("cell")
        self._proofs = proofs

    @classmethod
    def of(cls, result: ExperimentResult, cells: Collection[int]) -> "Groups":
        """Group the runs of some of a result's finished cells."""
        return cls(result.runs, {cell: result.finished[cell].proof for cell in cells})

    def proof(self, fact: str) -> pd.Series:
        """A fact of each cell's proof; blank where there is none."""
        values = [proof.get(fact) for proof in self._proofs.values()]
        return typed_column(values).set_axis(list(self._proofs))

    def cause(self) -> pd.Series:
        """Why the best run failed, as far as that is proved."""
        best, proofs = self.selected.to_dict("index"), self._proofs
        return pd.Series({cell: cause(best[cell], proofs[cell]) for cell in proofs}, dtype=object)

    @cached_property
    def selected(self) -> pd.DataFrame:
        """The run with the least objective. True labels play no part in choosing it."""
        return self.runs[self.runs["selected"]].set_index("cell")

    def statistic(self, score: str, statistic: str) -> pd.Series:
        """One of STATISTICS of one of SCORES."""
        if statistic == "selected":
            return self.selected[score].astype(float)
        return self.runs[score].astype(float).groupby(self.runs["cell"]).agg(statistic)

    def count(self, flag: str) -> pd.Series:
        """The runs for which a flag is true; blank where it is unknown."""
        return self.runs[flag].astype("Int64").groupby(self.runs["cell"]).sum(min_count=1)

    @cached_property
    def rate(self) -> pd.Series:
        """The share of runs that succeed."""
        return self.count("success").astype(float) / self.by_cell.size()

    def wilson(self, sign: int) -> pd.Series:
        """An end of the success rate's 95% interval (Wilson, 1927)."""
        p, n, z = self.rate, self.by_cell.size(), Z_95
        spread = z * np.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
        return ((p + z * z / (2 * n) + sign * spread) / (1 + z * z / n)).round(15).clip(0, 1)

    def blocks(self) -> pd.Series:
        """The number of whole blocks of `best_of` seeds."""
        return (self.by_cell.size() // self.selected["best_of"]).astype("Int64")

    def block_rate(self) -> pd.Series:
        """The share of those blocks whose selected run succeeds."""

        def of_cell(runs: pd.DataFrame) -> float:
            if runs[["best_of", "success"]].isna().any(axis=None):
                return np.nan
            size, objectives = int(runs["best_of"].iloc[0]), runs["objective"].tolist()
            starts = range(0, len(runs) - size + 1, size)
            chosen = [first + earliest_least(objectives[first : first + size]) for first in starts]
            return float(runs["success"].iloc[chosen].mean())

        return self.by_cell[["best_of", "success", "objective"]].apply(of_cell)


def restarts_for_99(rate: float) -> int | None:
    """Return the fewest runs that give a 99% chance of a success, or None if none was seen."""
    if not rate > 0:
        return None
    return 1 if rate == 1 else max(1, math.ceil(math.log(0.01) / math.log1p(-rate) - 1e-9))


def verdict(run: pd.Series) -> str | None:
    """Say why a cell's selected run failed, if it did."""
    if pd.isna(run["success"]) or pd.isna(run["k"]) or run["k"] != run["classes"]:
        return None
    if run["success"]:
        return "solved"
    if pd.isna(run["objective_true"]):
        return None
    return "search" if is_lower(run["objective_true"], run["objective"]) else "objective"


def cause(run: Settings, proof: Settings) -> str | None:
    """Say whether the search or the objective is at fault, given a cell's selected run."""
    if pd.isna(run["success"]) or "proved" not in proof:
        return None
    if run["success"]:
        return "none"
    if not proof["proved"]:
        return None
    return "search" if proof["ari_best"] > run["success_ari"] else "objective"


@dataclass(frozen=True)
class Column:
    """How to compute and print a column. `score` names what the runs must record for it."""

    heading: str
    decimals: int | None
    compute: Callable[[Groups], pd.Series]
    score: str = ""
    rounding: str | None = None  # as the decimal module names it, if not to the nearest
    repeats: bool = True  # whether another machine gives the same digits

    @property
    def title(self) -> str:
        """The heading, in the current language."""
        return _(self.heading, score=_(SCORES[self.score][0]) if self.score else "")


def _of_score(score: str, statistic: str) -> Column:
    heading, decimals = STATISTICS[statistic], SCORES[score][1]
    return Column(
        heading,
        decimals,
        lambda groups: groups.statistic(score, statistic),
        score,
        repeats=score != "time",
    )


COLUMNS = {f"{score}_{stat}": _of_score(score, stat) for score in SCORES for stat in STATISTICS} | {
    "runs": Column(N_("runs"), None, lambda g: g.by_cell.size()),
    "successes": Column(N_("successes"), None, lambda g: g.count("success")),
    "success_rate": Column(N_("rate"), 3, lambda g: g.rate),
    "rate_low": Column(N_("95% from"), 3, lambda g: g.wilson(-1)),
    "rate_high": Column(N_("95% to"), 3, lambda g: g.wilson(1)),
    "restarts_99": Column(
        N_("restarts"), None, lambda g: g.rate.map(restarts_for_99).astype("Int64")
    ),
    "blocks": Column(N_("blocks"), None, Groups.blocks),
    "block_success_rate": Column(N_("block rate"), 3, Groups.block_rate),
    "converged": Column(N_("converged"), None, lambda g: g.count("converged")),
    "objective_found": Column(
        N_("objective found"), 2, lambda g: g.selected["objective"], "objective"
    ),
    "objective_true": Column(
        N_("of true labels"), 2, lambda g: g.selected["objective_true"], "objective"
    ),
    "verdict": Column(N_("verdict"), None, lambda g: g.selected.apply(verdict, axis=1)),
    "objective_best": Column(N_("best known"), 4, lambda g: g.proof("objective_best"), "objective"),
    "ari_best": Column(N_("its ARI"), 3, lambda g: g.proof("ari_best")),
    "objective_bound": Column(
        N_("lower bound"),
        4,
        lambda g: g.proof("objective_bound"),
        rounding=ROUND_FLOOR,
        repeats=False,
    ),
    "gap": Column(N_("gap"), 6, lambda g: g.proof("gap"), rounding=ROUND_CEILING, repeats=False),
    "proved": Column(N_("proved"), None, lambda g: g.proof("proved")),
    "cause": Column(N_("cause"), None, Groups.cause),
    "bound": Column(N_("bound"), None, lambda g: g.proof("bound")),
}
PROOF = ("objective_best", "ari_best", "objective_bound", "gap", "proved", "cause")

DEFAULT = (
    *("ari_min", "ari_median", "ari_max", "successes", "runs", "ari_selected"),
    *("rate_low", "rate_high", "restarts_99"),
)


def parse_column(text: str) -> tuple[str, int | None]:
    """Return the name and the decimals of a column written `name` or `name:decimals`."""
    name, colon, decimals = text.partition(":")
    if name not in COLUMNS:
        raise unknown("column", name, COLUMNS)
    if colon and not (decimals.isdecimal() and int(decimals) <= 15):
        raise InputError(f"column '{text}' needs 0 to 15 decimals after the colon, as in {name}:4.")
    return name, int(decimals) if colon else COLUMNS[name].decimals
