"""The numbers of a stored experiment: against a new run of it, or against another folder."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from kkexp.config.settings import Settings
from kkexp.core.kinds import show
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.execute import execute
from kkexp.runner.folder import RUNS, certificate_name, read_result
from kkexp.runner.proofs import prove_cells, verified
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.runner.tables.build import Table
from kkexp.runner.tables.results import tables_of
from kkexp.store import differences
from kkexp.store.differences import Audit, Difference, of_partitions, of_records
from kkexp.store.provenance import provenance
from kkexp.store.stored import StoredFolder

MOST_CELLS_NAMED = 12
"""Of those that only one folder has. The rest are counted."""

BOUND_COLUMNS = ("objective_bound", "gap", "gap_found")
"""Two proofs of one optimum may differ in these: their last digits depend on the processor."""


def audit(stored: StoredFolder, plan: Plan, options: Settings) -> Audit:
    """Compare a folder's tables with its runs, and its runs with new ones."""
    then = read_result(stored)
    report = Audit(provenance("", plan.inputs(), registered=bool(plan.experiment.registered)))
    tables = {f"{name}.csv": table for name, table in tables_of(then).items()}
    stored_tables = [file for file in stored.hashes if file.endswith(".csv") and file != RUNS]
    report.differences += differences.of_names("tables", stored_tables, tables)
    for file, table in tables.items():
        report.compare_table(stored.records(file), table)

    now = execute(plan, plan.cells, options)
    if then.experiment.prove:
        report.differences += _verify_certificates(then, now, plan)
        plan.experiment.memory = then.experiment.memory  # a bound depends on its budget
        prove_cells(plan, now, options)  # those that have no certificate
    report.changed_data = _changed_data(then, now)

    now = _with_paths_of(then, now)
    keys = telling_keys(then, now)
    report.differences += _of_numbers(then, now, keys)
    if now.finished:
        recorded_columns = then.runs.dropna(axis="columns", how="all")
        report.differences += differences.of_names(RUNS, recorded_columns, now.runs)
    report.differences += _of_settings(then, now, keys)
    for label in _only_in(then, now, keys):
        report.differences.append(Difference("cells", label, "has runs", True, False))
    for label in _only_in(now, then, keys):
        report.differences.append(Difference("cells", label, "has runs", False, True))
    return report


def compare(first: StoredFolder, second: StoredFolder) -> tuple[bool, list[str]]:
    """Return whether two folders have the same cells and numbers, and how they differ."""
    a, b = read_result(first), read_result(second)
    keys = telling_keys(a, b)
    proved_in_both = _proved_cells(a, keys) & _proved_cells(b, keys)
    numbers = [
        difference
        for difference in _of_numbers(a, b, keys)
        if not (difference.row in proved_in_both and difference.column in BOUND_COLUMNS)
    ]
    context = [*_of_settings(a, b, keys), *differences.of_provenance(a.provenance, b.provenance)]
    paragraphs = [differences.listing(listed, "A", "B") for listed in (context, numbers) if listed]
    lone_cells = {"A": _only_in(a, b, keys), "B": _only_in(b, a, keys)}
    for side, labels in lone_cells.items():
        if labels:
            paragraphs.append(f"Cells only in {side}: {_named(labels)}.")
    return not numbers and not any(lone_cells.values()), paragraphs


def _proved_cells(result: ExperimentResult, keys: list[str]) -> set[str]:
    cells = cells_by_label(result, keys)
    return {label for label, cell_result in cells.items() if cell_result.proof.get("proved")}


def moved_files(stored_cells: Iterable[Cell], cells: Iterable[Cell]) -> dict[str, str]:
    """Return the path that each data file of some stored cells has in the same cells now."""
    return dict(zip(_data_paths(stored_cells), _data_paths(cells), strict=False))


def _data_paths(cells: Iterable[Cell]) -> list[str]:
    paths = [cell.settings["dataset.path"] for cell in cells if "dataset.path" in cell.settings]
    return list(dict.fromkeys(paths))


def _with_paths_of(then: ExperimentResult, now: ExperimentResult) -> ExperimentResult:
    """Return a recomputed result with its data files named as the stored one names them."""
    cells = [cell_result.cell for cell_result in now.cells]
    moved = moved_files([cell_result.cell for cell_result in then.cells], cells)
    stored_paths = {path: stored_path for stored_path, path in moved.items()}
    for cell in cells:
        if cell.settings.get("dataset.path") in stored_paths:
            cell.settings["dataset.path"] = stored_paths[cell.settings["dataset.path"]]
    return replace(now)  # without the frame of runs that it may have cached


def _changed_data(then: ExperimentResult, now: ExperimentResult) -> list[str]:
    """Name the datasets whose points or classes are not the recorded ones."""
    digests = {entry["sha256"] for entry in then.provenance["data_hashes"]}
    digests |= {cell_result.data_digest for cell_result in then.cells}
    changed = [
        cell_result.cell.settings
        for cell_result in now.finished
        if cell_result.data_digest not in digests
    ]
    return sorted({str(settings.get("dataset.path", settings["dataset"])) for settings in changed})


def _verify_certificates(
    then: ExperimentResult, now: ExperimentResult, plan: Plan
) -> Iterator[Difference]:
    """Give the new cells what the stored certificates prove, and yield each that is rejected."""
    pairs = zip(then.cells, now.cells, strict=False)
    finished_pairs: list[tuple[CellResult, CellResult]] = [p for p in pairs if not p[0].error]
    for number, (stored, fresh) in enumerate(finished_pairs):
        if not stored.certificate or fresh.error:
            continue
        try:
            fresh.proof = verified(plan, fresh, stored.certificate, stored.proof["steps"])
        except ValueError as error:
            fresh.proof = {"bound": "stopped"}
            name = certificate_name(number)
            yield Difference(name, "", "certificate", "valid", f"rejected: {error}")


def _of_numbers(
    first: ExperimentResult, second: ExperimentResult, keys: list[str]
) -> Iterator[Difference]:
    """Compare the statistics, runs and labels of the cells that both results have."""
    yield from of_tables(keys, tables_of(first), tables_of(second))
    second_cells = cells_by_label(second, keys)
    for label, cell_result in cells_by_label(first, keys).items():
        if label in second_cells:
            yield from of_cells(label, cell_result, second_cells[label])


def _of_settings(
    first: ExperimentResult, second: ExperimentResult, keys: list[str]
) -> Iterator[Difference]:
    first_cells = [cell_result.cell.settings for cell_result in first.finished]
    second_cells = [cell_result.cell.settings for cell_result in second.finished]
    return differences.of_settings(keys, first_cells, second_cells)


def _only_in(result: ExperimentResult, other: ExperimentResult, keys: list[str]) -> list[str]:
    """Name the finished cells of a result that the other lacks."""
    other_cells = cells_by_label(other, keys)
    labels = cells_by_label(result, keys)
    return [label or "its one cell" for label in labels if label not in other_cells]


def _named(labels: list[str]) -> str:
    text = "; ".join(labels[:MOST_CELLS_NAMED])
    if len(labels) > MOST_CELLS_NAMED:
        text += f", and {len(labels) - MOST_CELLS_NAMED:,} more"
    return text


def telling_keys(first: ExperimentResult, second: ExperimentResult) -> list[str]:
    """Return the settings that tell the cells of either result apart."""
    sides = [
        [cell_result.cell.settings for cell_result in result.finished] for result in (first, second)
    ]
    keys = [*first.experiment.keys(sides[0]), *second.experiment.keys(sides[1])]
    for cells in sides:
        count = len({_label(cell, keys) for cell in cells})
        for key in dict.fromkeys(key for cell in cells for key in cell):
            count_with_key = len({_label(cell, [*keys, key]) for cell in cells})
            if count_with_key > count:
                keys.append(key)
                count = count_with_key
    return list(dict.fromkeys(keys))


def cells_by_label(result: ExperimentResult, keys: Sequence[str]) -> dict[str, CellResult]:
    """Return a result's finished cells, each under its values of some settings."""
    return {_label(cell_result.cell.settings, keys): cell_result for cell_result in result.finished}


def _label(settings: Settings, keys: Sequence[str]) -> str:
    return " ".join(f"{key}={show(settings[key])}" for key in keys if settings.get(key) is not None)


def of_cells(label: str, first: CellResult, second: CellResult) -> Iterator[Difference]:
    """Compare two cells' runs, seed by seed, and the labels of their best runs."""
    first_runs = {run["seed"]: run for run in first.runs}
    second_runs = {run["seed"]: run for run in second.runs}
    if bool(first_runs) != bool(second_runs):
        yield Difference("cells", label, "has runs", bool(first_runs), bool(second_runs))
    elif first_runs.keys() != second_runs.keys():
        spans = [f"{min(seeds)} to {max(seeds)}" for seeds in (first_runs, second_runs)]
        yield Difference("runs", label, "seeds", *spans)
    for seed, run in first_runs.items():
        if seed in second_runs:
            yield from of_records("runs", f"{label} seed={seed}".strip(), run, second_runs[seed])
    if len(first.labels) and len(second.labels):
        yield from of_partitions(label, first.labels, second.labels)


def of_tables(
    keys: Sequence[str], first: Mapping[str, Table], second: Mapping[str, Table]
) -> Iterator[Difference]:
    """Compare the statistics that both results' tables have for the same cell."""
    first_rows, second_rows = _statistics(first, keys), _statistics(second, keys)
    for label, row in first_rows.items():
        if label in second_rows:
            yield from of_records("tables", label, row, second_rows[label])


def _statistics(tables: Mapping[str, Table], keys: Sequence[str]) -> dict[str, Settings]:
    """Gather, for each cell, the statistics of its rows in all the tables."""
    statistics: dict[str, Settings] = {}
    for table in tables.values():
        rows = table.frame[list(table.decimals)].to_dict("records")
        for cell, row in zip(table.cells, rows, strict=False):
            statistics.setdefault(_label(cell.settings, keys), {}).update(row)
    return statistics
