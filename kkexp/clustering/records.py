"""The CSV files that describe a clustering's rows and clusters. profile.py has profile.csv."""

from collections.abc import Container
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from kkexp.clustering import grounds
from kkexp.clustering.profile import centres
from kkexp.clustering.rule.result import Selection
from kkexp.core.arrays import Ints
from kkexp.data.read.reading import Reading
from kkexp.store.records import texts_to_csv


def labels(reading: Reading, clusters: Ints, unusual: NDArray[np.bool_]) -> pd.DataFrame:
    """Return labels.csv: a row for each data row. One that was dropped has no cluster."""
    lines = reading.values.index
    frame = _renamed_where_taken(reading.rows, ("line", "cluster", "unusual")).assign(
        cluster=pd.Series(clusters, lines, "Int64"),
        unusual=pd.Series(unusual, lines, "boolean"),
    )
    return frame.rename_axis("line").reset_index()


def _renamed_where_taken(frame: pd.DataFrame, our_names: tuple[str, ...]) -> pd.DataFrame:
    """Rename the user's columns that have one of our names, as in "cluster (file)"."""
    return frame.rename(columns={name: _free_name(f"{name} (file)", frame) for name in our_names})


def _free_name(name: str, taken: Container[str]) -> str:
    """Return the name or, if it is taken, the first of name_2, name_3 and so on that is not."""
    free_name, number = name, 1
    while free_name in taken:
        number += 1
        free_name = f"{name}_{number}"
    return free_name


def clustered_csv(reading: Reading, clusters: Ints, unusual: NDArray[np.bool_]) -> bytes:
    """Return clustered.csv: the user's own cells as they were read, then `cluster` and `unusual`.

    The reading must have kept its `original`. A row that was dropped has no cluster.
    """
    assert reading.original is not None
    lines = reading.values.index
    added = {
        _free_name("cluster", reading.original): list(map(str, clusters.tolist())),
        _free_name("unusual", reading.original): list(map(str, unusual.tolist())),
    }
    texts = pd.DataFrame(added, lines, dtype=object).reindex(reading.original.index, fill_value="")
    return texts_to_csv(pd.concat([reading.original, texts], axis=1)).encode()


def clusters(reading: Reading, labels: Ints) -> pd.DataFrame:
    """Return clusters.csv: each cluster's size, and each feature's median or commonest value."""
    values = centres(_renamed_where_taken(reading.values, ("cluster", "size")), labels)
    cells = [[_as_text(value) for value in row] for row in values.to_numpy(object)]
    texts = pd.DataFrame(cells, columns=values.columns, dtype=object)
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
