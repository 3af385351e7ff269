"""An experiment's tables: a row for each cell, with a legend."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import pandas as pd

from kkexp.config.experiment import Experiment, TableSpec
from kkexp.config.settings import SETTINGS, kind_of
from kkexp.reporting.columns import COLUMNS, DEFAULT, PROOF, Groups, parse_column
from kkexp.reporting.grid import Grid
from kkexp.reporting.language import N_, _, listed
from kkexp.reporting.proofs import optimum, proof_notes
from kkexp.runner.cells import Cell
from kkexp.runner.results import CellResult, ExperimentResult, typed_column
from kkexp.runner.scores import ON_REQUEST, SILHOUETTE_SAMPLE

INCOMPARABLE = N_(
    "Objectives of different kernels or bandwidths cannot be compared with each other."
)
VERDICTS = (
    N_("solved: the best run succeeded."),
    N_("objective: a wrong partition scores as low as the truth or lower, so no search can help."),
    N_("search: the best run scores above the truth; the objective may still be at fault too."),
)


@dataclass(frozen=True)
class Table:
    """Values at full precision, and what it takes to print them."""

    name: str
    frame: pd.DataFrame
    notes: list[str]
    cells: list[Cell] = field(default_factory=list)  # one for each row
    decimals: dict[str, int | None] = field(default_factory=dict)  # of the runs' statistics
    headings: dict[str, str] = field(default_factory=dict)
    layout: Grid | None = None  # if a person sees it otherwise than as its frame
    translated: tuple[str, ...] = ()  # further columns whose values are words of kkexp's own

    def repeatable(self) -> "Table":
        """Leave out what differs from one run or one machine to the next."""
        varying = [name for name in self.decimals if not COLUMNS[name].repeats]
        return replace(self, frame=self.frame.drop(columns=varying))


def wanted_scores(experiment: Experiment) -> tuple[str, ...]:
    """Check the tables' columns, and return the costly scores that they ask for."""
    specs = experiment.tables.values()
    for key in (key for spec in specs for key in spec.by):
        kind_of(key, SETTINGS)
    asked = {COLUMNS[parse_column(text)[0]].score for spec in specs for text in spec.columns}
    return tuple(score for score in ON_REQUEST if score in asked)


def build_tables(result: ExperimentResult, specs: dict[str, TableSpec]) -> dict[str, Table]:
    """Return each of the tables that has a finished cell."""
    tables = {}
    for name, spec in specs.items():
        rows = [i for i, one in enumerate(result.finished) if spec.case in (None, *one.cell.cases)]
        if rows:
            tables[name] = _table(name, spec, result, rows)
    return tables


def _table(name: str, spec: TableSpec, result: ExperimentResult, rows: list[int]) -> Table:
    finished = [result.finished[row] for row in rows]
    cells = [done.cell for done in finished]
    groups = Groups.of(result, rows)
    planned = [one.cell.settings for one in result.cells if spec.case in (None, *one.cell.cases)]
    keys = list(dict.fromkeys([*result.experiment.keys(planned), *spec.by])) or ["algorithm"]
    keys += ["n_landmarks"] if any(cell.settings.get("n_landmarks") for cell in cells) else []
    decimals = dict(map(parse_column, spec.columns or DEFAULT))
    extra = (
        ["blocks", "block_success_rate"] if any(c.settings.get("best_of") for c in cells) else []
    )
    extra += [] if all(done.n_classes for done in finished) else ["objective_found"]
    extra += PROOF if result.experiment.prove else ()
    extra += ["bound"] * any(done.proof.get("bound", "full") != "full" for done in finished)
    decimals |= {column: COLUMNS[column].decimals for column in extra if column not in decimals}

    columns = {key: typed_column([cell.settings.get(key) for cell in cells]) for key in keys}
    if any(chosen := [done.runs[0].get("h_chosen") for done in finished]):
        columns["h_chosen"] = typed_column(chosen)
    columns |= {c: COLUMNS[c].compute(groups).reset_index(drop=True) for c in decimals}
    frame = pd.DataFrame(columns)
    headings = {column: COLUMNS[column].title for column in decimals}
    seeds = {len(cell.seeds) for cell in cells}
    headings["ari_selected"] = _("best of {n}", n=min(seeds)) if len(seeds) == 1 else _("best run")
    shown = {column for column in decimals if frame[column].notna().any()}
    notes = list(_notes(shown, finished, headings["ari_selected"]))
    if result.experiment.prove:
        notes = [*optimum(finished, keys), *notes, *proof_notes(finished)]
    if len(planned) > len(cells):
        notes.append(
            _(
                "{n} of {all} cells failed and are left out.",
                n=len(planned) - len(cells),
                all=len(planned),
            )
        )
    return Table(name, frame, notes, cells, decimals, headings)


def _notes(shown: set[str], finished: list[CellResult], best: str) -> Iterable[str]:
    settings = [done.cell.settings for done in finished]
    if "ari_selected" in shown:
        yield _("{best}: the ARI of the run with the least objective.", best=best)
    if shown & {
        "successes",
        "success_rate",
        "verdict",
        "cause",
        "block_success_rate",
        "restarts_99",
    }:
        pairs = dict.fromkeys((cell["success_ari"], cell["dataset"]) for cell in settings)
        bars = [_("{bar} on {data}", bar=bar, data=data) for bar, data in pairs]
        yield _("Success: ARI above {bars}.", bars=listed(bars, len(bars)))
    if shown & {"rate_low", "rate_high"}:
        yield _("95% from, to: Wilson's interval for the success rate.")
    if "restarts_99" in shown:
        yield _("restarts: the runs needed for a 99% chance of at least one success.")
    if "block_success_rate" in shown:
        sizes = _(" or ").join(
            map(str, sorted({c["best_of"] for c in settings if c.get("best_of")}))
        )
        yield _("block rate: the share of blocks of {n} seeds whose best run succeeds.", n=sizes)
    if "verdict" in shown:
        yield from map(_, VERDICTS)
    spaces = {tuple(map(cell.get, ("kernel", "cut", "gamma", "degree"))) for cell in settings}
    if any(name.startswith("objective") for name in shown) and len(spaces) > 1:
        yield _(INCOMPARABLE)
    if any(cell.get("n_landmarks") for cell in settings):
        yield _("Rows with n_landmarks use the Nyström approximation, not the exact kernel.")
    if samples := {d.n_points for d in finished if d.n_points == d.cell.settings.get("sample")}:
        sizes = _(" or ").join(f"{n:,}" for n in sorted(samples))
        yield _("The runs use a sample of {n} points.", n=sizes)
    elif most := max(d.cell.settings.get("sample") or 0 for d in finished) * (
        not finished[0].n_points
    ):
        yield _("The runs use a sample of at most {n:,} points.", n=most)
    if any("h_chosen" in done.runs[0] for done in finished):
        yield _("h_chosen: the bandwidth that h=auto chose, without the true labels.")
    large = any(not 0 < done.n_points <= SILHOUETTE_SAMPLE for done in finished)
    if large and any(name.startswith("silhouette") for name in shown):
        yield _(
            "Silhouettes use a sample of {n:,} points where there are more.", n=SILHOUETTE_SAMPLE
        )
