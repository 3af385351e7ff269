"""An experiment's stored folder: check it against a new run, compare two, or show its tables."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.config.settings import OUTPUT_OPTIONS, Settings
from kkexp.core.kinds import show
from kkexp.errors import InputError
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.folder import RUNS, certificate_name, read_result
from kkexp.runner.proofs import prove_cells, verified
from kkexp.runner.results import CellResult, ExperimentResult, ProofSummary
from kkexp.runner.run import check_input, make_plan, present, run_cells
from kkexp.runner.tables.build import cell_tables, tables_of
from kkexp.runner.tables.columns import PROOF
from kkexp.runner.tables.options import check_pivot, column_names, wanted_scores, with_options
from kkexp.store.audit import Audit
from kkexp.store.differences import (
    Difference,
    diff_manifests,
    diff_names,
    diff_partitions,
    diff_records,
    diff_settings,
    diff_table,
    listing,
)
from kkexp.store.folder import Folder
from kkexp.store.manifest import CONFIG, new_manifest
from kkexp.store.stored import StoredFolder

MOST_CELLS_NAMED = 12
"""Of those that only one folder has. The rest are counted."""

BOUND_COLUMNS = ("objective_bound", "gap", "gap_found")
"""Two proofs of one optimum may differ in these: their last digits depend on the processor."""


def check_experiment(stored: StoredFolder, overrides: Overrides) -> Audit:
    """Compare a folder's tables with its runs, and its runs with new ones."""
    then = read_result(stored)
    plan = make_plan(Configs(), stored.config, overrides)
    audit = Audit(new_manifest("", plan.inputs(), registered=bool(plan.experiment.registered)))
    try:
        check_input(plan)
    except InputError as error:
        return replace(audit, refusal=str(error))
    audit.differences += _diff_table_files(stored, then)

    options = replace(overrides.options, cache=False)
    now = run_cells(plan, options)
    if then.experiment.prove:
        audit.differences += _verify_certificates(then, now, plan)
        plan.experiment.memory = then.experiment.memory  # a bound depends on its budget
        centre = any(cell.proof and cell.proof.centred for cell in then.cells)
        prove_cells(plan, now, options, centre=centre)  # those that have no certificate
    audit.changed_data = _changed_data(then, now)

    now = _with_stored_paths(now, then)
    keys = distinguishing_settings(then, now)
    audit.differences += _diff_numbers(then, now, keys)
    if now.finished:
        recorded = [name for name, cells in stored.records(RUNS).items() if (cells != "").any()]
        audit.differences += diff_names(RUNS, recorded, now.runs)
    changed_settings = diff_settings(keys, _settings(then), _settings(now))
    # A setting that kkexp has gained since is no difference, unless it moves a number.
    audit.differences += [change for change in changed_settings if change.first]
    for label in _only_in(then, now, keys):
        audit.differences.append(Difference("cells", label, "has runs", True, False))
    for label in _only_in(now, then, keys):
        audit.differences.append(Difference("cells", label, "has runs", False, True))
    return audit


def _with_stored_paths(now: ExperimentResult, then: ExperimentResult) -> ExperimentResult:
    """Name each data file as the stored result does, so that a moved one is no difference."""
    stored_paths = dict(zip(_data_paths(_cells(now)), _data_paths(_cells(then)), strict=False))
    for cell in _cells(now):
        if cell.settings.get("dataset.path") in stored_paths:
            cell.settings["dataset.path"] = stored_paths[cell.settings["dataset.path"]]
    return replace(now)  # without the frame of runs that it may have cached


def _diff_table_files(stored: StoredFolder, result: ExperimentResult) -> Iterator[Difference]:
    """Compare each table's CSV file with the table that the stored runs give today."""
    tables = {f"{name}.csv": table for name, table in tables_of(result).items()}
    files = [file for file in stored.manifest.files if file.endswith(".csv") and file != RUNS]
    yield from diff_names("tables", files, tables)
    for file, table in tables.items():
        yield from diff_table(file, stored.records(file), table.strings())


def _verify_certificates(
    then: ExperimentResult, now: ExperimentResult, plan: Plan
) -> Iterator[Difference]:
    """Give the new cells what the stored certificates prove, and yield each that is rejected."""
    pairs = [(old, new) for old, new in zip(then.cells, now.cells, strict=False) if not old.error]
    for number, (old, new) in enumerate(pairs):
        if not old.certificate or not old.proof or new.error:
            continue
        try:
            new.proof = verified(plan, new, old.certificate, old.proof.steps or 0)
        except ValueError as error:
            new.proof = ProofSummary("stopped")
            name = certificate_name(number)
            yield Difference(name, "", "certificate", "valid", f"rejected: {error}")


def _changed_data(then: ExperimentResult, now: ExperimentResult) -> list[str]:
    """Name the files and datasets whose points or classes are not the recorded ones."""
    digests = {data_hash.sha256 for data_hash in then.manifest.data_hashes}
    digests |= {result.data_digest for result in then.cells}
    changed = [result.cell.settings for result in now.finished if result.data_digest not in digests]
    return sorted({str(settings.get("dataset.path", settings["dataset"])) for settings in changed})


def compare_experiments(first: StoredFolder, second: StoredFolder) -> tuple[bool, list[str]]:
    """Return whether two folders have the same cells and numbers, and how they differ."""
    a, b = read_result(first), read_result(second)
    keys = distinguishing_settings(a, b)
    proved_in_both = _proved_cells(a, keys) & _proved_cells(b, keys)
    numbers = [
        difference
        for difference in _diff_numbers(a, b, keys)
        if not (difference.row in proved_in_both and difference.column in BOUND_COLUMNS)
    ]
    context = list(diff_settings(keys, _settings(a), _settings(b)))
    context += diff_manifests(a.manifest, b.manifest)
    paragraphs = [listing(listed, "A", "B") for listed in (context, numbers) if listed]

    lone_cells = {"A": _only_in(a, b, keys), "B": _only_in(b, a, keys)}
    for side, labels in lone_cells.items():
        named = "; ".join(labels[:MOST_CELLS_NAMED])
        if len(labels) > MOST_CELLS_NAMED:
            named += f", and {len(labels) - MOST_CELLS_NAMED:,} more"
        if named:
            paragraphs.append(f"Cells only in {side}: {named}.")
    return not numbers and not any(lone_cells.values()), paragraphs


def _proved_cells(result: ExperimentResult, keys: list[str]) -> set[str]:
    cells = _cells_by_label(result, keys)
    return {label for label, cell in cells.items() if cell.proof and cell.proof.proved}


def distinguishing_settings(first: ExperimentResult, second: ExperimentResult) -> list[str]:
    """Return the settings that tell the cells of either result apart."""
    keys = first.experiment.swept_settings(_settings(first))
    keys += second.experiment.swept_settings(_settings(second))
    for cells in (_settings(first), _settings(second)):
        count = len({_label(cell, keys) for cell in cells})
        for key in dict.fromkeys(key for cell in cells for key in cell):
            count_with_key = len({_label(cell, [*keys, key]) for cell in cells})
            if count_with_key > count:
                keys.append(key)
                count = count_with_key
    return list(dict.fromkeys(keys))


def _diff_numbers(
    first: ExperimentResult, second: ExperimentResult, keys: list[str]
) -> Iterator[Difference]:
    """Compare the statistics, runs and labels of the cells that both results have."""
    second_statistics = _statistics_by_label(second, keys)
    for label, statistics in _statistics_by_label(first, keys).items():
        if label in second_statistics:
            yield from diff_records("tables", label, statistics, second_statistics[label])
    second_cells = _cells_by_label(second, keys)
    for label, cell in _cells_by_label(first, keys).items():
        if label in second_cells:
            yield from _diff_runs(label, cell, second_cells[label])


def _diff_runs(label: str, first: CellResult, second: CellResult) -> Iterator[Difference]:
    """Compare two finished cells' runs, seed by seed, and the labels of their best runs."""
    first_runs = {run.seed: run.as_row() for run in first.runs}
    second_runs = {run.seed: run.as_row() for run in second.runs}
    if first_runs.keys() != second_runs.keys():
        spans = [f"{min(seeds)} to {max(seeds)}" for seeds in (first_runs, second_runs)]
        yield Difference("runs", label, "seeds", *spans)
    for seed, run in first_runs.items():
        if seed in second_runs:
            yield from diff_records("runs", f"{label} seed={seed}".strip(), run, second_runs[seed])
    if len(first.labels) and len(second.labels):
        yield from diff_partitions(label, first.labels, second.labels)


def _only_in(result: ExperimentResult, other: ExperimentResult, keys: list[str]) -> list[str]:
    """Name the finished cells of a result that the other lacks."""
    other_cells = _cells_by_label(other, keys)
    labels = _cells_by_label(result, keys)
    return [label or "its one cell" for label in labels if label not in other_cells]


def _statistics_by_label(result: ExperimentResult, keys: list[str]) -> dict[str, dict[str, object]]:
    """Gather, for each cell, the statistics of its rows in all the tables."""
    statistics: dict[str, dict[str, object]] = {}
    for table in cell_tables(result).values():
        rows = table.frame[list(table.formats)].to_dict("records")
        for cell, row in zip(table.cells, rows, strict=False):
            statistics.setdefault(_label(cell.settings, keys), {}).update(row)
    return statistics


def _cells_by_label(result: ExperimentResult, keys: list[str]) -> dict[str, CellResult]:
    return {_label(cell.cell.settings, keys): cell for cell in result.finished}


def _label(settings: Settings, keys: list[str]) -> str:
    return " ".join(f"{key}={show(settings[key])}" for key in keys if settings.get(key) is not None)


def _settings(result: ExperimentResult) -> list[Settings]:
    """Return the settings of each finished cell."""
    return [cell.cell.settings for cell in result.finished]


def _cells(result: ExperimentResult) -> list[Cell]:
    return [cell.cell for cell in result.cells]


def _data_paths(cells: Sequence[Cell]) -> list[str]:
    """Return the cells' data files, in an order that moving a file does not change."""
    paths = [cell.settings["dataset.path"] for cell in cells if "dataset.path" in cell.settings]
    return list(dict.fromkeys(paths))


def show_experiment(stored: StoredFolder, overrides: Overrides, command: str) -> None:
    """Print a folder's tables as the overrides shape them, and write any that are asked for."""
    options = overrides.options
    result = read_result(stored)
    result = replace(
        result,
        experiment=with_options(result.experiment, options),
        manifest=replace(result.manifest, shown_by=command),
    )
    is_labelled = any(cell.n_classes for cell in result.finished)
    all_settings = [cell.settings for cell in _cells(result)]
    check_pivot(result.experiment, all_settings, labelled=is_labelled)
    _require_recorded_scores(stored, result, overrides)

    @cache
    def plan_of_stored_cells() -> Plan:
        plan = make_plan(Configs(), stored.config, overrides)
        paths = zip(_data_paths(_cells(result)), _data_paths(plan.cells), strict=False)
        plan.datasets.moved = dict(paths)
        return plan

    folder = None
    if options.out or options.figures or options.report or options.lang or options.pivot:
        folder = Folder(options.out, result.experiment.name)
    present(result, plan_of_stored_cells, options, folder, print)


def _require_recorded_scores(
    stored: StoredFolder, result: ExperimentResult, overrides: Overrides
) -> None:
    """Refuse a column that the runs did not record, and give the command that records it."""
    experiment = result.experiment
    missing = [score for score in wanted_scores(experiment) if score not in result.runs]
    words = ["kkexp", *experiment.import_flags, f"experiment={stored.path / CONFIG}"]
    proof_columns = [name for name in column_names(overrides.options.columns) if name in PROOF]
    if proof_columns and not experiment.prove:
        missing = proof_columns + missing
        words.append("prove=true")
    if missing and result.finished:
        command = shlex.join([*words, *overrides.words(OUTPUT_OPTIONS)])
        raise InputError(f"{stored.path} did not record {missing[0]}. To record it, run: {command}")
