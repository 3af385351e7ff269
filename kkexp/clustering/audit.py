"""`kkexp check DIR` for a clustering: does all that the folder stores follow from the data?

There are two steps. The stored model labels the data, which must give the stored labels and all
that describes them. Then, if today's rule made the folder, the whole search is repeated.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import filterfalse
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import findings, folder, format2, records, rule, runs, search, traits
from kkexp.clustering.folder import CLUSTERED, FINDINGS, LABELS, PROFILE
from kkexp.clustering.profile import profile
from kkexp.clustering.result import Clustering
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.tables import TABLE_NAMES, tables_of, without_scores
from kkexp.config.settings import Settings, without
from kkexp.core.arrays import Floats, Ints
from kkexp.data.read.reading import Reading
from kkexp.runner.cells import Plan
from kkexp.runner.execute import execute
from kkexp.runner.recompute import of_cells
from kkexp.runner.results import CellResult
from kkexp.store import differences
from kkexp.store.differences import Audit, Difference
from kkexp.store.provenance import provenance
from kkexp.store.records import from_csv
from kkexp.store.stored import StoredFolder

MAP_TOLERANCE = 1e-6
"""Of the map's width. PCA's last digits differ between machines, by far less than a dot."""

SUMMARY_COUNTS = ("k", "rows", "unusual", "features", "filled")
"""The columns of summary.csv that follow from the model and the data, whichever rule chose."""

PRESENTATION = ("clusters", "averages", "typical", "scene", "reading", "repeat")
"""Findings that a release may choose otherwise under the same rule. `of_model` checks them."""


def audit(stored: StoredFolder, plan: Plan, options: Settings) -> Audit:
    """Verify a folder's model on the data, and make its choice again if this rule made it."""
    result = folder.read(stored)
    report = Audit(provenance("", plan.inputs(), registered=False))
    tables = tables_of(result)
    stored_tables = [name for name in TABLE_NAMES if f"{name}.csv" in stored]
    report.differences += differences.of_names("tables", stored_tables, tables)
    for name, table in tables.items():
        if name in stored_tables:
            report.compare_table(stored.records(f"{name}.csv"), table)

    recorded = result.findings.get("reading")
    reading = search.read(plan, recorded=recorded, keep_original=CLUSTERED in stored)
    if result.labeller is None:
        report.differences += _of_chosen_cell(result, search.search(plan, reading, options))
        return report

    report.differences += of_model(result, result.labeller, reading)
    if result.rule_version == rule.VERSION:
        repeated = search.search(plan, replace(reading, original=None), options)
        report.differences += _of_search(result, repeated)
    else:
        report.earlier_rule = True
        plan = runs.plan_on(plan, reading, result.labeller.preparation)
        report.differences += _of_sweep(result, plan, options)
    report.differences = list(dict.fromkeys(report.differences))  # both steps may find one
    return report


def of_model(stored: Clustering, labeller: Labeller, reading: Reading) -> Iterator[Difference]:
    """Compare the stored labels and descriptions with what the stored model gives on the data."""
    changes = _of_records_and_findings(stored, labeller, reading)
    if format2.is_of_dataframe(stored.findings):
        return filterfalse(format2.is_float32_rounding, changes)
    return changes


def _of_records_and_findings(
    stored: Clustering, labeller: Labeller, reading: Reading
) -> Iterator[Difference]:
    labels, unusual = labeller.predict(reading.values)
    label_records = records.labels(reading, labels, unusual)
    yield from differences.of_frames(LABELS, stored.records["labels"], label_records)
    n_clusters = len(np.unique(labels))
    if n_clusters != stored.findings["k"]:
        yield Difference(LABELS, "", "clusters", stored.findings["k"], n_clusters)
        return

    clusters = records.clusters(reading, labels)
    yield from differences.of_frames("clusters.csv", stored.records["clusters"], clusters)
    counts = records.counts(reading, unusual) | {"k": n_clusters}
    stored_counts = stored.records["summary"].filter(SUMMARY_COUNTS)
    yield from differences.of_frames("summary.csv", stored_counts, pd.DataFrame([counts]))
    if CLUSTERED in stored.attached:
        clustered = records.clustered_csv(reading, labels, unusual)
        yield from _of_clustered(stored.attached[CLUSTERED], clustered, reading)
    if "profile" in stored.records:
        recomputed = profile(reading.values, reading.described, labels, reading.conversions)
        yield from _of_profile(stored.records["profile"], recomputed)

    yield from _of_finding("unusual", stored.findings["unusual"], counts["unusual"])
    if format2.is_of_dataframe(stored.findings):
        reading = format2.as_dataframe(reading, stored.findings)
    yield from _of_descriptions(stored.findings, reading, labels)
    scene = findings.scene(reading, labeller.preparation, labels)
    mapped = findings.mapped_data(reading, labeller.preparation)
    yield from _of_map(stored.findings["scene"], scene, mapped.X)


def _of_clustered(stored_file: bytes, file: bytes, reading: Reading) -> Iterator[Difference]:
    """Compare two clustered.csv. A column that the data has gained since is passed over.

    A column that was read as numbers may spell them otherwise. In any other, 01000 is not 1000.
    """
    if stored_file == file:
        return
    stored, now = from_csv(stored_file), from_csv(file)
    if len(stored) != len(now):
        yield Difference(CLUSTERED, "", "rows", len(stored), len(now))
        return
    numbers = {*reading.values.select_dtypes(float), *reading.described.select_dtypes(float)}
    names_now = {name: name for name in now.columns[:-2]}
    names_now |= dict(zip(stored.columns[-2:], now.columns[-2:], strict=True))  # the added two
    for name, stored_cells in stored.items():
        if name not in names_now:
            yield Difference(CLUSTERED, "", name, "is there", "is not")
            continue
        cells = now[names_now[name]]
        for row in np.flatnonzero(stored_cells != cells):
            if not (name in numbers and differences.agree(stored_cells[row], cells[row])):
                yield Difference(CLUSTERED, f"line {row + 2}", name, stored_cells[row], cells[row])


def _of_profile(stored: pd.DataFrame, now: pd.DataFrame) -> Iterator[Difference]:
    """Compare each stored row of profile.csv with the same statistic of the same column now."""
    yield from differences.of_names(PROFILE, stored, now)
    rows_now = {(row["column"], row["statistic"]): row for row in now.to_dict("records")}
    for stored_row in stored.to_dict("records"):
        key = stored_row["column"], stored_row["statistic"]
        if key in rows_now:
            yield from differences.of_records(PROFILE, " ".join(key), stored_row, rows_now[key])
        else:
            yield Difference(PROFILE, " ".join(key), "", "is there", "is not")


def _of_descriptions(stored: Settings, reading: Reading, labels: Ints) -> Iterator[Difference]:
    """Compare what the stored findings say of the table and of each cluster with the data."""
    yield from _of_finding("ari", stored["ari"], findings.ari(reading, labels))
    clusters = traits.restated(stored["clusters"], reading.values, reading.described, labels)
    yield from _of_finding("clusters", stored["clusters"], clusters)

    positions = reading.values.index.get_indexer(stored["typical"]["lines"])
    typical = findings.rows_as_read(reading, labels, positions[positions >= 0])
    yield from _of_finding("typical", stored["typical"], typical)

    facts = reading.facts()
    yield from _of_finding("rows", stored["reading"]["n_rows"], facts["n_rows"])
    yield from _of_finding("missing values", stored["reading"]["gaps"], facts["gaps"])


def _of_finding(path: str, stored: Any, now: Any) -> Iterator[Difference]:
    """Compare each value inside a stored finding with the one at the same place now."""
    if isinstance(stored, dict) and isinstance(now, dict):
        for key, value in stored.items():
            yield from _of_finding(f"{path} {key}", value, now.get(key))
    elif isinstance(stored, list) and isinstance(now, list | tuple) and len(stored) == len(now):
        for position, value in enumerate(stored):
            yield from _of_finding(f"{path} {position}", value, now[position])
    elif isinstance(stored, dict | list) or isinstance(now, dict | list | tuple):
        yield Difference(FINDINGS, "", path, str(stored), str(now))
    elif not differences.agree(stored, now):
        yield Difference(FINDINGS, "", path, stored, now)


def _of_map(stored: Settings, now: Settings, X: Floats) -> Iterator[Difference]:
    """Compare two maps of X: their points, the points' clusters and classes, and their axes."""
    yield from _of_finding("the map's classes", stored["classes"], now["classes"])
    yield from _of_finding("the map's axes", stored["features"], now["features"])
    is_same = (
        np.array_equal(stored["labels"], now["labels"])
        and np.array_equal(stored["truth"], now["truth"])
        and len(stored["shares"]) == len(now["shares"])
        and np.allclose(stored["shares"], now["shares"], atol=MAP_TOLERANCE)
        and (_has_same_points(stored, now) or _has_principal_components(stored, X))
    )
    if not is_same:
        yield Difference(FINDINGS, "", "the map", "as drawn", "other points")


def _has_same_points(stored: Settings, now: Settings) -> bool:
    stored_points, points = np.asarray(stored["points"]), np.asarray(now["points"])
    if now["shares"]:  # an axis of PCA may point either way
        points = points * np.sign((points * stored_points).sum(axis=0))
    return bool(np.allclose(stored_points, points, atol=MAP_TOLERANCE * np.abs(points).max()))


def _has_principal_components(stored: Settings, X: Floats) -> bool:
    """Say whether a map's axes are principal components of X, with the shares that it states.

    Components of equal variance may be turned at will, and two machines may turn them otherwise.
    """
    points, centred = np.asarray(stored["points"]), X - X.mean(axis=0)
    if not stored["shares"] or points.shape != (len(X), 2):
        return False
    eigenvalues = np.multiply(stored["shares"], np.sum(centred**2))
    images = centred @ (centred.T @ points)
    tolerance = MAP_TOLERANCE * eigenvalues[0]
    are_eigenvectors = np.allclose(images, points * eigenvalues, atol=tolerance * np.ptp(points))
    return are_eigenvectors and np.allclose(points.T @ points, np.diag(eigenvalues), atol=tolerance)


def _of_search(stored: Clustering, now: Clustering) -> Iterator[Difference]:
    """Compare two searches by the same rule: their labels, candidates, runs and evidence."""
    stored_records = stored.records | {"choice": without_scores(stored.records["choice"])}
    for name in ("labels", "summary", "k", "choice"):
        if name in stored_records:
            frame = now.records.get(name, pd.DataFrame())
            yield from differences.of_frames(f"{name}.csv", stored_records[name], frame)
    stored_runs = stored.runs.drop(columns="dataset.path")  # the file may have moved
    yield from differences.of_frames("runs.csv", stored_runs, now.runs)
    if len(stored.partitions) != len(now.partitions):
        yield Difference("labels", "", "partitions", len(stored.partitions), len(now.partitions))
    pairs = zip(stored.partitions, now.partitions, strict=False)
    for number, (stored_labels, labels) in enumerate(pairs):
        yield from differences.of_partitions(f"cell {number}", stored_labels, labels)
    for key, value in without(stored.findings, PRESENTATION).items():
        yield from _of_finding(key, value, now.findings.get(key))


def _of_sweep(stored: Clustering, plan: Plan, options: Settings) -> Iterator[Difference]:
    """Run the folder's own cells of kernel k-means again, and compare them."""
    stored_results = stored.sweep.finished
    if not stored_results:
        return
    repeated = execute(plan, [result.cell for result in stored_results], options)
    for stored_result, result in zip(stored_results, repeated.cells, strict=True):
        label = stored_result.cell.label(("k", "kernel", "cut", "h", "init"))
        yield from _of_cell(label, stored_result, result)


def _of_cell(label: str, stored: CellResult, now: CellResult) -> Iterator[Difference]:
    """Compare a cell's runs. The new ones must have all that the stored ones recorded."""
    if now.runs:
        yield from differences.of_names("runs", stored.runs[0], now.runs[0])
    yield from of_cells(label, stored, now)


def _of_chosen_cell(stored: Clustering, now: Clustering) -> Iterator[Difference]:
    """Compare what a folder of format 1 can repeat: its chosen cell, and what follows from it."""
    chosen = now.sweep.finished[0]
    settings = without(chosen.cell.settings, ["dataset.path"])
    matching = [result for result in stored.sweep.finished if result.cell.matches(settings)]
    if matching:
        yield from _of_cell("chosen", matching[0], chosen)
    else:
        yield Difference("cells", "chosen", "has runs", False, True)
    stored_labels = stored.records["labels"][["line", "cluster"]]
    yield from differences.of_frames(LABELS, stored_labels, now.records["labels"])
    stored_clusters = stored.records["clusters"]
    yield from differences.of_frames("clusters.csv", stored_clusters, now.records["clusters"])
