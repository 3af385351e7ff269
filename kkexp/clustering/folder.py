"""Writing a clustering to a folder, and reading it back."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import pandas as pd

from kkexp.clustering import format1
from kkexp.clustering.findings import from_stored
from kkexp.clustering.result import Clustering
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.runs import CHOICE
from kkexp.config.settings import Settings
from kkexp.errors import InputError
from kkexp.files import npz
from kkexp.runner import folder as results
from kkexp.runner.folder import BEST, RUNS
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.store.folder import Folder
from kkexp.store.records import to_csv
from kkexp.store.stored import CONFIG, StoredFolder

FINDINGS = "findings.json"
MODEL = "model.npz"
LABELS = "labels.csv"
CLUSTERED = "clustered.csv"
PROFILE = "profile.csv"

RECORDS = ("summary", "clusters", "profile", "k", "choice", "labels")
"""The CSV files that are read back. The others are made again from runs.csv."""


def write(result: Clustering, folder: Folder, rendered: Mapping[str, bytes]) -> Path:
    """Write a clustering's facts, and the `rendered` tables, figures and page. Returns the path."""
    files = {RUNS: to_csv(result.runs).encode(), **rendered, **result.attached}
    files[LABELS] = to_csv(result.records["labels"]).encode()
    if "profile" in result.records:
        files[PROFILE] = to_csv(result.records["profile"]).encode()
    if result.labeller:
        files[MODEL] = npz(result.labeller.to_arrays(), compressed=False)  # floats do not shrink
        files[FINDINGS] = json.dumps(result.findings, default=lambda array: array.tolist()).encode()
    if result.partitions:
        files[BEST] = results.labels_file(result.partitions)
    return results.write_folder(folder, result.experiment, result.provenance, files)


def read(stored: StoredFolder) -> Clustering:
    """Read a folder that `cluster` wrote."""
    records = {name: stored.records(f"{name}.csv") for name in RECORDS if f"{name}.csv" in stored}
    findings, labeller = read_model(stored) if MODEL in stored else ({}, None)
    runs = stored.records(RUNS)
    return Clustering(
        stored.experiment,
        records,
        findings,
        labeller,
        runs,
        results.read_partitions(stored),
        _read_sweep(stored, runs, records),
        dict(stored.provenance),
        _read_attached(stored),
    )


def _read_attached(stored: StoredFolder) -> dict[str, bytes]:
    """Return clustered.csv, unless its owner has edited it. Nothing else is made from it."""
    attached = {}
    if CLUSTERED in stored:
        with suppress(InputError):
            attached[CLUSTERED] = stored.content(CLUSTERED)
    return attached


def read_model(stored: StoredFolder) -> tuple[Settings, Labeller]:
    """Return all that labelling new rows needs: a folder's findings and its labeller."""
    if MODEL not in stored:
        remedy = "`kkexp cluster` makes one."
        if stored.experiment.cluster:
            remedy = f"Make one with: kkexp experiment={stored.path / CONFIG} out=NEW"
        raise InputError(f"{stored.path} has no model. {remedy}")
    with stored.reading(FINDINGS):
        findings = from_stored(json.loads(stored.content(FINDINGS)))
    with stored.reading(MODEL):
        return findings, Labeller.from_arrays(stored.arrays(MODEL))


def _read_sweep(
    stored: StoredFolder, runs: pd.DataFrame, records: dict[str, pd.DataFrame]
) -> ExperimentResult:
    """Return the cells of kernel k-means, which are the last ones in runs.csv."""
    cells = [cell for cell in results.listed_cells(stored, runs) if not _is_rule_candidate(cell)]
    if stored.format == 1:
        format1.restore_cases(cells, records)
    finished = [cell for cell in cells if not cell.error]
    first_number = runs["cell"].nunique() - len(finished)
    results.fill_in(stored, runs, dict(enumerate(finished, first_number)))
    return ExperimentResult(stored.experiment, cells)


def _is_rule_candidate(listed: CellResult) -> bool:
    """Format 2 listed the default rule's candidates among the cells, with no start."""
    return CHOICE in listed.cell.cases and listed.cell.settings.get("init") is None
