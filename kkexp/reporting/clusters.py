"""The tables of `cluster`: its own records, and the runs' scores beside them."""

from dataclasses import replace

import pandas as pd

from kkexp.config.experiment import TableSpec
from kkexp.reporting.columns import COLUMNS, DEFAULT
from kkexp.reporting.language import N_, _
from kkexp.reporting.pivot import pivot_table
from kkexp.reporting.tables import INCOMPARABLE, Table, build_tables
from kkexp.runner.results import ExperimentResult

CHAPTER = {
    "bandwidth": TableSpec(list(DEFAULT), ["kernel", "cut", "h"], "like"),
    "objective": TableSpec(
        ["objective_found", "objective_true", "ari_selected", "verdict"],
        ["kernel", "cut", "h"],
        "like",
    ),
    "init": TableSpec(["ari_min", "ari_median", "ari_max"], ["kernel", "cut", "init"], "init"),
}
LEGEND = {  # a column's heading, and what it holds
    "method": (N_("method"), None),
    "best": (N_("best candidate"), None),
    "smallest": (N_("smallest"), N_("smallest: the rows in the smallest cluster.")),
    "leak": (
        N_("leak"),
        N_("leak: how much of its clusters' links to near neighbours a partition cuts."),
    ),
    "gaps": (N_("gaps"), N_("gaps: the gap around each cluster is wider than any inside it.")),
    "agreement": (N_("agreement"), N_("agreement: the mean ARI with the other finalists.")),
    "contrast": (
        N_("contrast"),
        N_("contrast: how many times less the worst border leaks than a cut through one blob."),
    ),
    "measure": (N_("measure"), None),
    "border": (
        N_("border"),
        N_("border: the weakest between two clusters. It is clear if it reaches what is needed."),
    ),
    "needed": (N_("needed"), None),
    "chosen": (N_("chosen"), None),
}
MEDIANS = N_("Each feature's median or commonest value, in the file's units.")


def _explained(name: str, frame: pd.DataFrame) -> Table:
    shown = {key: words for key, words in LEGEND.items() if key in frame and any(frame[key])}
    notes = [_(note) for _heading, note in shown.values() if note]
    return Table(name, frame, notes, headings={key: _(words[0]) for key, words in shown.items()})


def tables_of(result: ExperimentResult) -> dict[str, Table]:
    """Return an experiment's tables, or those of `cluster`."""
    if not (records := result.records):
        first = (
            {"pivot": pivot_table(result)} if result.experiment.pivot and result.finished else {}
        )
        return first | build_tables(result, result.experiment.tables)
    tables = {"summary": Table("summary", records["summary"], [])} if "summary" in records else {}
    tables["clusters"] = Table("clusters", records["clusters"], [_(MEDIANS)])
    tables |= {"k": _explained("k", records["k"])} if "k" in records else {}

    spec = replace(next(iter(result.experiment.tables.values())), case="choice")
    sweep = build_tables(result, {"choice": spec})["choice"]
    scores = {name: n for name, n in sweep.decimals.items() if name != "objective_found"}
    choice = _explained("choice", records["choice"].drop(columns=list(COLUMNS), errors="ignore"))
    tables["choice"] = replace(
        sweep,
        frame=choice.frame.join(sweep.frame[list(scores)]),
        notes=[*choice.notes, *(note for note in sweep.notes if note != _(INCOMPARABLE))],
        decimals=scores,
        headings=sweep.headings | choice.headings,
    )
    return tables | build_tables(result, CHAPTER if result.finished[0].n_classes else {})
