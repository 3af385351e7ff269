"""A clustered table: its labels, its profile, and labels for new rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd

from kkexp.clustering.answer import Answer
from kkexp.clustering.findings import Findings
from kkexp.clustering.options import ClusterOptions
from kkexp.clustering.predict import OVERRIDES, Predictor
from kkexp.clustering.rule import Labeller
from kkexp.config.overrides import Overrides, parse
from kkexp.data.account import log_readings
from kkexp.data.read.source import Source
from kkexp.render.records import as_typed
from kkexp.store.manifest import Manifest


@dataclass(eq=False, repr=False)
class Model:
    """What `kkexp.cluster` and `kkexp.load` return.

    Printing it gives the answer in words. A notebook shows its profile and its map too.

    Attributes
    ----------
    labels : Series
        Each row's cluster, from 0 for the largest. A row that was left out has none. It is on the
        index of a pandas DataFrame, and otherwise counts the data rows from 0.
    profile : DataFrame
        For each cluster: its size, each feature's median, and a `description`.
    summary : dict
        `k`, `evidence` and the choices that were made, as in summary.csv.

    Examples
    --------
    >>> import pandas as pd, kkexp
    >>> model = kkexp.cluster(pd.DataFrame({"x": [1.0, 1.1, 1.3, 9.0, 9.4]}), k=2)
    >>> model.predict(pd.DataFrame({"x": [8.8]})).tolist()
    [1]
    """

    # The fields are what a folder stores.
    options: ClusterOptions
    findings: Findings
    labeller: Labeller
    tables: dict[str, pd.DataFrame]  # the rows of NAME.csv; all text, if they were read back
    manifest: Manifest
    copies: dict[str, bytes] = field(default_factory=dict)  # clustered.csv and table.csv, by name
    index: pd.Index | None = None  # of a table in memory, which no folder stores

    @cached_property
    def labels(self) -> pd.Series:
        """Each row's cluster."""
        return _on_index(self.tables["labels"], self.index)["cluster"]

    @cached_property
    def profile(self) -> pd.DataFrame:
        """Each cluster's size, medians and description."""
        medians = as_typed(self.tables["clusters"]).set_index("cluster")
        medians = medians.rename(columns={"description": "description (file)"})
        descriptions = Answer(self.findings, self.tables).descriptions()
        return medians.copy().assign(description=descriptions)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The answer, the evidence and the choices that were made."""
        (row,) = as_typed(self.tables["summary"]).to_dict("records")
        return {key: None if pd.isna(value) else value for key, value in row.items()}

    def predict(self, table: Source, *overrides: str, **keywords: Any) -> pd.Series:
        """Return the cluster of each row of a table.

        If the rows are unlike the training rows, the logger "kkexp" warns, and names the column.

        Parameters
        ----------
        table : path, pandas or polars DataFrame, Arrow table or NumPy array
            Its columns are matched by name, or by position if they have none.
        *overrides, **keywords
            `missing`, and for a file `header`, `sep`, `decimal`, `encoding` and `sheet`.

        Returns
        -------
        Series
            On the same kind of index as `labels`. A row with no feature has none, and nor has one
            that `missing="drop"` left out.
        """
        return self._predicted(table, parse(overrides, keywords))["cluster"]

    def unusual(self, table: Source, *overrides: str, **keywords: Any) -> pd.Series:
        """Say of each row whether it is far from every cluster. It takes what `predict` takes."""
        return self._predicted(table, parse(overrides, keywords))["unusual"]

    def _predicted(self, table: Source, overrides: Overrides) -> pd.DataFrame:
        overrides.allow("predict", *OVERRIDES)
        predictor = Predictor(self.findings, self.labeller, self.options.reading, self.manifest)
        prediction = predictor.predict(table, overrides)
        log_readings([prediction.table.reading])
        prediction.log_warnings()
        index = table.index if isinstance(table, pd.DataFrame) else None
        return _on_index(prediction.label_records(), index)

    def __repr__(self) -> str:
        return Answer(self.findings, self.tables).text()

    def _repr_html_(self) -> str:
        from kkexp.clustering.page import notebook_html  # matplotlib takes long to import

        return notebook_html(self.findings, self.tables, self.manifest)


def _on_index(label_records: pd.DataFrame, index: pd.Index | None) -> pd.DataFrame:
    """Return `cluster` and `unusual` on a DataFrame's index, or else by the data row from 0."""
    frame = as_typed(label_records[["line", "cluster", "unusual"]])
    frame = frame[["cluster", "unusual"]].astype({"cluster": "Int64", "unusual": "boolean"})
    if index is not None:  # the records lack a last row that is a total
        frame = frame.reindex(range(len(index))).set_axis(index)
    if frame["cluster"].hasnans:
        return frame
    return frame.astype({"cluster": int, "unusual": bool})
