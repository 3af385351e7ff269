"""`cluster` folders of format 1. They have no model, so their chosen cell is run again."""

import pandas as pd

from kkexp.clustering.runs import CHOICE, INIT, LIKE, differs_only_in_bandwidth
from kkexp.config.settings import BANDWIDTH, BRANCHES, METHOD, RUNS, Settings
from kkexp.errors import InputError
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import CellResult
from kkexp.store.records import from_csv
from kkexp.store.upgrade import settings_of


def _chosen_number(choice: pd.DataFrame) -> int:
    return int(choice["chosen"].tolist().index("chosen"))


def restore_cases(cells: list[CellResult], records: dict[str, pd.DataFrame]) -> None:
    """Give the finished cells the cases and the number of points that the manifest lacks."""
    finished = [result for result in cells if not result.error]
    chosen = finished[_chosen_number(records["choice"])].cell
    n_rows = len(records["labels"])
    for number, result in enumerate(finished):
        result.n_points = min(n_rows, int(result.cell.settings.get("sample") or n_rows))
        if number >= len(records["choice"]):
            result.cell.cases = {INIT}
        elif differs_only_in_bandwidth(result.cell, chosen):
            result.cell.cases = {CHOICE, LIKE}
        else:
            result.cell.cases = {CHOICE}


def chosen_settings(experiment: Experiment) -> Settings:
    """Return the chosen cell's settings, if the config lies in a folder of format 1."""
    folder = experiment.file.parent
    if experiment.format != 1 or not (folder / "choice.csv").exists():
        return {}
    try:
        number = _chosen_number(from_csv((folder / "choice.csv").read_bytes()))
        runs = from_csv((folder / "runs.csv").read_bytes())
        settings = settings_of(runs[runs["cell"] == str(number)].iloc[0])
    except (OSError, ValueError, LookupError) as error:
        raise InputError(
            f"{folder} is damaged: choice.csv and runs.csv do not tell the chosen cell. "
            "Restore the folder from a copy."
        ) from error
    # runs.csv has both spellings of the bandwidth. Overrides take one: the config's own.
    spelling = "gamma" if "gamma" in experiment.settings else "h"
    keys = {*BRANCHES, *METHOD, *RUNS} - {"dataset", *BANDWIDTH} | {spelling}
    return {key: value for key, value in settings.items() if key in keys}
