"""`kkexp check DIR`: does a stored folder still hold, and if not, why?"""

from collections.abc import Iterable, Iterator
from pathlib import Path

from kkexp.config.overrides import Overrides
from kkexp.config.settings import Settings
from kkexp.flows import job
from kkexp.flows.places import as_stored, plan_of
from kkexp.reporting import differences
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.columns import COLUMNS
from kkexp.reporting.differences import Difference, listing
from kkexp.runner.cells import Plan
from kkexp.runner.proofs import prove_cells, verified
from kkexp.runner.results import CellResult, ExperimentResult
from kkexp.store import stored as store
from kkexp.store.provenance import source_hash
from kkexp.store.records import from_csv
from kkexp.store.stored import FINDINGS, MODEL, RUNS, Stored, certificate_name

CAUSES = {
    "data": "the data in {what} has changed",
    "code": "your code in {what} has changed",
    "library": "{what} was {first}, and is {second}",
    "kkexp": "kkexp has changed, from {first} to {second}",
    "edit": "{what} was edited by hand",
}


def _verify(
    stored: Stored, plan: Plan, fresh: ExperimentResult, options: Settings
) -> Iterator[Difference]:
    """Give fresh cells what the stored certificates prove, and yield each that is rejected.

    A bound that has no certificate is computed again, with the budget that it had.
    """
    then, edited = stored.result, stored.edited()
    cells = {id(old): new for old, new in zip(then.cells, fresh.cells, strict=False)}
    for place, old in enumerate(then.finished):
        name, new = certificate_name(place), cells.get(id(old))
        if name not in stored.hashes or new is None or new.error:
            continue
        try:
            if not old.certificate:
                raise ValueError("it is missing")
            new.proof = verified(plan, new, old.certificate, old.proof["steps"])
            if name in edited:
                raise ValueError("it was altered")
        except ValueError as error:
            new.proof = new.proof or {"bound": "stopped"}
            yield Difference(name, "", "certificate", "valid", f"rejected: {error}")
    plan.experiment.prove, plan.experiment.memory = True, then.experiment.memory
    prove_cells(plan, fresh, options)


def _causes(stored: Stored, fresh: ExperimentResult) -> list[str]:
    """Say what has changed since the folder was written."""
    then, now = stored.result.provenance, fresh.provenance
    loaded = {file["module"] for file in now["code"]} - {"__main__"}
    unloaded = [
        f for f in then.get("code", ()) if f["module"] not in loaded and Path(f["path"]).is_file()
    ]
    now = now | {
        "code": now["code"] + [f | {"sha256": source_hash(Path(f["path"]))} for f in unloaded]
    }
    changes = list(differences.of_provenance(then, now))
    if not any(change.table == "data" for change in changes):
        known = {one["sha256"] for one in then["data_hashes"]}
        known |= {one.data_digest for one in stored.result.cells}
        cells = [one.cell.settings for one in fresh.finished if one.data_digest not in known]
        names = sorted({str(cell.get("dataset.path", cell["dataset"])) for cell in cells})
        changes = [Difference("data", "", name, "", "") for name in names] + changes
    changes += [Difference("edit", "", name, "", "") for name in stored.edited()]
    return [CAUSES[one.table].format(what=one.column, **vars(one)) for one in changes]


def _edits(names: Iterable[str]) -> list[Difference]:
    return [Difference(name, "", "content", "edited", "as written") for name in names]


def _of_cells(ones: dict[str, CellResult], others: dict[str, CellResult]) -> Iterator[Difference]:
    for label in ones | others:
        if label in ones and label in others:
            yield from differences.of_cells(label, ones[label], others[label])
        else:
            yield Difference("cells", label, "has runs", label in ones, label in others)


def _of_everything(stored: Stored, fresh: ExperimentResult) -> Iterator[Difference]:
    """Compare the files with the stored runs, and those with the fresh ones."""
    then, edited, tables = stored.result, stored.edited(), tables_of(stored.result)
    for table in tables.values():
        yield from differences.of_files(stored.path, table, edited)
    if RUNS in edited:
        yield from differences.of_frames(RUNS, from_csv(stored.path / RUNS), then.runs)
    yield from _edits(name for name in edited if name in (MODEL, FINDINGS))
    keys, ones, others = differences.matched(then, fresh)
    yield from differences.of_tables(keys, tables, tables_of(fresh))
    yield from differences.of_settings(keys, then, fresh)
    yield from _of_cells(ones, others)
    for name, frame in then.records.items():
        facts = frame.drop(columns=list(COLUMNS) if name == "choice" else [], errors="ignore")
        yield from differences.of_frames(f"{name}.csv", facts, fresh.records.get(name, facts[:0]))


def _of_pinned(stored: Stored, fresh: ExperimentResult) -> Iterator[Difference]:
    """Compare the chosen cell and the labels. Only the hashes can vouch for the rest."""
    then, chosen = stored.result, fresh.finished[0]
    made = [RUNS, *(f"{name}.{end}" for name in tables_of(then) for end in ("csv", "md", "tex"))]
    yield from _edits(name for name in stored.edited() if name in made)
    same = [one for one in then.finished if one.cell == chosen.cell]
    yield from _of_cells({"chosen": same[0]} if same else {}, {"chosen": chosen})
    labels = (result.records["labels"][["line", "cluster"]] for result in (then, fresh))
    yield from differences.of_frames("labels.csv", *labels)


def check(path: Path, overrides: Overrides) -> tuple[list[Difference], list[str]]:
    """Recompute a folder without the cache. Returns what differs, and what has changed since."""
    overrides.allow("check DIR", "dataset.path", *job.MACHINE)
    stored = store.read(path)
    experiment, plan = stored.result.experiment, plan_of(stored, overrides)
    plan.experiment.prove = False  # a certificate is verified, and not found again
    fresh = job.compute(plan, options := overrides.options | {"cache": False})
    found = list(_verify(stored, plan, fresh, options)) if experiment.prove else []
    fresh = as_stored(fresh, stored.result)
    compare = _of_pinned if experiment.cluster and experiment.format == 1 else _of_everything
    return [*found, *compare(stored, fresh)], _causes(stored, fresh)


def check_text(path: Path, found: list[Difference], causes: list[str]) -> str:
    """Say whether a folder holds, and if not, why."""
    if not found:
        notes = [f"Note: {cause}, which changes no number." for cause in causes]
        return "\n".join([f"{path} holds: its tables, runs and labels come out the same.", *notes])
    unexplained = "nothing that kkexp records. A method may depend on chance, or on other files"
    return "\n".join(
        [
            f"{path} does not hold: {len(found):,} of its values differ.",
            *(f"Since it was written: {cause}." for cause in causes or [unexplained]),
            "",
            listing(found, "stored", "now"),
        ]
    )
