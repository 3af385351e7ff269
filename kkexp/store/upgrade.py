"""Folders of format 1. Their manifest lists no cells, so those are found from the runs."""

import os
from ast import literal_eval
from contextlib import suppress
from typing import Any

import pandas as pd

from kkexp.config.settings import LISTS, SETTINGS, Settings, values_of, without
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import CellResult


def cells(runs: pd.DataFrame, manifest: Settings, experiment: Experiment) -> list[CellResult]:
    """Return the cells, without their runs. A failed one is known only by its message."""
    digests = {entry["dataset"]: entry["sha256"] for entry in manifest["data_hashes"]}
    results = []
    for _, run in runs.drop_duplicates("cell").iterrows():
        settings = settings_of(run)
        cases = {name for name in experiment.cases if _is_of_case(settings, name, experiment)}
        n_points = settings.get("dataset.n_samples") or 0
        n_points = min(n_points, int(settings.get("sample") or n_points))
        n_classes = int(run["classes"] or 0)
        digest = digests[settings["dataset"]]
        results.append(CellResult(Cell(settings, cases), n_points, n_classes, digest))
    for message in manifest["failures"]:
        results.append(CellResult(Cell({}, set(experiment.cases)), 0, 0, "", error=message))
    return results


def settings_of(run: pd.Series) -> Settings:
    """Return the settings in a row of runs.csv, which stand between `cell` and `classes`."""
    texts = run["cell":"classes"].iloc[1:-1]
    return {key: _value(key, text) for key, text in texts.items() if text}


def _value(key: str, text: str) -> Any:
    """Return a setting as it was before runs.csv made text of it."""
    if key in LISTS:
        return tuple(text.split(","))
    kind = SETTINGS.get(key)
    if kind and kind.accepts(text):
        return kind.convert(text)
    value = text
    with suppress(ValueError, SyntaxError):
        value = literal_eval(text)
    if kind and kind.accepts(value):
        return kind.convert(value)
    return value


def _is_of_case(settings: Settings, case: str, experiment: Experiment) -> bool:
    """Say whether a cell has, for each setting, one of the values that the case gives it."""
    layers = experiment.layers(settings["dataset"], settings["algorithm"], experiment.cases[case])
    wanted: Settings = {}
    for layer in layers:
        wanted = without(wanted, layer) | layer
    for key, values in wanted.items():
        if key in settings and values is not None:
            allowed = [_wherever(key, value) for value in values_of(key, values)]
            if _wherever(key, settings[key]) not in allowed:
                return False
    return True


def _wherever(key: str, value: Any) -> Any:
    """Return a value without its folder, if it is a path."""
    return os.path.basename(value) if key == "dataset.path" else value
