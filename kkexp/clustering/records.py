"""The clusters as flat records and plain values: what a folder stores of them."""

from collections.abc import Container
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.clustering import grounds, traits
from kkexp.clustering.profile import average_for, centres
from kkexp.clustering.rule.result import Selection
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Ints
from kkexp.core.neighbours import sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read.reading import Reading
from kkexp.runner.scenes import Scene
from kkexp.store.records import to_csv

MOST_ROWS_IN_MAP = 2000
"""More dots would hide each other, and swell findings.json."""

TYPICAL_ROWS = 3
"""Of each cluster, on the page."""


def prepared(
    reading: Reading, preparation: Preparation, rows: slice | Ints = slice(None)
) -> Dataset:
    """Return some of a table's rows as the points that are clustered."""
    X = preparation.transform(reading.values.iloc[rows])
    y = None if reading.y is None else reading.y[rows]
    names = tuple(f"x{number}" for number in range(1, X.shape[1] + 1))
    return Dataset(X, y, names, reading.classes)


def _apart_from(our_names: tuple[str, ...], frame: pd.DataFrame) -> pd.DataFrame:
    """Rename the table's columns that would clash with ours."""
    return frame.rename(columns={name: f"{name} (file)" for name in our_names})


def labels(reading: Reading, clusters: Ints, unusual: NDArray[np.bool_]) -> pd.DataFrame:
    """Return labels.csv: a row for each data row. One that was dropped has no cluster."""
    lines = reading.values.index
    frame = _apart_from(("line", "cluster", "unusual"), reading.rows).assign(
        cluster=pd.Series(clusters, lines, "Int64"),
        unusual=pd.Series(unusual, lines, "boolean"),
    )
    return frame.rename_axis("line").reset_index()


def clustered_csv(reading: Reading, clusters: Ints, unusual: NDArray[np.bool_]) -> bytes:
    """Return clustered.csv: the user's own cells as they were read, then `cluster` and `unusual`.

    The reading must have kept its `original`. A row that was dropped has no cluster.
    """
    assert reading.original is not None
    lines = reading.values.index
    added = {
        _free_name("cluster", reading.original): pd.Series(clusters, lines, "Int64"),
        _free_name("unusual", reading.original): pd.Series(unusual, lines, "boolean"),
    }
    table = pd.concat([reading.original, pd.DataFrame(added, reading.original.index)], axis=1)
    return to_csv(table).encode()


def _free_name(name: str, taken: Container[str]) -> str:
    """Return the name or, if it is taken, the first of name_2, name_3 and so on that is not."""
    free_name, number = name, 1
    while free_name in taken:
        number += 1
        free_name = f"{name}_{number}"
    return free_name


def clusters(reading: Reading, labels: Ints) -> pd.DataFrame:
    """Return clusters.csv: each cluster's size, and its middle in the table's own units."""
    middles = centres(_apart_from(("cluster", "size"), reading.values), labels)
    cells = [[_as_text(value) for value in row] for row in middles.to_numpy(object)]
    texts = pd.DataFrame(cells, columns=middles.columns, dtype=object)
    sizes = np.bincount(labels)
    return pd.concat([pd.DataFrame({"cluster": range(len(sizes)), "size": sizes}), texts], axis=1)


def _as_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:z.8g}"
    return str(value)


def counts(reading: Reading, unusual: NDArray[np.bool_]) -> dict[str, int]:
    """Return the columns of summary.csv that count the table's rows, features and values."""
    return {
        "rows": len(reading.values),
        "unusual": int(unusual.sum()),
        "features": reading.values.shape[1],
        "filled": int(reading.values.isna().sum().sum()),
    }


def summary(selection: Selection, reading: Reading) -> pd.DataFrame:
    """Return summary.csv: one row with the answer, the evidence and the choices that were made."""
    preparation = selection.model.preparation
    row = grounds.summary(selection) | counts(reading, selection.unusual)
    row |= {"scale": preparation.scale, "shared_unit": preparation.shared_unit}
    row["searched"] = len(selection.searched)
    row |= {key: getattr(selection.chosen, key) for key in ("method", "kernel", "cut", "h")}
    return pd.DataFrame([row])


def findings(selection: Selection, reading: Reading) -> dict[str, Any]:
    """Return the rest of what the answer and the page say."""
    preparation = selection.model.preparation
    typical_rows = np.concatenate([rows[:TYPICAL_ROWS] for rows in selection.typical])
    return grounds.findings(selection) | {
        "unusual": int(selection.unusual.sum()),
        "scale": preparation.scale,
        "shared_unit": preparation.shared_unit,
        "treated": _treated(preparation, reading),
        "reading": reading.facts(),
        "clusters": traits.clusters(reading.values, reading.described, selection.labels),
        "averages": _averages(reading),
        "typical": rows_as_given(reading, selection.labels, typical_rows),
        "ari": ari(reading, selection.labels),
        "scene": asdict(scene(reading, preparation, selection.labels)),
    }


def _averages(reading: Reading) -> dict[str, str]:
    """Name the average that the page shows of each number."""
    numbers = pd.concat([reading.values, reading.described], axis=1).select_dtypes(float)
    return {name: average_for(column) for name, column in numbers.items()}


def _treated(preparation: Preparation, reading: Reading) -> dict[str, list[str]]:
    """Name the features that got each special treatment, in the table's order."""
    columns = {column.name: column for column in preparation.columns}
    return {
        treatment: [name for name in reading.values if getattr(columns[name], treatment)]
        for treatment in ("bend", "coarse", "wild")
    }


def rows_as_given(reading: Reading, labels: Ints, positions: Ints) -> dict[str, Any]:
    """Return some rows' clusters, lines, names and features."""
    lines = reading.values.index[positions]
    names = reading.rows.drop(columns=reading.values.columns, errors="ignore")
    rows = pd.concat([names.loc[lines], reading.values.loc[lines]], axis=1)
    cells = rows.to_numpy(object, na_value=None).T.tolist()
    return {
        "clusters": labels[positions].tolist(),
        "lines": lines.tolist(),
        "columns": dict(zip(rows.columns, cells, strict=True)),
    }


def ari(reading: Reading, labels: Ints) -> float | None:
    """Return the clusters' ARI with the true labels, over the rows that have one."""
    if reading.y is None:
        return None
    is_known = reading.y >= 0
    return adjusted_rand_index(reading.y[is_known], labels[is_known]) if is_known.any() else np.nan


def scene(reading: Reading, preparation: Preparation, labels: Ints) -> Scene:
    """Return the map: of one or two numbers in their own units, or else of the prepared points."""
    values = reading.values
    rows = sample(len(values), MOST_ROWS_IN_MAP)
    data = prepared(reading, preparation, rows)
    if values.shape[1] <= 2 and all(dtype.kind == "f" for dtype in values.dtypes):
        filled = values.fillna(values.median())
        data = replace(data, X=filled.to_numpy()[rows], features=tuple(values))
    return Scene.of(data, labels[rows])
