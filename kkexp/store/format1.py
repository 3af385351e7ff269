"""Folders of format 1. Their manifest lists no cells, so those are found from the runs."""

import os
from ast import literal_eval
from contextlib import suppress
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.config.experiment import Experiment
from kkexp.config.settings import BRANCHES, LISTS, METHOD, RUNS, SETTINGS, Settings, values_of
from kkexp.errors import InputError
from kkexp.runner.cells import Cell
from kkexp.runner.results import CellResult
from kkexp.store.records import from_csv


def _value(key: str, text: str) -> Any:
    """Return a setting as it was before runs.csv made text of it."""
    if key in LISTS:
        return tuple(text.split(","))
    kind, value = SETTINGS.get(key), text
    if not (kind and kind.accepts(text)):
        with suppress(ValueError, SyntaxError):
            value = literal_eval(text)
    return kind.convert(value) if kind and kind.accepts(value) else value


def _settings(run: pd.Series) -> Settings:
    return {
        key: _value(key, text) for key, text in run["cell":"classes"].iloc[1:-1].items() if text
    }


def _is_of_case(settings: Settings, case: Settings, experiment: Experiment) -> bool:
    layers = experiment.layers(settings["dataset"], settings["algorithm"], case)
    wanted = {key: value for layer in layers for key, value in layer.items()}
    if len(given := [key for layer in layers for key in ("h", "gamma") if key in layer]) > 1:
        wanted.pop("h" if given[-1] == "gamma" else "gamma", None)  # it was derived from the other

    def plain(key: str, value: Any) -> Any:
        return os.path.basename(value) if key == "dataset.path" else value

    return all(
        plain(key, settings[key]) in [plain(key, one) for one in values_of(key, value)]
        for key, value in wanted.items()
        if key in settings and value is not None
    )


def _chosen(choice: pd.DataFrame) -> int:
    return int(choice["chosen"].tolist().index("chosen"))


def cells(
    runs: pd.DataFrame, manifest: Settings, experiment: Experiment, records: dict[str, pd.DataFrame]
) -> list[CellResult]:
    """Return the cells, without their runs. A failed one is known only by its message."""
    found, digests = [], {one["dataset"]: one["sha256"] for one in manifest["data_hashes"]}
    for _, run in runs.drop_duplicates("cell").iterrows():
        settings = _settings(run)
        cases = {
            n for n, case in experiment.cases.items() if _is_of_case(settings, case, experiment)
        }
        n = settings.get("dataset.n_samples") or len(records.get("labels", ()))
        n, classes = min(n, int(settings.get("sample") or n)), int(run["classes"] or 0)
        found.append(CellResult(Cell(settings, cases), n, classes, digests[settings["dataset"]]))
    if experiment.cluster:
        chosen = found[_chosen(records["choice"])].cell.settings
        alike = {key: value for key, value in chosen.items() if key not in ("h", "gamma")}
        for place, cell in enumerate(one.cell for one in found):
            cell.cases = {"choice", "like"} if cell.matches(alike) else {"choice"}
            cell.cases = cell.cases if place < len(records["choice"]) else {"init"}
    failed = Cell({}, set(experiment.cases))
    return found + [CellResult(failed, 0, 0, "", error=text) for text in manifest["failures"]]


def chosen_settings(config: Path, experiment: Experiment) -> Settings:
    """Return the overrides that pin the cell which a `cluster` folder chose, by its old rule."""
    choice = config.with_name("choice.csv")
    if not (experiment.format == 1 and experiment.cluster and choice.exists()):
        return {}
    try:
        runs = from_csv(config.with_name("runs.csv"))
        settings = _settings(runs[runs["cell"] == str(_chosen(from_csv(choice)))].iloc[0])
    except (OSError, ValueError, LookupError) as error:
        raise InputError(
            f"{config.parent} is damaged: choice.csv and runs.csv do not tell the chosen cell. "
            "Restore the folder from a copy."
        ) from error
    derived = "h" if "gamma" in experiment.settings else "gamma"
    keys = {*BRANCHES, *METHOD, *RUNS} - {"dataset", derived}
    return {key: value for key, value in settings.items() if key in keys}
