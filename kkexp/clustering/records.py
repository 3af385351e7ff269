"""A selection as flat records and plain values: what a folder stores of it."""

from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering.profile import centres, profile
from kkexp.clustering.rule.model import Flags
from kkexp.clustering.rule.result import Candidate, Selection
from kkexp.core.arrays import Ints
from kkexp.data.read.reading import Reading


def _fixed(value: float | None, decimals: int) -> str:
    return "" if value is None or np.isnan(value) else f"{value:z.{decimals}f}"


def _apart_from(taken: tuple[str, ...], frame: pd.DataFrame) -> pd.DataFrame:
    """Rename the table's columns that would clash with ours."""
    return frame.rename(columns={name: f"{name} (file)" for name in taken})


def labels(reading: Reading, clusters: Ints, unusual: Flags) -> pd.DataFrame:
    """Return a row for each data row of the table. One that was dropped has no cluster."""
    frame, lines = _apart_from(("line", "cluster", "unusual"), reading.rows), reading.values.index
    found = {
        "cluster": pd.Series(clusters, lines, "Int64"),
        "unusual": pd.Series(unusual, lines, "boolean"),
    }
    return frame.assign(**found).rename_axis("line").reset_index()


def _middle(value: Any) -> str:
    return "" if pd.isna(value) else f"{value:z.8g}" if isinstance(value, float) else str(value)


def clusters(selection: Selection, reading: Reading) -> pd.DataFrame:
    """Return each cluster's size, and its middle in the table's own units."""
    middles = centres(_apart_from(("cluster", "size"), reading.values), selection.labels)
    cells = [[_middle(value) for value in row] for row in middles.to_numpy(object)]
    texts = pd.DataFrame(cells, columns=middles.columns, dtype=object)
    sizes = pd.DataFrame({"cluster": range(selection.k), "size": np.bincount(selection.labels)})
    return pd.concat([sizes, texts], axis=1)


def method(candidate: Candidate) -> str:
    """Name a candidate as overrides would."""
    given = {key: getattr(candidate, key) for key in ("kernel", "cut", "h")}
    given = given if candidate.method == "kernel" else {"method": candidate.method} | given
    return " ".join(f"{key}={value}" for key, value in given.items() if value is not None)


def candidates(selection: Selection) -> pd.DataFrame:
    """Return what was measured of each candidate."""
    rows = [
        {
            "method": one.method,
            "smallest": np.unique(one.labels, return_counts=True)[1].min(),
            "leak": _fixed(one.leak, 5),
            "gaps": "yes" if one.gaps else "",
            "agreement": _fixed(one.agreement, 3),
            "chosen": "chosen" if one.chosen else "",
        }
        for one in selection.candidates
    ]
    return pd.DataFrame(rows)


def ks(selection: Selection) -> pd.DataFrame:
    """Return the best candidate of each k, and its weakest border. `contrast` stays blank."""
    rows = [
        {
            "k": one.k,
            "best": method(one),
            "contrast": "",
            "gaps": "yes" if one.gaps else "",
            "measure": one.border.measure if one.border else "",
            "border": _fixed(one.border.figure if one.border else None, 2),
            "needed": _fixed(one.border.needed if one.border else None, 2),
            "chosen": "chosen" if one.chosen else "",
        }
        for one in selection.candidates
        if one.best
    ]
    return pd.DataFrame(rows).sort_values("k", ignore_index=True)


def summary(selection: Selection, reading: Reading) -> pd.DataFrame:
    """Return one row: the answer, the evidence, and the choices that were made."""
    chosen, preparation = selection.chosen, selection.model.preparation
    row = {
        "k": selection.k,
        "evidence": selection.evidence,
        "runner_up": selection.runner_up,
        "valleys": selection.valleys,
        "stability": _fixed(selection.stability, 3),
        "rows": len(selection.labels),
        "unusual": int(selection.unusual.sum()),
        "features": reading.values.shape[1],
        "filled": int(reading.values.isna().sum().sum()),
        "scale": preparation.scale,
        "shared_unit": preparation.shared_unit,
        "searched": len(selection.searched),
        **{key: getattr(chosen, key) for key in ("method", "kernel", "cut", "h")},
    }
    return pd.DataFrame([row])


def findings(selection: Selection, reading: Reading) -> dict[str, Any]:
    """Return the rest of what the answer and the page say."""
    preparation, order = selection.model.preparation, reading.values.columns
    columns = {column.name: column for column in preparation.columns}
    shown = pd.concat(
        [reading.rows.drop(columns=reading.values.columns, errors="ignore"), reading.values], axis=1
    )
    typical = shown.loc[
        reading.values.index[np.concatenate([rows[:3] for rows in selection.typical])]
    ]
    return {
        **{key: getattr(selection, key) for key in ("k", "runner_up", "evidence", "valleys")},
        "stability": selection.stability,
        "weakest": selection.weakest and asdict(selection.weakest),
        "unusual": int(selection.unusual.sum()),
        "searched": len(selection.searched),
        "extension": selection.extension,
        "method": method(selection.chosen),
        "scale": preparation.scale,
        "shared_unit": preparation.shared_unit,
        "treated": {
            key: [n for n in order if getattr(columns[n], key)]
            for key in ("bend", "coarse", "wild")
        },
        "reading": reading.facts(),
        "clusters": profile(reading.values, reading.categories, selection.labels),
        "typical": {
            "clusters": [c for c, rows in enumerate(selection.typical) for _ in rows[:3]],
            "lines": typical.index.tolist(),
            "columns": dict(
                zip(
                    typical,
                    typical.to_numpy(object, na_value=None).T.tolist(),
                    strict=True,
                )
            ),
        },
    }
