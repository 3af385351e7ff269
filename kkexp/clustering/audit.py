"""`kkexp check DIR` for a clustering: does all that the folder stores follow from the data?"""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import folder, records, rule, search, traits
from kkexp.clustering.result import Clustering
from kkexp.clustering.rule.model import Labeller
from kkexp.clustering.tables import tables_of, without_scores
from kkexp.config.settings import Settings
from kkexp.core.arrays import Ints
from kkexp.data.read.reading import Reading
from kkexp.reporting import differences
from kkexp.reporting.differences import Audit, Difference
from kkexp.runner.cells import Plan
from kkexp.runner.execute import execute
from kkexp.store.provenance import provenance
from kkexp.store.stored import StoredFolder

MAP_TOLERANCE = 1e-6
"""Of the map's width. PCA's last digits differ between machines, by far less than a dot."""


def audit(stored: StoredFolder, plan: Plan, options: Settings) -> Audit:
    """Verify a folder's model on the data, and make its choice again if this rule made it."""
    then = folder.read(stored)
    report = Audit(provenance("", plan.inputs(), registered=False))
    for name, table in tables_of(then).items():
        if f"{name}.csv" in stored:
            report.compare_table(stored.records(f"{name}.csv"), table)

    reading = search.read(plan, recorded=then.findings.get("reading"))
    if then.labeller is None:
        report.differences += _of_chosen_cell(then, search.search(plan, reading, options))
        return report

    report.differences += of_model(then, then.labeller, reading)
    if then.rule_version == rule.VERSION:
        report.differences += _of_choice(then, search.search(plan, reading, options))
    else:
        report.earlier_rule = True
        plan = search.plan_on(plan, reading, then.labeller.preparation)
        report.differences += _of_sweep(then, plan, options)
    report.differences = list(dict.fromkeys(report.differences))
    return report


def of_model(then: Clustering, labeller: Labeller, reading: Reading) -> Iterator[Difference]:
    """Compare the stored labels and descriptions with what the stored model gives on the data."""
    labels, unusual = labeller.predict(reading.values)
    label_records = records.labels(reading, labels, unusual)
    yield from differences.of_frames("labels.csv", then.records["labels"], label_records)
    if len(np.unique(labels)) != then.findings["k"]:
        yield Difference("labels.csv", "", "clusters", then.findings["k"], len(np.unique(labels)))
        return

    clusters = records.clusters(reading, labels)
    yield from differences.of_frames("clusters.csv", then.records["clusters"], clusters)
    summary = then.records["summary"].iloc[0].to_dict()
    yield from differences.of_records("summary.csv", "", summary, records.counts(reading, unusual))

    stated = then.findings
    facts = {
        "unusual": int(unusual.sum()),
        "ari": records.ari(reading, labels),
        "clusters": traits.restated(stated["clusters"], reading.values, reading.described, labels),
        "typical": _typical_rows(stated["typical"]["lines"], reading, labels),
    }
    for key, value in facts.items():
        yield from _of_finding(key, stated[key], value)
    yield from _of_finding("missing values", stated["reading"]["gaps"], reading.facts()["gaps"])
    yield from _of_map(
        stated["scene"], asdict(records.scene(reading, labeller.preparation, labels))
    )


def _typical_rows(lines: list[int], reading: Reading, labels: Ints) -> Settings:
    """Return what the table now holds on those of these lines that it still has."""
    positions = reading.values.index.get_indexer(lines)
    return records.rows_as_given(reading, labels, positions[positions >= 0])


def _of_finding(path: str, stored: Any, now: Any) -> Iterator[Difference]:
    """Compare each value inside a stored finding with the one at the same place now."""
    if isinstance(stored, dict) and isinstance(now, dict):
        for key, value in stored.items():
            yield from _of_finding(f"{path} {key}", value, now.get(key))
    elif isinstance(stored, list) and isinstance(now, list | tuple) and len(stored) == len(now):
        for position, value in enumerate(stored):
            yield from _of_finding(f"{path} {position}", value, now[position])
    elif isinstance(stored, dict | list) or isinstance(now, dict | list | tuple):
        yield Difference(folder.FINDINGS, "", path, str(stored), str(now))
    elif not differences.agree(stored, now):
        yield Difference(folder.FINDINGS, "", path, stored, now)


def _of_map(stored: Settings, now: Settings) -> Iterator[Difference]:
    """Compare two maps. An axis of PCA may point either way."""
    stored_points, points = np.abs(stored["points"]), np.abs(now["points"])
    is_same = (
        stored_points.shape == points.shape
        and np.allclose(stored_points, points, atol=MAP_TOLERANCE * points.max())
        and np.array_equal(stored["labels"], now["labels"])
    )
    if not is_same:
        yield Difference(folder.FINDINGS, "", "the map", "as drawn", "other points")


def _of_choice(then: Clustering, now: Clustering) -> Iterator[Difference]:
    """Compare two searches by the same rule: their candidates, runs, labels and evidence."""
    for name, frame in then.records.items():
        stored = without_scores(frame) if name == "choice" else frame
        yield from differences.of_frames(f"{name}.csv", stored, now.records.get(name, stored[:0]))
    stored_runs = then.runs.drop(columns="dataset.path")  # the file may have moved
    yield from differences.of_frames("runs.csv", stored_runs, now.runs)
    pairs = zip(then.partitions, now.partitions, strict=False)
    for number, (stored_labels, labels) in enumerate(pairs):
        yield from differences.of_partitions(f"cell {number}", stored_labels, labels)
    for key in ("k", "runner_up", "evidence", "stability", "method"):
        yield from _of_finding(key, then.findings[key], now.findings[key])


def _of_sweep(then: Clustering, plan: Plan, options: Settings) -> Iterator[Difference]:
    """Run the folder's own cells of kernel k-means again, and compare them."""
    stored_cells = then.sweep.finished
    if not stored_cells:
        return
    fresh = execute(plan, [done.cell for done in stored_cells], options)
    for stored, now in zip(stored_cells, fresh.cells, strict=True):
        label = stored.cell.label(("k", "kernel", "cut", "h", "init"))
        yield from differences.of_cells(label, stored, now)


def _of_chosen_cell(then: Clustering, now: Clustering) -> Iterator[Difference]:
    """Compare what a folder of format 1 can repeat: its chosen cell, and what follows from it."""
    chosen = now.sweep.finished[0]
    wanted = {key: value for key, value in chosen.cell.settings.items() if key != "dataset.path"}
    stored_cells = [done for done in then.sweep.finished if done.cell.matches(wanted)]
    if stored_cells:
        yield from differences.of_cells("chosen", stored_cells[0], chosen)
    else:
        yield Difference("cells", "chosen", "has runs", False, True)
    stored_labels: pd.DataFrame = then.records["labels"][["line", "cluster"]]
    yield from differences.of_frames("labels.csv", stored_labels, now.records["labels"])
    stored_clusters = then.records["clusters"]
    yield from differences.of_frames("clusters.csv", stored_clusters, now.records["clusters"])
