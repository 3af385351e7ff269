"""Does a stored model still follow from its table? Make it again, and compare the two."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import named, records
from kkexp.clustering.findings import Findings, restated
from kkexp.clustering.folder import CHAPTER_TABLES, FINDINGS, LABELS
from kkexp.clustering.model import Model
from kkexp.clustering.records import CLUSTERED
from kkexp.data.preprocess import sampled
from kkexp.data.read.reader import LoadedTable
from kkexp.render.records import from_csv
from kkexp.store.differences import Difference, agree, diff_frames, diff_names, diff_table


def without_search(stored: Model, table: LoadedTable) -> Model:
    """Make a model again from its own labeller: all but the choice and its evidence is new."""
    options, labeller, tables = stored.options, stored.labeller, dict(stored.tables)
    labels, unusual = labeller.predict(table.values)
    k = len(np.unique(labels))
    tables["summary"] = tables["summary"].assign(k=k, **records.counts(table, unusual))
    if k != stored.findings.k:  # then there are no clusters to describe
        return replace(stored, tables=tables | {"labels": records.labels(table, labels, unusual)})

    tables |= records.row_tables(table, labels, unusual)
    if options.method:
        searched = sampled(records.prepared(table, labeller.preparation), options.sample)
        ks = tables["choice"]["k"].astype(int).unique().tolist()
        fits = named.fit_all(searched.X, ks, options)
        tables["runs"] = records.runs_of_fits(fits, searched, options)
    # The scores must follow from the stored runs, which hold the default rule's candidates too.
    tables["choice"] = records.with_score_columns(tables["choice"], stored.tables["runs"], options)
    return replace(
        stored,
        findings=restated(stored.findings, table, labeller, labels, unusual),
        tables=tables,
        copies=records.clustered_file(table, labels, unusual),
    )


def diff_models(stored: Model, today: Model, table: LoadedTable) -> Iterator[Difference]:
    """Compare all that a stored model has with today's. What only today's has is passed over."""
    labels_by_stored_model = records.labels(table, *stored.labeller.predict(table.values))
    yield from diff_frames(LABELS, stored.tables["labels"], labels_by_stored_model)

    yield from diff_names("tables", stored.tables, today.tables)
    for name, frame in stored.tables.items():
        if name not in today.tables:
            continue
        frame_today = today.tables[name]
        if name == "profile":  # its rows have names
            frame_today = frame[["column", "statistic"]].merge(frame_today, how="left")
        diff = diff_table if name in CHAPTER_TABLES else diff_frames
        yield from diff(f"{name}.csv", frame, frame_today)
    if CLUSTERED in stored.copies and stored.copies[CLUSTERED] != today.copies[CLUSTERED]:
        cells, cells_today = from_csv(stored.copies[CLUSTERED]), from_csv(today.copies[CLUSTERED])
        yield from _diff_clustered(cells, cells_today, table)
    yield from _diff_values("", _comparable(stored.findings), _comparable(today.findings))


def diff_chosen_candidate(stored: dict[str, pd.DataFrame], today: Model) -> Iterator[Difference]:
    """Compare the tables of a folder that has no model with a new fit of its chosen candidate."""
    yield from diff_frames(LABELS, stored["labels"][["line", "cluster"]], today.tables["labels"])
    yield from diff_frames("clusters.csv", stored["clusters"], today.tables["clusters"])
    chosen = stored["choice"]["chosen"].tolist().index("chosen")
    runs = stored["runs"][stored["runs"]["candidate"] == str(chosen)]
    yield from diff_frames("runs.csv", runs.drop(columns="candidate"), today.tables["runs"])


def _diff_clustered(
    stored: pd.DataFrame, today: pd.DataFrame, table: LoadedTable
) -> Iterator[Difference]:
    """Compare two clustered.csv. A column that the data has gained since is passed over.

    A column that was read as numbers may spell them otherwise. In any other, 01000 is not 1000.
    """
    if len(stored) != len(today):
        yield Difference(CLUSTERED, "", "rows", len(stored), len(today))
        return
    *own_names, _, _ = today.columns
    *_, cluster_name, unusual_name = stored.columns  # which depend on the names that were taken
    columns = dict(today.set_axis([*own_names, cluster_name, unusual_name], axis=1).items())
    yield from diff_names(CLUSTERED, stored, columns)
    numbers = {*table.values.select_dtypes(float), *table.described.select_dtypes(float)}
    for name in stored.columns.intersection(list(columns)):
        for row in np.flatnonzero(stored[name] != columns[name]):
            cell, cell_today = stored[name][row], columns[name][row]
            if not (name in numbers and agree(cell, cell_today)):
                yield Difference(CLUSTERED, f"line {row + 2}", name, cell, cell_today)


def _comparable(findings: Findings) -> dict[str, Any]:
    """Return the findings without what a moved file or another machine may change."""
    values = asdict(findings)
    del values["repeat"], values["division"]
    values["reading"] = {"rows": findings.reading.n_rows, "missing values": findings.reading.gaps}
    # PCA may mirror or turn the map. Neither changes its sum of squares.
    values["scene"]["points"] = float(np.square(findings.scene.points).sum())
    return values


def _diff_values(path: str, stored: Any, today: Any) -> Iterator[Difference]:
    """Compare each value inside a stored finding with the one at the same place today."""
    if isinstance(stored, dict) and isinstance(today, dict):
        for key, value in stored.items():
            yield from _diff_values(f"{path} {key}".strip(), value, today.get(key))
    elif _is_list(stored) and _is_list(today) and len(stored) == len(today):
        for position, value in enumerate(stored):
            yield from _diff_values(f"{path} {position}", value, today[position])
    elif any(isinstance(side, dict) or _is_list(side) for side in (stored, today)):
        yield Difference(FINDINGS, "", path, str(stored), str(today))
    elif not agree(stored, today):
        yield Difference(FINDINGS, "", path, stored, today)


def _is_list(value: Any) -> bool:
    return isinstance(value, list | tuple)
