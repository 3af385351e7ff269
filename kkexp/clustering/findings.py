"""findings.json: the facts that the answer and the page state, and no CSV file holds."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import grounds, traits
from kkexp.clustering.profile import average_for
from kkexp.clustering.rule.result import Selection
from kkexp.clustering.runs import prepared
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.sampling import sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read.reading import Reading
from kkexp.runner.scenes import Scene

MOST_ROWS_IN_MAP = 2000
"""More dots would hide each other, and swell findings.json."""

TYPICAL_ROWS = 3
"""The page shows this many of each cluster: enough to see what they share."""


def of_selection(selection: Selection, reading: Reading) -> dict[str, Any]:
    """Return the findings about the chosen clusters."""
    preparation, labels = selection.model.preparation, selection.labels
    typical_positions = np.concatenate([rows[:TYPICAL_ROWS] for rows in selection.typical])
    return grounds.findings(selection) | {
        "unusual": int(selection.unusual.sum()),
        "scale": preparation.scale,
        "shared_unit": preparation.shared_unit,
        "treated": _treated(preparation, reading),
        "reading": reading.facts(),
        "clusters": traits.clusters(reading.values, reading.described, labels),
        "averages": _averages(reading),
        "typical": rows_as_read(reading, labels, typical_positions),
        "ari": ari(reading, labels),
        "scene": scene(reading, preparation, labels),
    }


def _treated(preparation: Preparation, reading: Reading) -> dict[str, list[str]]:
    """Name the features that got each special treatment, in the table's order."""
    columns = {column.name: column for column in preparation.columns}
    return {
        treatment: [name for name in reading.values if getattr(columns[name], treatment)]
        for treatment in ("bend", "coarse", "wild")
    }


def _averages(reading: Reading) -> dict[str, str]:
    """Name the average that the page shows of each number."""
    numbers = pd.concat([reading.values, reading.described], axis=1).select_dtypes(float)
    return {name: average_for(column) for name, column in numbers.items()}


def rows_as_read(reading: Reading, labels: Ints, positions: Ints) -> dict[str, Any]:
    """Return some rows' clusters, lines, names and features."""
    lines = reading.values.index[positions]
    names = reading.rows.drop(columns=reading.values.columns, errors="ignore")
    rows = pd.concat([names.loc[lines], reading.values.loc[lines]], axis=1)
    columns = rows.to_numpy(object, na_value=None).T.tolist()
    return {
        "clusters": labels[positions].tolist(),
        "lines": lines.tolist(),
        "columns": dict(zip(rows.columns, columns, strict=True)),
    }


def ari(reading: Reading, labels: Ints) -> float | None:
    """Return the clusters' ARI with the true labels, over the rows that have one."""
    if reading.y is None:
        return None
    is_known = reading.y >= 0
    if not is_known.any():
        return np.nan
    return adjusted_rand_index(reading.y[is_known], labels[is_known])


def scene(reading: Reading, preparation: Preparation, labels: Ints) -> dict[str, Any]:
    """Return the map of a sample of the rows."""
    sample_rows = sample(len(labels), MOST_ROWS_IN_MAP)
    return asdict(Scene.of(mapped_data(reading, preparation), labels[sample_rows]))


def mapped_data(reading: Reading, preparation: Preparation) -> Dataset:
    """Return that sample: one or two numbers in their own units, or else the prepared points."""
    values = reading.values
    sample_rows = sample(len(values), MOST_ROWS_IN_MAP)
    data = prepared(reading, preparation, sample_rows)
    if values.shape[1] <= 2 and all(dtype.kind == "f" for dtype in values.dtypes):
        filled = values.fillna(values.median())
        data = replace(data, X=filled.to_numpy()[sample_rows], features=tuple(values))
    return data
