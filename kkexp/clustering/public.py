"""The public face of a clustered table: its labels, its profile, and labels for new rows."""

import io
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from kkexp.clustering import records
from kkexp.clustering.answer import Answer
from kkexp.clustering.rule import model
from kkexp.config.overrides import Overrides, parse
from kkexp.data.read.file import read_rows
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError
from kkexp.files import sha256, user_path
from kkexp.reporting.clusters import tables_of
from kkexp.runner.results import ExperimentResult
from kkexp.store import stored

FORM = ("header", "sep", "decimal", "encoding", "sheet")
Rows: TypeAlias = pd.DataFrame | str | Path


def with_model(path: Path) -> ExperimentResult:
    """Read a folder that `cluster` wrote."""
    folder = stored.read(path)
    if not folder.result.model:
        again = f"kkexp experiment={path / stored.CONFIG} out=NEW"
        remedy = (
            f"Make one with: {again}" if folder.result.records else "`kkexp cluster` makes one."
        )
        raise InputError(f"{path} has no model. {remedy}")
    if damaged := {stored.MODEL, stored.FINDINGS}.intersection(folder.edited()):
        raise InputError(f"{path} is damaged: {min(damaged)} has changed. Restore it from a copy.")
    return folder.result


def predict(
    result: ExperimentResult, table: Rows, overrides: Overrides
) -> tuple[pd.DataFrame, Reading]:
    """Return labels.csv for new rows, and how they were read.

    The file that was clustered is read as it was then. Another one may have another form.
    """
    settings, form = result.finished[0].cell.settings, {}
    if not isinstance(table, pd.DataFrame) and user_path(table).is_file():
        is_same = sha256(user_path(table)) in [
            file["sha256"] for file in result.provenance["inputs"]
        ]
        form = {key: settings[key] for key in FORM if key in settings and is_same}
    form |= {key: value for key, value in overrides.settings.items() if key in FORM}
    reading = read_rows(table, result.findings["reading"]["features"], **form)
    if (missing := overrides.settings.get("missing", settings.get("missing"))) in ("drop", "error"):
        reading.rows_left_out["missing"] = gaps = reading.values.index[
            reading.values.isna().any(axis=1)
        ].tolist()
        if gaps and missing == "error":
            raise InputError(
                f"a value is missing on line {gaps[0]}. Give missing=impute or missing=drop."
            )
        reading.values = reading.values.dropna()
    found = model.Labeller.from_arrays(result.model).predict(reading.values)
    return records.labels(reading, *found), reading


def _on_index(frame: pd.DataFrame, table: Rows | None) -> pd.DataFrame:
    """Return `cluster` and `unusual` on a DataFrame's index, or else by the data row from 0."""
    frame = _typed(frame[["line", "cluster", "unusual"]])
    frame = frame.astype({"line": int, "cluster": "Int64", "unusual": "boolean"}).set_index("line")
    if isinstance(table, pd.DataFrame):
        frame = frame.reindex(range(1, len(table) + 1)).set_axis(table.index)
    else:
        frame = frame.reset_index(drop=True)
    return frame if frame["cluster"].hasnans else frame.astype({"cluster": int, "unusual": bool})


class Model:
    """What `kkexp.cluster` and `kkexp.load` return. Printing it gives the answer in words.

    Attributes
    ----------
    labels : Series
        Each row's cluster, from 0 for the largest. A row that was left out has none.
    profile : DataFrame
        For each cluster: its size, each feature's median, and a `description`.
    summary : dict
        `k`, `evidence` and the choices that were made, as in summary.csv.

    Examples
    --------
    >>> import pandas as pd, kkexp
    >>> model = kkexp.cluster(pd.DataFrame({"x": [1.0, 1.1, 1.3, 9.0, 9.4]}), "k=2")
    >>> model.predict(pd.DataFrame({"x": [8.8]})).tolist()
    [1]
    """

    def __init__(self, result: ExperimentResult, table: Rows | None = None) -> None:
        self._result, self._answer = result, Answer(result.findings, tables_of(result))
        self.labels = _on_index(result.records["labels"], table)["cluster"]
        profile, summary = (_typed(result.records[name]) for name in ("clusters", "summary"))
        profile = profile.rename(columns={"description": "description (file)"}).set_index("cluster")
        self.profile = profile.copy().assign(description=self._answer.descriptions())
        self.summary = {
            k: None if pd.isna(v) else v for k, v in summary.to_dict("records")[0].items()
        }

    def _predicted(self, table: Rows, overrides: tuple[str, ...]) -> pd.DataFrame:
        (parsed := parse(overrides)).allow("predict", "missing", *FORM)
        return _on_index(predict(self._result, table, parsed)[0], table)

    def predict(self, table: Rows, *overrides: str) -> pd.Series:
        """Return the cluster of each row of a DataFrame or a file. Columns are matched by name."""
        return self._predicted(table, overrides)["cluster"]

    def unusual(self, table: Rows, *overrides: str) -> pd.Series:
        """Say of each row whether it is far from every cluster."""
        return self._predicted(table, overrides)["unusual"]

    def __repr__(self) -> str:
        return self._answer.text()


def _typed(records: pd.DataFrame) -> pd.DataFrame:
    """Return records as pandas would read their CSV file."""
    return pd.read_csv(
        io.StringIO(records.to_csv(index=False)), keep_default_na=False, na_values=[""]
    )
