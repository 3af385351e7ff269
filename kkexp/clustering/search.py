"""The flow of `cluster`: read a table, search for its clusters, and record what was found.

The default rule tries several kinds of method. If the user names a method instead, only cells of
kernel k-means are run, and one of them is chosen.
"""

import logging
import time
from dataclasses import dataclass, field, replace

import pandas as pd

from kkexp.clustering import findings, grounds, records, runs
from kkexp.clustering.folder import CLUSTERED
from kkexp.clustering.profile import profile
from kkexp.clustering.recipe import repeat_command, uses_default_rule
from kkexp.clustering.result import Clustering
from kkexp.clustering.rule.among import select_among
from kkexp.clustering.rule.candidates import GRAPH_METHODS
from kkexp.clustering.rule.result import Selection
from kkexp.clustering.rule.search import select
from kkexp.config.settings import READING, Settings
from kkexp.core.sampling import SAMPLE
from kkexp.data.preparation import Preparation
from kkexp.data.preprocess import dominant_feature
from kkexp.data.read.columns import Purpose
from kkexp.data.read.file import read_table
from kkexp.data.read.reading import Reading
from kkexp.data.read.source import Source
from kkexp.runner.algorithms import method_of
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.results import CellResult, ExperimentResult, frame_of

log = logging.getLogger("kkexp")

FOR_COMPARISON = {"solver": "refined", "max_iter": 300}
"""How kernel k-means runs beside the default rule: as it does when the user names a kernel."""

FOR_SHAPES = {"kernel": "local", "cut": "normalized"}
"""Where a cut of the neighbour graph won, the comparison is with the kernel most like it."""

QUIET_SECONDS = 1.5
"""The search reports between two k, so with this it is seldom silent for over two seconds."""


@dataclass
class _Search:
    """What a search gives, be it by the default rule or by a named method."""

    selection: Selection
    candidate_settings: list[Settings]  # for each of the selection's candidates
    cells: list[CellResult]  # of kernel k-means
    rule_runs: list[Settings] = field(default_factory=list)  # the default rule's rows of runs.csv
    chosen_cell: Settings | None = None  # of a named method


class _ProgressLog:
    """Logs the k that is tried next, whenever the search has been quiet for a while."""

    def __init__(self) -> None:
        self.last_said = time.monotonic()

    def __call__(self, k: int, tried: int) -> None:
        if time.monotonic() >= self.last_said + QUIET_SECONDS:
            self.last_said = time.monotonic()
            log.info("searching: trying k=%d, with %d other values of k done", k, tried)


def read(
    plan: Plan,
    table: Source | None = None,
    recorded: Settings | None = None,
    *,
    keep_original: bool = True,
) -> Reading:
    """Read the plan's file, or else `table`. A folder's `recorded` reading fixes the columns.

    `keep_original` keeps every cell as text, which only clustered.csv needs.
    """
    settings = plan.cells[0].settings
    options = {key: settings[key] for key in (*READING, "features", "describe") if key in settings}
    if plan.experiment.format == 1:  # it recorded no reading, which would have had the version
        options["version"] = 1
    source = settings["dataset.path"] if table is None else table
    reading = read_table(
        source, purpose=_purpose(plan), recorded=recorded, keep_original=keep_original, **options
    )
    _fit_doubts_to_scale(reading, settings["scale"])
    return reading


def _fit_doubts_to_scale(reading: Reading, scale: str) -> None:
    """Drop the reader's doubts that the scaling settles, and add those that it raises."""
    if scale == "auto":  # which gives a column with few values little weight
        reading.doubts = [doubt for doubt in reading.doubts if doubt["code"] != "few_values"]
    if scale == "none":
        numbers = reading.values.select_dtypes(float)
        if name := dominant_feature(numbers.std().to_numpy(), numbers.columns):
            reading.doubts.append({"code": "spread", "column": name})


def _purpose(plan: Plan) -> Purpose:
    if plan.experiment.format == 1:  # it recorded no columns, so the reader must find the same ones
        return "experiment"
    return "default_rule" if uses_default_rule(plan) else "cluster"


def search(plan: Plan, reading: Reading, options: Settings) -> Clustering:
    """Cluster a table, and return every fact that its folder and its page need."""
    if uses_default_rule(plan):
        outcome = _by_default_rule(plan, reading, options)
    else:
        outcome = _by_named_method(plan, reading, options)
    selection = outcome.selection
    sweep = ExperimentResult(plan.experiment, outcome.cells)

    facts = findings.of_selection(selection, reading)
    facts["landmarks"] = (outcome.chosen_cell or {}).get("n_landmarks")
    facts["repeat"] = repeat_command(plan.experiment, outcome.chosen_cell)
    facts["division"] = _division_command(plan, selection)

    partitions = [result.labels for result in sweep.finished]
    if outcome.rule_runs:
        partitions = [candidate.labels for candidate in selection.candidates] + partitions
    attached = {}
    if reading.original is not None:
        attached[CLUSTERED] = records.clustered_csv(reading, selection.labels, selection.unusual)
    return Clustering(
        experiment=plan.experiment,
        records=_records(plan, reading, outcome),
        findings=facts,
        labeller=selection.model,
        runs=runs.all_runs(outcome.rule_runs, sweep),
        partitions=partitions,
        sweep=sweep,
        attached=attached,
    )


def _division_command(plan: Plan, selection: Selection) -> str | None:
    """Where there is one cluster, return the command that gives the best division anyway."""
    if selection.k > 1 or selection.runner_up is None:
        return None
    settings = plan.experiment.settings | {"k": selection.runner_up}
    return repeat_command(replace(plan.experiment, settings=settings), None)


def _records(plan: Plan, reading: Reading, outcome: _Search) -> dict[str, pd.DataFrame]:
    """Return the rows of each CSV file, by its name."""
    selection = outcome.selection
    candidates = _distinguishing_settings(plan, outcome.candidate_settings)
    frames = {
        "summary": records.summary(selection, reading),
        "clusters": records.clusters(reading, selection.labels),
        "profile": profile(
            reading.values, reading.described, selection.labels, reading.conversions
        ),
        "choice": candidates.join(grounds.candidates(selection)),
        "labels": records.labels(reading, selection.labels, selection.unusual),
    }
    best_of_each_k = grounds.best_of_each_k(selection)
    if len(best_of_each_k) > 1:
        frames["k"] = best_of_each_k
    return frames


def _allowed_ks(plan: Plan, reading: Reading) -> list[int] | None:
    """Return the numbers of clusters to choose from, or None if any may do."""
    given = {cell.settings["k"] for cell in plan.cells}
    if given == {"auto"}:
        return None
    if given != {None}:
        return sorted(given)
    if len(reading.classes) > 1:  # k= is not given, and label= is
        return [len(reading.classes)]
    return None


def _run_default_rule(plan: Plan, reading: Reading, ks: list[int] | None) -> Selection:
    settings = plan.cells[0].settings
    if min(settings.get("sample") or 0, len(reading.values)) > SAMPLE:
        log.info("the default rule searches at most %d rows, whatever sample= says", SAMPLE)
    return select(
        reading.values,
        ks,
        scale=settings["scale"],
        poly_features=settings["poly_features"],
        sample=settings.get("sample"),
        seed=settings["first_seed"],
        progress=_ProgressLog(),
    )


def _by_default_rule(plan: Plan, reading: Reading, options: Settings) -> _Search:
    """Let the default rule choose. With true labels, kernel k-means then runs for comparison."""
    selection = _run_default_rule(plan, reading, _allowed_ks(plan, reading))
    preparation = selection.model.preparation
    searched = runs.prepared(reading, preparation, selection.searched)
    rule_runs = runs.candidate_runs(selection.candidates, plan, searched, len(reading.values))
    if reading.y is None:
        return _Search(selection, rule_runs, [], rule_runs)

    settings = {"sample": SAMPLE} | plan.cells[0].settings | FOR_COMPARISON | {"k": selection.k}
    if selection.chosen.method in GRAPH_METHODS:
        settings |= FOR_SHAPES
    plan = runs.plan_on(plan, reading, preparation)
    results = runs.run_cells(plan, [Cell(settings)], options)
    results = runs.with_chapter_cases(plan, results, runs.best_cell(plan, results))
    return _Search(selection, rule_runs, results, rule_runs)


def _by_named_method(plan: Plan, reading: Reading, options: Settings) -> _Search:
    """Run the cells that the user names, and choose one. Without k, the default rule gives it."""
    cells = [Cell(dict(cell.settings), {runs.CHOICE}) for cell in plan.cells]
    by_rule = None
    if _allowed_ks(plan, reading) is None:
        by_rule = _run_default_rule(plan, reading, None)
        for cell in cells:
            cell.settings["k"] = by_rule.k

    settings = cells[0].settings
    preparation = Preparation.fit(reading.values, settings["scale"], settings["poly_features"])
    plan = runs.plan_on(plan, reading, preparation)
    results = runs.run_cells(plan, cells, options)
    finished = [result for result in results if not result.error]

    fits = [(method_of(result.cell.settings), result.labels) for result in finished]
    selection = select_among(reading.values, preparation, fits, plan.experiment.memory)
    if by_rule:
        selection = replace(selection, runner_up=by_rule.runner_up, k_limit=by_rule.k_limit)
    if by_rule and by_rule.k == 1:  # then the stability is that of the rule's best division
        selection = replace(selection, stability=by_rule.stability)
    is_chosen = [candidate.chosen for candidate in selection.candidates]
    chosen = finished[is_chosen.index(True)].cell
    if reading.y is not None:
        results = runs.with_chapter_cases(plan, results, chosen)
    candidates = [result.cell.settings for result in finished]
    return _Search(selection, candidates, results, chosen_cell=chosen.settings)


def _distinguishing_settings(plan: Plan, candidates: list[Settings]) -> pd.DataFrame:
    """Return the first columns of choice.csv: the settings that tell the candidates apart."""
    keys = [*plan.experiment.keys(candidates), "kernel", "cut", "k", "h"]
    if plan.cells[0].settings.get("n_landmarks"):
        keys.append("n_landmarks")
    return frame_of([{key: settings.get(key) for key in keys} for settings in candidates])
