"""The columns that a table can have. Each score gets six; the others are declared in `COLUMNS`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from decimal import ROUND_CEILING, ROUND_FLOOR

import pandas as pd

from kkexp.core.scores import SCORES, Score
from kkexp.errors import InputError, unknown
from kkexp.render.language import N_, _
from kkexp.runner.experiment import Experiment
from kkexp.runner.registry import scores_of
from kkexp.runner.tables.groups import Groups

__all__ = [
    "COLUMNS",
    "DEFAULT",
    "PROOF",
    "Groups",
    "TableColumn",
    "columns_of",
    "parse_column",
    "scores_behind",
    "titled_scores",
]

MOST_DECIMALS = 15
"""A float has no more digits than this."""

STATISTICS = {
    "min": N_("{score} min"),
    "median": N_("{score} median"),
    "max": N_("{score} max"),
    "mean": N_("{score} mean"),
    "std": N_("{score} std"),
    "selected": N_("{score} of best"),
}
"""The ending of each of a score's columns, and its heading."""


@dataclass(frozen=True)
class TableColumn:
    """How to compute and print a column."""

    heading: str
    compute: Callable[[Groups], pd.Series]
    decimals: int | None = None  # None for counts and words
    score: Score | None = None  # what the runs must record for it
    rounding: str | None = None  # as the decimal module names it, if not to the nearest
    repeats: bool = True  # whether another machine gives the same digits

    @property
    def title(self) -> str:
        """The heading, in the current language."""
        return _(self.heading, score=_(self.score.title) if self.score else "")

    def is_of(self, *scores: str) -> bool:
        """Say whether it is made from one of these scores."""
        return self.score is not None and self.score.name in scores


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
    "verdict": TableColumn(N_("verdict"), Groups.verdict),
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
    "proved": TableColumn(N_("proved"), lambda groups: groups.proof("proved")),
    "cause": TableColumn(N_("cause"), Groups.cause),
    "bound": TableColumn(N_("bound"), lambda groups: groups.proof("bound")),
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


def scores_behind(names: Iterable[str], columns: Mapping[str, TableColumn]) -> tuple[str, ...]:
    """Return the scores that runs record only on request, and that the named columns need."""
    wanted = set(names)
    scores = [column.score for name, column in columns.items() if name in wanted]
    return tuple(dict.fromkeys(score.name for score in scores if score and score.on_request))


def parse_column(text: str, columns: Mapping[str, TableColumn] = COLUMNS) -> tuple[str, int | None]:
    """Return the name and the decimals of a column written `name` or `name:decimals`."""
    name, colon, decimals = text.partition(":")
    if f"{name}_mean" in columns:
        choices = ", ".join(f"{name}_{statistic}" for statistic in STATISTICS)
        raise InputError(f"'{name}' is a score, and not a column. Choose from: {choices}.")
    if name not in columns:
        raise unknown("column", name, columns)
    if not colon:
        return name, columns[name].decimals
    if not decimals.isdecimal() or int(decimals) > MOST_DECIMALS:
        raise InputError(
            f"column '{text}' needs 0 to {MOST_DECIMALS} decimals after the colon, as in {name}:4."
        )
    return name, int(decimals)
