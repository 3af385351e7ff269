"""An experiment's result as the files of a folder, and those files as a result again."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from kkexp.config.configs import to_yaml
from kkexp.config.settings import LISTS, Settings
from kkexp.core.arrays import Ints
from kkexp.core.partitions import label_type
from kkexp.files import npz, relative
from kkexp.runner.cells import Cell
from kkexp.runner.experiment import Experiment
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.store import upgrade as format1
from kkexp.store.folder import Folder
from kkexp.store.manifest import MANIFEST
from kkexp.store.records import to_csv
from kkexp.store.stored import CONFIG, StoredFolder, with_source_paths

RUNS = "runs.csv"
BEST = "best.npz"

CELL_FACTS = ("n_points", "n_classes", "data_digest", "error", "proof")
"""What the manifest keeps of a cell, besides its settings and its cases."""

RUN_TYPES: dict[str, Callable[[str], Any]] = {
    "seed": int,
    "iterations": lambda text: int(text) if text else None,
    "converged": {"True": True, "False": False}.get,
    "clusters": int,
}
"""How to read the columns of runs.csv that are not scores."""


def certificate_name(cell_number: int) -> str:
    """Name the certificate of the cell that has this number in runs.csv."""
    return f"proof-{cell_number}.npz"


def write_result(result: ExperimentResult, folder: Folder, tables: Mapping[str, bytes]) -> Path:
    """Write a result's facts, and the tables and figures made from them. Returns the folder."""
    files = {RUNS: to_csv(result.runs).encode(), **tables}
    has_labels = any(len(cell.labels) for cell in result.finished)
    if has_labels and not folder.committed:
        files[BEST] = labels_file([cell.labels for cell in result.finished])
        for number, cell in enumerate(result.finished):
            if cell.certificate:
                files[certificate_name(number)] = cell.certificate
    facts = result.provenance
    if "data_hashes" not in facts:  # a result that was read back has them already
        facts = facts | cell_facts(result)
    return write_folder(folder, result.experiment, facts, files)


def write_folder(
    folder: Folder, experiment: Experiment, facts: Settings, files: Mapping[str, bytes]
) -> Path:
    """Write some files, the config that repeats them, and a manifest of the `facts`."""
    paths_start_at = None if facts["format"] == 1 else folder.place
    config = to_yaml(experiment.as_config(paths_start_at)).encode()
    facts = with_source_paths(facts, lambda path: relative(path, folder.place))
    return folder.write({CONFIG: config, **files}, facts)


def labels_file(partitions: Sequence[Ints]) -> bytes:
    """Return best.npz: each partition under its number, in the smallest type that holds it."""
    arrays = {}
    for number, labels in enumerate(partitions):
        arrays[str(number)] = labels.astype(label_type(int(labels.max())))
    return npz(arrays)


def cell_facts(result: ExperimentResult) -> Settings:
    """Return what the manifest records of a result's cells and their data."""
    datasets = {
        cell_result.data_digest: cell_result.cell.settings["dataset"]
        for cell_result in result.finished
    }
    cells = []
    for cell_result in result.cells:
        entry: Settings = {
            "settings": cell_result.cell.settings,
            "cases": sorted(cell_result.cell.cases),
        }
        entry |= {key: getattr(cell_result, key) for key in CELL_FACTS}
        if cell_result.from_cache and "time" in cell_result.runs[0]:  # only a time depends on it
            entry["from_cache"] = True
        if cell_result.kernel_sketch:
            entry["kernel_sketch"] = cell_result.kernel_sketch
        cells.append(entry)
    return {
        "data_hashes": [{"dataset": name, "sha256": key} for key, name in datasets.items()],
        "failures": result.failures,
        "cells": cells,
    }


def read_result(stored: StoredFolder) -> ExperimentResult:
    """Read the folder of an experiment."""
    runs = stored.records(RUNS)
    cells = listed_cells(stored, runs)
    finished = [cell for cell in cells if not cell.error]
    fill_in(stored, runs, dict(enumerate(finished)))
    return ExperimentResult(stored.experiment, cells, dict(stored.provenance))


def listed_cells(stored: StoredFolder, runs: pd.DataFrame) -> list[CellResult]:
    """Return a folder's cells, the failed ones too, without their runs."""
    with stored.reading(MANIFEST):
        if stored.format == 1:
            return format1.cells(runs, stored.provenance, stored.experiment)
        cells = []
        for entry in stored.provenance["cells"]:
            settings = dict(entry["settings"])
            for key in LISTS:
                if settings.get(key):
                    settings[key] = tuple(settings[key])
            cell = Cell(settings, set(entry["cases"]))
            facts = {key: entry[key] for key in CELL_FACTS}
            facts |= {key: entry[key] for key in ("from_cache", "kernel_sketch") if key in entry}
            cells.append(CellResult(cell, **facts))
        return cells


def fill_in(stored: StoredFolder, runs: pd.DataFrame, cells: Mapping[int, CellResult]) -> None:
    """Give cells, by their number in runs.csv, their runs, best labels and certificates."""
    if not cells:
        return
    with stored.reading(RUNS):
        # A run's own numbers lie between these columns. The others come from its cell.
        measured = runs.loc[:, "classes":"success"].iloc[:, 1:-1]
        for number, texts in zip(runs["cell"], measured.to_dict("records"), strict=True):
            if int(number) in cells:
                cells[int(number)].runs.append(_typed_run(texts))
        if any(
            len(cell_result.runs) != len(cell_result.cell.seeds) for cell_result in cells.values()
        ):
            raise ValueError("some runs are missing, or there twice")
    partitions = read_partitions(stored)
    for number, cell in cells.items():
        if partitions:
            with stored.reading(BEST):
                cell.labels = partitions[number]
        if certificate_name(number) in stored:
            cell.certificate = stored.content(certificate_name(number))


def read_partitions(stored: StoredFolder) -> list[Ints]:
    """Return what `labels_file` wrote. Format 1 and the committed tables keep none."""
    if BEST not in stored:
        return []
    arrays = stored.arrays(BEST)
    with stored.reading(BEST):
        partitions = [arrays[str(number)].astype(int) for number in range(len(arrays))]
        if any(labels.min() < 0 for labels in partitions):
            raise ValueError("a label is negative")
    return partitions


def _typed_run(texts: dict[str, str]) -> Settings:
    run = {}
    for column, text in texts.items():
        if column in RUN_TYPES:
            run[column] = RUN_TYPES[column](text)
        elif text or column != "h_chosen":
            run[column] = float(text or "nan")
    return run
