"""The rows of a clustering's CSV files. profile.py has those of profile.csv."""

from collections.abc import Container, Sequence
from typing import Any

import numpy as np
import pandas as pd

from kkexp.clustering.named import Fit, settings_of
from kkexp.clustering.options import ClusterOptions
from kkexp.clustering.profile import centres, profile
from kkexp.clustering.rule import Candidate, Selection
from kkexp.core.arrays import Bools, Ints
from kkexp.core.method import METHOD_SETTINGS
from kkexp.core.scores import built_in_scores
from kkexp.data.dataset import Dataset
from kkexp.data.preparation import Preparation
from kkexp.data.read.reader import LoadedTable
from kkexp.render.records import as_typed, texts_to_csv
from kkexp.render.table import Format, fixed

CLUSTERED = "clustered.csv"


def prepared(
    table: LoadedTable, preparation: Preparation, rows: slice | Ints = slice(None)
) -> Dataset:
    """Return some of a table's rows as the points that are clustered."""
    X = preparation.transform(table.values.iloc[rows])
    y = None if table.y is None else table.y[rows]
    names = tuple(f"x{number}" for number in range(1, X.shape[1] + 1))
    return Dataset(X, y, names, table.classes)


# The rows and their clusters


def row_tables(table: LoadedTable, clusters: Ints, unusual: Bools) -> dict[str, pd.DataFrame]:
    """Return the tables that follow from the rows' clusters alone, by name."""
    return {
        "labels": labels(table, clusters, unusual),
        "clusters": _sizes_and_centres(table, clusters),
        "profile": profile(table.values, table.described, clusters, table.reading.conversions),
    }


def labels(table: LoadedTable, clusters: Ints, unusual: Bools) -> pd.DataFrame:
    """Return labels.csv: a row for each data row. One that was dropped has no cluster."""
    lines = table.values.index
    frame = _renamed_where_taken(table.rows, ("line", "cluster", "unusual")).assign(
        cluster=pd.Series(clusters, lines, "Int64"),
        unusual=pd.Series(unusual, lines, "boolean"),
    )
    return frame.rename_axis("line").reset_index()


def clustered_file(table: LoadedTable, clusters: Ints, unusual: Bools) -> dict[str, bytes]:
    """Return clustered.csv under its name, if the table has kept its cells as they were read.

    It has those cells, and then `cluster` and `unusual`. A row that was dropped has no cluster.
    """
    if table.original is None:
        return {}
    added = {
        _free_name("cluster", table.original): list(map(str, clusters.tolist())),
        _free_name("unusual", table.original): list(map(str, unusual.tolist())),
    }
    texts = pd.DataFrame(added, table.values.index, dtype=object)
    texts = texts.reindex(table.original.index, fill_value="")
    return {CLUSTERED: texts_to_csv(pd.concat([table.original, texts], axis=1)).encode()}


def _sizes_and_centres(table: LoadedTable, clusters: Ints) -> pd.DataFrame:
    """Return clusters.csv: each cluster's size, and each feature's median or commonest value."""
    values = centres(_renamed_where_taken(table.values, ("cluster", "size")), clusters)
    cells = [[_as_text(value) for value in row] for row in values.to_numpy(object)]
    texts = pd.DataFrame(cells, columns=values.columns, dtype=object)
    sizes = np.bincount(clusters)
    return pd.concat([pd.DataFrame({"cluster": range(len(sizes)), "size": sizes}), texts], axis=1)


def _as_text(value: Any) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:z.8g}"
    return str(value)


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


def counts(table: LoadedTable, unusual: Bools) -> dict[str, int]:
    """Return the columns of summary.csv that count the table's rows, features and values."""
    return {
        "rows": len(table.values),
        "unusual": int(unusual.sum()),
        "features": table.values.shape[1],
        "filled": int(table.values.isna().sum().sum()),
    }


def summary(table: LoadedTable, selection: Selection) -> pd.DataFrame:
    """Return summary.csv: one row with the answer, the evidence and the choices that were made."""
    preparation, chosen = selection.model.preparation, selection.chosen
    row = {
        "k": selection.k,
        "evidence": selection.evidence,
        "runner_up": selection.runner_up,
        "valleys": selection.is_well_separated,
        "stability": fixed(selection.stability, 3),
        **counts(table, selection.unusual),
        "scale": preparation.scale,
        "shared_unit": preparation.shared_unit,
        "searched": len(selection.searched),
        "method": chosen.method,
        "kernel": chosen.kernel,
        "cut": chosen.cut,
        "h": chosen.h,
    }
    return pd.DataFrame([row])


# The candidates


def method_name(candidate: Candidate) -> str:
    """Name a candidate as overrides would."""
    if candidate.method != "kernel":
        return f"method={candidate.method}"
    settings = {"kernel": candidate.kernel, "cut": candidate.cut, "h": candidate.h}
    return " ".join(f"{key}={value}" for key, value in settings.items() if value is not None)


def runs_of_candidates(
    candidates: Sequence[Candidate], searched: Dataset, options: ClusterOptions
) -> pd.DataFrame:
    """Return runs.csv under the default rule, where a candidate is one run."""
    rows = []
    for number, candidate in enumerate(candidates):
        row = {"candidate": number, "method": candidate.method, "k": candidate.k}
        rows.append(row | _scores(candidate.labels, searched, options) | {"selected": True})
    return pd.DataFrame(rows, dtype=object)


def runs_of_fits(fits: Sequence[Fit], searched: Dataset, options: ClusterOptions) -> pd.DataFrame:
    """Return runs.csv under a named method, where a candidate has a run for each seed."""
    all_settings = [settings_of(fit.method) for fit in fits]
    keys = [key for key in METHOD_SETTINGS if any(key in settings for settings in all_settings)]
    rows = []
    for number, fit in enumerate(fits):
        best_seed = fit.best_seed
        for seed, run in fit.runs.items():
            row = {"candidate": number, "method": "kernel", "k": fit.method.k}
            row |= {key: all_settings[number].get(key) for key in keys}
            row |= {"seed": seed, "objective": run.objective}
            row |= {"iterations": run.rounds, "converged": run.converged}
            row |= _scores(run.labels, searched, options)
            rows.append(row | {"selected": seed == best_seed})
    return pd.DataFrame(rows, dtype=object)


def _scores(clusters: Ints, searched: Dataset, options: ClusterOptions) -> dict[str, Any]:
    wanted = [column.score.name for column in options.score_columns]
    settings = {"nmi_norm": options.nmi_norm}
    scores = built_in_scores(searched.X, searched.y, clusters, wanted, settings)
    return scores | {"clusters": len(np.unique(clusters))}


def choice(selection: Selection, runs: pd.DataFrame, options: ClusterOptions) -> pd.DataFrame:
    """Return choice.csv: each candidate's settings, what was measured of it, and its scores."""
    swept = [key for key, values in options.method.items() if len(values) > 1]
    shown = dict.fromkeys(["kernel", "cut", *swept, "k", "h", "n_landmarks"])
    keys = [key for key in shown if key in runs]
    settings = runs.drop_duplicates("candidate", ignore_index=True)[keys]
    measures = [
        {
            "method": candidate.method,
            "smallest": np.unique(candidate.labels, return_counts=True)[1].min(),
            "leak": fixed(candidate.leak, 5),
            "gaps": "yes" if candidate.all_islands else "",
            "agreement": fixed(candidate.agreement, 3),
            "score": fixed(candidate.score, 2),
            "chosen": "chosen" if candidate.chosen else "",
        }
        for candidate in selection.candidates
    ]
    return with_score_columns(settings.join(pd.DataFrame(measures)), runs, options)


def with_score_columns(
    candidates: pd.DataFrame, runs: pd.DataFrame, options: ClusterOptions
) -> pd.DataFrame:
    """Return choice.csv with the options' score columns, which are made from the runs.

    A statistic is of all a candidate's runs, and so is blank if one of them lacks the score.
    """
    runs = as_typed(runs)
    texts = {}
    for column in options.score_columns:
        scores = runs.get(column.score.name, pd.Series(np.nan, runs.index)).astype(float)
        if column.statistic == "selected":
            values = scores[runs["selected"]]
        else:
            by_candidate = scores.groupby(runs["candidate"])
            is_complete = by_candidate.count() == by_candidate.size()
            values = by_candidate.agg(column.statistic).where(is_complete)
        style = Format(column.decimals, keep_small=column.score.name == "objective")
        texts[column.name] = [style.text(value) for value in values]
    return candidates.assign(**texts)


def best_of_each_k(selection: Selection) -> pd.DataFrame:
    """Return k.csv: the best candidate of each k, and its weakest border."""
    rows = []
    for candidate in selection.candidates:
        if not candidate.best:
            continue
        border = candidate.border
        rows.append(
            {
                "k": candidate.k,
                "best": method_name(candidate),
                "gaps": "yes" if candidate.all_islands else "",
                "border": fixed(border.figure, 2) if border else "",
                "needed": fixed(border.needed, 2) if border else "",
                "score": fixed(candidate.score, 2),
                "chosen": "chosen" if candidate.chosen else "",
            }
        )
    return pd.DataFrame(rows).sort_values("k", ignore_index=True)
