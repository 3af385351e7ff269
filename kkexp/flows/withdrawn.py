"""The numbers that earlier releases stored, and that kkexp no longer gives because they misled.

A stored folder may differ from today's result in these, and in nothing else.
"""

from collections.abc import Callable
from dataclasses import dataclass
from fnmatch import fnmatchcase

from kkexp.runner.folder import RUNS, read_result
from kkexp.runner.tables.pivot.lines import pivot_of
from kkexp.runner.tables.samples import can_average, repeats_a_method
from kkexp.store.differences import Difference
from kkexp.store.stored import StoredFolder

SCORES_OF_TWO_CLUSTERS = ("silhouette", "calinski_harabasz")
"""A run that finds one cluster lacks these."""


@dataclass(frozen=True)
class Withdrawal:
    """Some numbers of some files, in the folders that have them."""

    last_format: int  # the last one that stored them
    file: str  # a name, or a pattern such as *.csv
    numbers: str  # which they are, for the user
    is_in: Callable[[StoredFolder], bool]
    covers: Callable[[Difference], bool] = lambda difference: True  # by default, the whole file


def _averages_unlike_objectives(stored: StoredFolder) -> bool:
    experiment = stored.experiment
    averaged_over = [*pivot_of(read_result(stored)).row_keys, *(experiment.pool or ())]
    return not all(can_average(score, averaged_over) for score in experiment.pivot_scores)


def _has_a_method_without_the_pivots_setting(stored: StoredFolder) -> bool:
    columns = pivot_of(read_result(stored)).columns
    return any(column.get(str(stored.experiment.pivot)) is None for column in columns)


def _has_a_score_of_only_some_runs(stored: StoredFolder) -> bool:
    runs = stored.records(RUNS)
    is_blank = runs.filter(SCORES_OF_TWO_CLUSTERS) == ""
    return bool((is_blank.groupby(runs["cell"]).nunique() > 1).any(axis=None))


def _pivots_such_a_score(stored: StoredFolder) -> bool:
    is_pivoted = not set(SCORES_OF_TWO_CLUSTERS).isdisjoint(stored.experiment.pivot_scores)
    return is_pivoted and _has_a_score_of_only_some_runs(stored)


def _is_blank_statistic(difference: Difference) -> bool:
    return difference.second == "" and difference.column.startswith(SCORES_OF_TWO_CLUSTERS)


WITHDRAWN = (
    Withdrawal(
        last_format=2,
        file="pivot.csv",
        numbers="the means of objectives of different data or kernels",
        is_in=_averages_unlike_objectives,
        covers=lambda difference: difference.second == "",
    ),
    Withdrawal(
        last_format=2,
        file="pivot.csv",
        numbers="the rows in which pool= or best= left out a method for lacking a setting",
        is_in=lambda stored: repeats_a_method(read_result(stored)),
    ),
    Withdrawal(
        last_format=3,
        file="pivot.csv",
        numbers="the rows, means and ranks that gave one method's result to every column",
        is_in=_has_a_method_without_the_pivots_setting,
    ),
    Withdrawal(
        last_format=3,
        file="*.csv",
        numbers="the statistics of a score that only some of a cell's runs have",
        is_in=_has_a_score_of_only_some_runs,
        covers=_is_blank_statistic,
    ),
    Withdrawal(
        last_format=3,
        file="pivot.csv",
        numbers="the means and ranks of a score that only some of a cell's runs have",
        is_in=_pivots_such_a_score,
    ),
)


def set_aside(
    stored: StoredFolder, differences: list[Difference]
) -> tuple[list[Difference], list[Withdrawal]]:
    """Return the differences that no withdrawal explains, and the withdrawals that explain some."""
    used = []
    for withdrawal in WITHDRAWN:
        others = [
            difference
            for difference in differences
            if not (
                fnmatchcase(difference.table, withdrawal.file) and withdrawal.covers(difference)
            )
        ]
        covers_some = len(others) < len(differences)
        if covers_some and stored.format <= withdrawal.last_format and withdrawal.is_in(stored):
            differences = others
            used.append(withdrawal)
    return differences, used
