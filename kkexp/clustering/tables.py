"""The tables of `cluster`, each of which is written as CSV, Markdown and LaTeX."""

from dataclasses import replace

import pandas as pd

from kkexp.clustering.evidence import with_legend
from kkexp.clustering.result import Clustering
from kkexp.clustering.runs import INIT, LIKE
from kkexp.core.scores import DEFAULT_NMI_NORM
from kkexp.render.language import _
from kkexp.runner.experiment import TableSpec
from kkexp.runner.tables.build import Table, build_tables
from kkexp.runner.tables.columns import COLUMNS, DEFAULT, Groups, parse_column
from kkexp.runner.tables.legend import NMI_NORMS
from kkexp.store.records import as_typed

CHAPTER_TABLES = {
    "bandwidth": TableSpec(list(DEFAULT), ["kernel", "cut", "h"], LIKE),
    "objective": TableSpec(
        ["objective_found", "objective_true", "ari_selected", "verdict"],
        ["kernel", "cut", "h"],
        LIKE,
    ),
    "init": TableSpec(["ari_min", "ari_median", "ari_max"], ["kernel", "cut", "init"], INIT),
}
"""With true labels, kernel k-means on the user's table gets the chapter's three tables."""

TABLE_NAMES = ("summary", "clusters", "k", "choice", *CHAPTER_TABLES)
"""All the tables that a clustering may have."""


def tables_of(result: Clustering) -> dict[str, Table]:
    """Return a clustering's tables, by name."""
    records = result.records
    tables = {}
    if "summary" in records:
        tables["summary"] = Table("summary", records["summary"], [])
    note = _("Each feature's median or commonest value, in the file's units.")
    tables["clusters"] = Table("clusters", records["clusters"], [note])
    if "k" in records:
        tables["k"] = with_legend("k", records["k"])
    tables["choice"] = _choice_table(result)
    if any(cell.n_classes for cell in result.sweep.finished):
        tables |= build_tables(result.sweep, CHAPTER_TABLES)
    return tables


def typed_runs(result: Clustering) -> pd.DataFrame:
    """Return the runs with numbers and flags, be the result new or read back."""
    return as_typed(result.runs).astype({"success": "boolean", "converged": "boolean"})


def without_scores(choice: pd.DataFrame) -> pd.DataFrame:
    """Return choice.csv without the columns that are made from the runs."""
    return choice.drop(columns=list(COLUMNS), errors="ignore")


def _choice_table(result: Clustering) -> Table:
    """Return the candidates, which are the first cells of the runs, with the scores asked for."""
    table = with_legend("choice", without_scores(result.records["choice"]))
    runs = typed_runs(result)
    groups = Groups(runs, {cell: {} for cell in range(len(table.frame))})

    spec = next(iter(result.experiment.tables.values()))
    columns = [column for column in spec.columns or DEFAULT if column != "objective_found"]
    if groups.runs["best_of"].notna().any():
        columns += ["blocks", "block_success_rate"]
    decimals = dict(map(parse_column, columns))
    scores = {name: COLUMNS[name].compute(groups).reset_index(drop=True) for name in decimals}

    notes = list(table.notes)
    if "ari_selected" in scores and scores["ari_selected"].notna().any():
        notes.append(_("The true labels score each candidate, and played no part in the choice."))
    if any(COLUMNS[name].is_of("nmi") for name in scores):
        norm = runs["nmi_norm"].iloc[0] if "nmi_norm" in runs else DEFAULT_NMI_NORM
        notes.append(_(NMI_NORMS[norm]))
    return replace(
        table,
        frame=table.frame.assign(**scores),
        notes=notes,
        decimals=decimals,
        headings=table.headings | {name: COLUMNS[name].title for name in decimals},
    )
