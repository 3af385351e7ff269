"""findings.json: the facts that the answer and the page state, and no CSV file holds.

The page is made to be sent on. So these facts quote a row only by its line, its features and its
describing columns.
"""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering import grounds, traits
from kkexp.clustering.profile import average_for
from kkexp.clustering.rule.result import Selection
from kkexp.clustering.runs import prepared
from kkexp.config.settings import without
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.sampling import sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read.reading import Fact, Reading
from kkexp.data.scene import Scene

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
        "reading": _without_unused_cells(reading.facts()),
        "clusters": traits.clusters(reading.values, reading.described, labels),
        "averages": _averages(reading),
        "typical": rows_as_read(reading, labels, typical_positions),
        "ari": ari(reading, labels),
        "scene": scene(reading, preparation, labels),
        "rare_values": _rare_values(preparation, reading.values),
    }


def from_stored(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a folder's findings, without the IDs and other cells that earlier releases quoted."""
    reading, typical = stored["reading"], stored["typical"]
    features = {name: typical["columns"][name] for name in reading["features"]}
    return stored | {
        "reading": _without_unused_cells(reading),
        "typical": {"described": {}} | typical | {"columns": features},
    }


def _without_unused_cells(reading: Fact) -> Fact:
    """Return a reading's facts with no cell of a column that neither shapes nor describes."""
    left_out = reading["columns_left_out"]
    unused = left_out.keys() - reading.get("described", {})

    reasons = {name: without(reason, ["example"]) for name, reason in left_out.items()}
    doubts = []
    for doubt in reading["doubts"]:
        if doubt.get("column") not in unused:
            doubts.append(doubt)
        elif "cell" not in doubt:  # how a cell was read is of no concern if it is not used
            doubts.append(without(doubt, ["example"]))
    form = dict(reading["form"])
    if "orders" in form:  # the levels of each ordered category
        orders = form["orders"].items()
        form["orders"] = {name: levels for name, levels in orders if name not in unused}
    return reading | {"columns_left_out": reasons, "doubts": doubts, "form": form}


def _rare_values(preparation: Preparation, values: pd.DataFrame) -> dict[str, list[str]]:
    """Return each text feature's training values that were too rare to get an indicator.

    A folder keeps them, so that they are neither called unknown nor respelled as another value.
    """
    rare = {}
    for column in preparation.columns:
        if column.categories is not None:
            others = set(values[column.name].dropna()) - set(column.categories)
            if others:
                rare[column.name] = sorted(others)
    return rare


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
    """Return some rows' clusters, lines, features and describing columns."""
    return {
        "clusters": labels[positions].tolist(),
        "lines": reading.values.index[positions].tolist(),
        "columns": _cells_by_column(reading.values.iloc[positions]),
        "described": _cells_by_column(reading.described.iloc[positions]),
    }


def _cells_by_column(rows: pd.DataFrame) -> dict[str, list[Any]]:
    columns = rows.to_numpy(object, na_value=None).T.tolist()
    return dict(zip(rows.columns, columns, strict=True))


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
