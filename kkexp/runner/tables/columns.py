"""The statistics of a cell's runs, and the columns that show them.

Each score gets six columns. The others are declared in `COLUMNS`.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from functools import cached_property

import numpy as np
import pandas as pd

from kkexp.core.scores import SCORES, Score
from kkexp.core.ties import earliest_least, is_lower
from kkexp.errors import InputError, unknown
from kkexp.render.language import N_, _
from kkexp.render.table import Format, decimals_of
from kkexp.runner.experiment import Experiment, score_named, scores_of
from kkexp.runner.results import ExperimentResult, ProofSummary, typed_column

Z_95 = 1.959963984540054
"""The normal quantile of a two-sided 95% interval."""

UNSCALED_SCORES = ("objective", "time")
"""These can be of any size, so a small one keeps two digits and is not printed as 0.00."""

TRUTH_VALUES = (N_("True"), N_("False"))

STATISTICS = {
    "min": N_("{score} min"),
    "median": N_("{score} median"),
    "max": N_("{score} max"),
    "mean": N_("{score} mean"),
    "std": N_("{score} std"),
    "selected": N_("{score} of best"),
}
"""The ending of each of a score's columns, and its heading."""


class Groups:
    """The runs of some cells. Each series that it returns has a value for each cell's number."""

    def __init__(self, result: ExperimentResult, numbers: Iterable[int]) -> None:
        """Group the runs of the finished cells that have these numbers."""
        self.result = result
        self.cells = {number: result.finished[number] for number in numbers}

    @cached_property
    def runs(self) -> pd.DataFrame:
        """A row for each of their runs."""
        runs = self.result.runs
        return runs[runs["cell"].isin(list(self.cells))]

    @cached_property
    def by_cell(self) -> "pd.api.typing.DataFrameGroupBy":
        """Those rows, grouped."""
        return self.runs.groupby("cell")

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

    def proof(self, field: str) -> pd.Series:
        """Return a field of each cell's proof; blank where there is none."""
        proofs = [cell_result.proof for cell_result in self.cells.values()]
        values = [getattr(proof, field) if proof else None for proof in proofs]
        return typed_column(values).set_axis(list(self.cells))

    def gap_found(self) -> pd.Series:
        """Return how far the bound lies under each cell's own best run, as a share of that run."""
        objectives = self.selected["objective"].astype(float)
        distances = (objectives - self.proof("objective_bound").astype(float)).clip(lower=0)
        return distances / objectives.abs().replace(0, np.nan)

    def cause(self) -> pd.Series:
        """Return why each best run failed, as far as that is proved."""
        causes = {
            number: cause(self.selected.loc[number], cell_result.proof)
            for number, cell_result in self.cells.items()
        }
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


def cause(run: pd.Series, proof: ProofSummary | None) -> str | None:
    """Say whether the search or the objective is at fault, given a cell's best run and proof."""
    if pd.isna(run["success"]) or proof is None or proof.proved is None:
        return None
    if run["success"]:
        return "none"
    if not proof.proved:
        return None
    return "search" if proof.ari_best > run["success_ari"] else "objective"


@dataclass(frozen=True)
class TableColumn:
    """How to compute and print a column."""

    heading: str
    compute: Callable[[Groups], pd.Series]
    decimals: int | None = None  # None for counts and words
    score: Score | None = None  # what the runs must record for it
    rounding: str | None = None  # as the decimal module names it, if not to the nearest
    repeats: bool = True  # whether another machine gives the same digits
    words: tuple[str, ...] = ()  # its values, if a page translates them

    @property
    def title(self) -> str:
        """The heading, in the current language."""
        return _(self.heading, score=_(self.score.title) if self.score else "")

    @property
    def format(self) -> Format:
        """How its values are written."""
        keep_small = self.score is not None and self.score.name in UNSCALED_SCORES
        return Format(self.decimals, keep_small, self.rounding)


def _score_column(score: Score, statistic: str) -> TableColumn:
    return TableColumn(
        STATISTICS[statistic],
        lambda groups: groups.statistic(score.name, statistic),
        score.decimals,
        score,
        repeats=score.name != "time",
    )


def _score_columns(scores: Iterable[Score]) -> dict[str, TableColumn]:
    return {
        f"{score.name}_{statistic}": _score_column(score, statistic)
        for score in scores
        for statistic in STATISTICS
    }


_OBJECTIVE = SCORES["objective"]
COLUMNS = _score_columns(SCORES.values()) | {
    "runs": TableColumn(N_("runs"), lambda groups: groups.by_cell.size()),
    "successes": TableColumn(N_("successes"), lambda groups: groups.count("success")),
    "success_rate": TableColumn(N_("rate"), lambda groups: groups.rate, 3),
    "rate_low": TableColumn(N_("95% from"), lambda groups: groups.rate_interval[0], 3),
    "rate_high": TableColumn(N_("95% to"), lambda groups: groups.rate_interval[1], 3),
    "restarts_99": TableColumn(N_("restarts"), Groups.restarts),
    "blocks": TableColumn(N_("blocks"), Groups.blocks),
    "block_success_rate": TableColumn(N_("block rate"), Groups.block_rate, 3),
    "converged": TableColumn(N_("converged"), lambda groups: groups.count("converged")),
    "objective_found": TableColumn(
        N_("objective found"), lambda groups: groups.selected["objective"], 2, _OBJECTIVE
    ),
    "objective_true": TableColumn(
        N_("of true labels"), lambda groups: groups.selected["objective_true"], 2, _OBJECTIVE
    ),
    "verdict": TableColumn(
        N_("verdict"), Groups.verdict, words=(N_("solved"), N_("objective"), N_("search"))
    ),
    "objective_best": TableColumn(
        N_("best known"), lambda groups: groups.proof("objective_best"), 4, _OBJECTIVE
    ),
    "ari_best": TableColumn(N_("its ARI"), lambda groups: groups.proof("ari_best"), 3),
    "objective_bound": TableColumn(
        N_("lower bound"),
        lambda groups: groups.proof("objective_bound"),
        4,
        rounding=ROUND_FLOOR,
        repeats=False,
    ),
    "gap": TableColumn(
        N_("gap"), lambda groups: groups.proof("gap"), 6, rounding=ROUND_CEILING, repeats=False
    ),
    "gap_found": TableColumn(
        N_("gap of best run"), Groups.gap_found, 6, rounding=ROUND_CEILING, repeats=False
    ),
    "proved": TableColumn(N_("proved"), lambda groups: groups.proof("proved"), words=TRUTH_VALUES),
    "solved": TableColumn(
        N_("solved to gap"), lambda groups: groups.proof("solved"), words=TRUTH_VALUES
    ),
    "cause": TableColumn(
        N_("cause"), Groups.cause, words=(N_("none"), N_("objective"), N_("search"))
    ),
    "bound": TableColumn(N_("bound"), lambda groups: groups.proof("bound")),
    "leaves": TableColumn(N_("leaves"), lambda groups: groups.proof("leaves"), repeats=False),
    "steps": TableColumn(N_("steps"), lambda groups: groups.proof("steps"), repeats=False),
}
"""The built-in columns, by name."""

PROOF = ("objective_best", "ari_best", "objective_bound", "gap", "proved", "cause")
"""The columns that prove=true adds."""

DEFAULT = (
    "ari_min",
    "ari_median",
    "ari_max",
    "successes",
    "runs",
    "ari_selected",
    "rate_low",
    "rate_high",
    "restarts_99",
)
"""The columns of a table that names none."""


def columns_of(experiment: Experiment) -> dict[str, TableColumn]:
    """Return the built-in columns and those of registered scores, under their display names."""
    return COLUMNS | _score_columns(titled_scores(experiment).values())


def titled_scores(experiment: Experiment) -> dict[str, Score]:
    """Return each score that the experiment can name, with its display name as its title."""
    return {
        name: replace(score, title=experiment.display_name("score", name) or score.title)
        for name, score in scores_of(experiment).items()
    }


@dataclass(frozen=True)
class PivotScore(Score):
    """A score of score=, and which statistic of a cell's runs stands for them."""

    statistic: str = "mean"

    @property
    def column(self) -> str:
        """The column that has it in a table of cells."""
        return f"{self.name}_{self.statistic}"

    @property
    def full_name(self) -> str:
        """What score= calls it: acc for the mean, and otherwise as acc_selected."""
        return self.name if self.statistic == "mean" else self.column


def pivot_scores(experiment: Experiment) -> list[PivotScore]:
    """Return what score= names, titled in the current language, or refuse a name."""
    known, scores = titled_scores(experiment), []
    for text in experiment.pivot_scores:
        name, _separator, statistic = text.rpartition("_")
        if text not in known and name in known and statistic not in STATISTICS:
            raise InputError(
                f"unknown score '{text}'. For the best run's, give score={name}_selected. A score "
                "may also end in _min, _median or _max."
            )
        if text in known or statistic not in STATISTICS:
            name, statistic = text, "mean"
        score = known[score_named(name, experiment).name]
        if statistic == "std":
            raise InputError(f"score={text} is the ± of score={name}. Give that instead.")
        title = _(score.title)
        if statistic != "mean":
            title = _(STATISTICS[statistic], score=title)
        title = experiment.display_name("score", text) or title
        scores.append(PivotScore(**vars(replace(score, title=title)), statistic=statistic))
    return list({score.column: score for score in scores}.values())


def scores_behind(names: Iterable[str], columns: Mapping[str, TableColumn]) -> tuple[str, ...]:
    """Return the scores that runs record only on request, and that the named columns need."""
    wanted = set(names)
    scores = [column.score for name, column in columns.items() if name in wanted]
    return tuple(dict.fromkeys(score.name for score in scores if score and score.on_request))


def parse_column(text: str, columns: Mapping[str, TableColumn]) -> tuple[str, TableColumn]:
    """Return the name and the column that are written `name` or `name:decimals`."""
    name = text.partition(":")[0]
    if f"{name}_mean" in columns:
        choices = ", ".join(f"{name}_{statistic}" for statistic in STATISTICS)
        raise InputError(f"'{name}' is a score, and not a column. Choose from: {choices}.")
    if name not in columns:
        raise unknown("column", name, columns)
    return name, replace(columns[name], decimals=decimals_of(text, columns[name].decimals))
