"""Runs as a DataFrame of flat records, each with its cell's settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from kkexp.core.problem import earliest_least
from kkexp.runner.execute import Results
from kkexp.runner.settings import show


def typed_column(values: Sequence[Any]) -> pd.Series:
    """Make a column in which whole numbers and flags stay so beside blanks."""
    values = [show(value) if isinstance(value, tuple | list | dict) else value for value in values]
    kinds = set(map(type, values))
    if type(None) in kinds and kinds - {type(None)} in ({int}, {bool}):
        return pd.Series(values, dtype="Int64" if int in kinds else "boolean")
    return pd.Series(values)


def runs_frame(results: Results) -> pd.DataFrame:
    """Return a row for each run. `cell` is its place in `results.finished`."""
    finished = results.finished
    if not finished:
        return pd.DataFrame({"cell": []})
    counts = [len(done.outcome.records) for done in finished]
    keys = dict.fromkeys(
        [*(key for done in finished for key in done.cell.settings), "k", "best_of"]
    )
    cells = {key: typed_column([done.cell.settings.get(key) for done in finished]) for key in keys}
    cells["classes"] = typed_column([done.n_classes or None for done in finished])
    owner = np.repeat(np.arange(len(finished)), counts)
    records = [record for done in finished for record in done.outcome.records]
    measured = dict.fromkeys(key for done in finished for key in done.outcome.records[0])
    runs = pd.concat(
        [
            pd.DataFrame({"cell": owner}),
            pd.DataFrame(cells).iloc[owner].reset_index(drop=True),
            pd.DataFrame({key: typed_column([r.get(key) for r in records]) for key in measured}),
        ],
        axis=1,
    )
    success = runs["ari"] > runs["success_ari"]
    runs["success"] = (
        success.astype("boolean").mask(runs["ari"].isna()) if runs["ari"].hasnans else success
    )
    best = [earliest_least([r["objective"] for r in done.outcome.records]) for done in finished]
    runs["selected"] = runs.index.isin(np.cumsum(counts) - counts + best)
    return runs
