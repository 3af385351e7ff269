"""The public face of a clustered table: its labels, its profile, and labels for new rows."""

import pandas as pd

from kkexp.clustering.answer import Answer
from kkexp.clustering.predict import FILE_FORM, Predictor, Rows
from kkexp.clustering.result import Clustering
from kkexp.clustering.tables import tables_of
from kkexp.config.overrides import parse
from kkexp.store.records import as_typed


def _on_index(frame: pd.DataFrame, table: Rows | None) -> pd.DataFrame:
    """Return `cluster` and `unusual` on a DataFrame's index, or else by the data row from 0."""
    frame = as_typed(frame[["line", "cluster", "unusual"]])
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

    def __init__(self, result: Clustering, table: Rows | None = None) -> None:
        assert result.labeller is not None
        self._predictor = Predictor(
            result.experiment, result.findings, result.labeller, result.provenance
        )
        self._answer = Answer(result.findings, tables_of(result))
        self.labels = _on_index(result.records["labels"], table)["cluster"]
        profile, summary = (as_typed(result.records[name]) for name in ("clusters", "summary"))
        profile = profile.rename(columns={"description": "description (file)"}).set_index("cluster")
        self.profile = profile.copy().assign(description=self._answer.descriptions())
        self.summary = {
            k: None if pd.isna(v) else v for k, v in summary.to_dict("records")[0].items()
        }

    def _predicted(self, table: Rows, overrides: tuple[str, ...]) -> pd.DataFrame:
        (parsed := parse(overrides)).allow("predict", "missing", *FILE_FORM)
        return _on_index(self._predictor.predict(table, parsed)[0], table)

    def predict(self, table: Rows, *overrides: str) -> pd.Series:
        """Return the cluster of each row of a DataFrame or a file. Columns are matched by name."""
        return self._predicted(table, overrides)["cluster"]

    def unusual(self, table: Rows, *overrides: str) -> pd.Series:
        """Say of each row whether it is far from every cluster."""
        return self._predicted(table, overrides)["unusual"]

    def __repr__(self) -> str:
        return self._answer.text()
