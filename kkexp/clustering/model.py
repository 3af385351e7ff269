"""The public face of a clustered table: its labels, its profile, and labels for new rows."""

from typing import Any, Self

import pandas as pd

from kkexp.clustering import folder, product
from kkexp.clustering.answer import Answer
from kkexp.clustering.predict import OVERRIDES, Predictor
from kkexp.clustering.result import Clustering
from kkexp.config.keywords import override_words
from kkexp.config.overrides import parse
from kkexp.data.read.account import log_readings
from kkexp.data.read.source import Source
from kkexp.store.records import as_typed
from kkexp.store.stored import StoredFolder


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

    def __init__(self, result: Clustering, index: pd.Index | None = None) -> None:
        assert result.labeller is not None
        self._result = result
        self._predictor = Predictor(
            result.experiment, result.findings, result.labeller, result.provenance
        )
        self._answer = Answer(result)

        self.labels = _on_index(result.records["labels"], index)["cluster"]
        medians = as_typed(result.records["clusters"]).set_index("cluster")
        medians = medians.rename(columns={"description": "description (file)"})
        self.profile = medians.copy().assign(description=self._answer.descriptions())
        (summary,) = as_typed(result.records["summary"]).to_dict("records")
        self.summary = {key: None if pd.isna(value) else value for key, value in summary.items()}

    @classmethod
    def of_folder(cls, stored: StoredFolder) -> Self:
        """Reopen the model of a folder."""
        folder.read_model(stored)  # refuses a folder that has none
        return cls(product.read(stored))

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
        return self._predicted(table, override_words(overrides, keywords))["cluster"]

    def unusual(self, table: Source, *overrides: str, **keywords: Any) -> pd.Series:
        """Say of each row whether it is far from every cluster. It takes what `predict` takes."""
        return self._predicted(table, override_words(overrides, keywords))["unusual"]

    def _predicted(self, table: Source, words: list[str]) -> pd.DataFrame:
        overrides = parse(words)
        overrides.allow("predict", *OVERRIDES)
        prediction = self._predictor.predict(table, overrides)
        log_readings([prediction.reading.facts()])
        prediction.log_warnings()
        index = table.index if isinstance(table, pd.DataFrame) else None
        return _on_index(prediction.label_records(), index)

    def __repr__(self) -> str:
        return self._answer.text()

    def _repr_html_(self) -> str:
        from kkexp.clustering.page import notebook_html  # matplotlib takes long to import

        return notebook_html(self._result)


def _on_index(label_records: pd.DataFrame, index: pd.Index | None) -> pd.DataFrame:
    """Return `cluster` and `unusual` on a DataFrame's index, or else by the data row from 0."""
    frame = as_typed(label_records[["line", "cluster", "unusual"]])
    frame = frame[["cluster", "unusual"]].astype({"cluster": "Int64", "unusual": "boolean"})
    if index is not None:  # the records lack a last row that is a total
        frame = frame.reindex(range(len(index))).set_axis(index)
    if frame["cluster"].hasnans:
        return frame
    return frame.astype({"cluster": int, "unusual": bool})
