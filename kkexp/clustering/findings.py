"""findings.json: the facts that the answer and the page state, and no CSV file holds.

The page is made to be sent on. So these facts quote a row only by its line, its features and its
describing columns.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from kkexp.clustering.profile import average_for
from kkexp.clustering.records import method_name
from kkexp.clustering.rule import Border, Labeller, Selection
from kkexp.clustering.traits import Cluster, describe_clusters, remeasure_clusters
from kkexp.core.ari import adjusted_rand_index
from kkexp.core.arrays import Bools, Ints
from kkexp.core.sampling import sample
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read.reader import LoadedTable
from kkexp.data.reading import Reading
from kkexp.data.scene import Scene

MOST_ROWS_IN_MAP = 2000
"""More dots would hide each other, and swell findings.json."""

TYPICAL_ROWS = 3
"""The page shows this many of each cluster: enough to see what they share."""

CellsByColumn = dict[str, list[float | str | None]]


@dataclass(frozen=True)
class Rows:
    """Some rows of the table, with their values as they were read."""

    clusters: list[int]
    lines: list[int]
    columns: CellsByColumn  # the features
    described: CellsByColumn = field(default_factory=dict)


@dataclass(frozen=True)
class Map:
    """A sample of the rows in a plane, with their clusters and any true classes."""

    points: list[list[float]]
    features: list[str]  # the columns that were projected
    shares: list[float]  # of the variance, if the plane is by PCA
    labels: list[int]
    truth: list[int] | None  # places in `classes`, or -1
    classes: list[str]


@dataclass(frozen=True)
class Comparison:
    """How kernel k-means fares against the true labels."""

    method: str  # as overrides would name it
    ari: float
    verdict: str | None  # solved, objective or search
    is_chosen: bool  # if not, it ran only for comparison with the default rule


@dataclass(frozen=True, kw_only=True)
class Findings:
    """What was found in one table. `Selection` defines the fields that have its names."""

    # The choice, and its evidence:
    k: int
    runner_up: int | None
    k_limit: int | None = None
    too_few_rows: bool = False  # k is 1 only because no division could be judged
    evidence: str
    stability: float | None
    weakest: Border | None
    method: str  # as overrides would name it
    searched: int  # how many rows the search saw
    extension: str
    landmarks: int | None = None  # of Nyström's approximation, if the fit used it

    # The table, and how it was prepared:
    reading: Reading
    scale: str
    shared_unit: bool
    treated: dict[str, list[str]]  # the features that got each special treatment
    rare_values: dict[str, list[str]] = field(default_factory=dict)  # known, with no indicator

    # The clusters:
    clusters: list[Cluster]
    averages: dict[str, str] = field(default_factory=dict)  # "median" or "mean", for each number
    typical: Rows
    unusual: int  # how many rows are far from every cluster
    scene: Map
    ari: float | None  # with the true labels
    comparison: Comparison | None = None

    # Commands:
    repeat: str  # gives these clusters again
    division: str | None = None  # gives the best division, where k is 1


def findings_of(
    selection: Selection,
    table: LoadedTable,
    *,
    repeat: str,
    division: str | None,
    landmarks: int | None = None,
) -> Findings:
    """Return the findings about the clusters that were chosen for a table."""
    preparation, labels = selection.model.preparation, selection.labels
    numbers = pd.concat([table.values, table.described], axis=1).select_dtypes(float)
    typical_positions = np.concatenate([rows[:TYPICAL_ROWS] for rows in selection.typical])
    return Findings(
        k=selection.k,
        runner_up=selection.runner_up,
        k_limit=selection.k_limit,
        too_few_rows=selection.k == 1 and selection.runner_up is None,
        evidence=selection.evidence,
        stability=selection.stability,
        weakest=selection.weakest,
        method=method_name(selection.chosen),
        searched=len(selection.searched),
        extension=selection.extension,
        landmarks=landmarks,
        reading=table.reading,
        scale=preparation.scale,
        shared_unit=preparation.shared_unit,
        treated=_treated_features(preparation),
        rare_values=_rare_values(preparation, table.values),
        clusters=describe_clusters(table.values, table.described, labels),
        averages={name: average_for(column) for name, column in numbers.items()},
        typical=_rows_as_read(table, labels, typical_positions),
        unusual=int(selection.unusual.sum()),
        scene=_map_of(table, preparation, labels),
        ari=_ari_with_true_labels(table, labels),
        repeat=repeat,
        division=division,
    )


def restated(
    stored: Findings, table: LoadedTable, labeller: Labeller, labels: Ints, unusual: Bools
) -> Findings:
    """Return stored findings with all that follows from the table and its labels computed again.

    They cite the same traits and the same typical rows. The labels must have `stored.k` clusters.
    """
    typical_positions = table.values.index.get_indexer(stored.typical.lines)
    typical = _rows_as_read(table, labels, typical_positions[typical_positions >= 0])
    return replace(
        stored,
        reading=replace(stored.reading, n_rows=table.reading.n_rows, gaps=table.reading.gaps),
        clusters=remeasure_clusters(stored.clusters, table.values, table.described, labels),
        typical=typical,
        unusual=int(unusual.sum()),
        scene=_map_of(table, labeller.preparation, labels),
        ari=_ari_with_true_labels(table, labels),
    )


def _treated_features(preparation: Preparation) -> dict[str, list[str]]:
    columns = preparation.columns
    return {
        "bend": [column.name for column in columns if column.bend],
        "coarse": [column.name for column in columns if column.coarse],
        "wild": [column.name for column in columns if column.wild],
    }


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


def _rows_as_read(table: LoadedTable, labels: Ints, positions: Ints) -> Rows:
    return Rows(
        clusters=labels[positions].tolist(),
        lines=table.values.index[positions].tolist(),
        columns=_cells_by_column(table.values.iloc[positions]),
        described=_cells_by_column(table.described.iloc[positions]),
    )


def _cells_by_column(rows: pd.DataFrame) -> CellsByColumn:
    columns = rows.to_numpy(object, na_value=None).T.tolist()
    return dict(zip(rows.columns, columns, strict=True))


def _ari_with_true_labels(table: LoadedTable, labels: Ints) -> float | None:
    """Return the ARI over the rows that have a true label. The reader refuses if none has."""
    if table.y is None:
        return None
    is_known = table.y >= 0
    return adjusted_rand_index(table.y[is_known], labels[is_known])


def _map_of(table: LoadedTable, preparation: Preparation, labels: Ints) -> Map:
    """Map a sample of the rows: one or two numbers in their units, or else the prepared points."""
    values = table.values
    rows = sample(len(values), MOST_ROWS_IN_MAP)
    if values.shape[1] <= 2 and all(dtype.kind == "f" for dtype in values.dtypes):
        data = Dataset.of(values.iloc[rows].fillna(values.median()))
    else:
        data = Dataset.of(preparation.transform(values.iloc[rows]))
    scene = Scene.of(data, labels[rows])
    return Map(
        points=scene.points.tolist(),
        features=list(scene.features),
        shares=scene.shares,
        labels=scene.labels.tolist(),
        truth=None if table.y is None else table.y[rows].tolist(),
        classes=list(table.classes),
    )
