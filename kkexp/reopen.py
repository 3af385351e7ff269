"""Stored folders: `kkexp check DIR`, `kkexp compare A B` and `kkexp show DIR`."""

import logging
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from kkexp import job, present
from kkexp.core.ari import adjusted_rand_index
from kkexp.errors import InputError
from kkexp.reporting import differences, pivot
from kkexp.reporting.clusters import tables_of
from kkexp.reporting.columns import PROOF, parse_column
from kkexp.reporting.differences import Difference, listing
from kkexp.reporting.grid import Grid
from kkexp.reporting.tables import wanted_scores
from kkexp.runner.cells import Cell, Plan
from kkexp.runner.configs import Configs
from kkexp.runner.overrides import Overrides
from kkexp.runner.proofs import prove_cells, verified
from kkexp.runner.results import ExperimentResult
from kkexp.runner.settings import Settings
from kkexp.store import stored as store
from kkexp.store.folder import Folder
from kkexp.store.provenance import source_hash
from kkexp.store.records import from_csv
from kkexp.store.stored import CONFIG, FINDINGS, MODEL, RUNS, Stored, certificate_name

log = logging.getLogger("kkexp")
CAUSES = {
    "data": "the data in {what} has changed",
    "code": "your code in {what} has changed",
    "library": "{what} was {first}, and is {second}",
    "kkexp": "kkexp has changed, from {first} to {second}",
    "edit": "{what} was edited by hand",
}


def _plan(stored: Stored, overrides: Overrides) -> Plan:
    return job.plan(Configs(), [str(stored.path / CONFIG)], overrides)[0]


def _paths(cells: Iterable[Cell]) -> list[str]:
    return list(
        dict.fromkeys(c.settings["dataset.path"] for c in cells if "dataset.path" in c.settings)
    )


def _as_stored(fresh: ExperimentResult, stored: ExperimentResult) -> ExperimentResult:
    """Return a recomputed result with its data files named as the stored one names them."""
    now, then = (_paths(one.cell for one in result.cells) for result in (fresh, stored))
    names = dict(zip(now, then, strict=False))
    for settings in (one.cell.settings for one in fresh.cells):
        if settings.get("dataset.path") in names:
            settings["dataset.path"] = names[settings["dataset.path"]]
    return replace(fresh)


def _plan_of_cells(stored: Stored, overrides: Overrides) -> Plan:
    """Return a plan that loads a stored cell's data, wherever its file is now."""
    plan = _plan(stored, overrides)
    then = _paths(one.cell for one in stored.result.cells)
    plan.datasets.moved = dict(zip(then, _paths(plan.cells), strict=False))
    return plan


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


def check(path: Path, overrides: Overrides) -> tuple[list[Difference], list[str]]:
    """Recompute a folder without the cache. Returns what differs, and what has changed since."""
    overrides.allow("check DIR", "dataset.path", *job.MACHINE)
    stored = store.read(path)
    then, edited = stored.result, stored.edited()
    plan, options = _plan(stored, overrides), overrides.options | {"cache": False}
    plan.experiment.prove = False  # a certificate is verified, and not found again
    fresh, tables = job.compute(plan, options), tables_of(then)
    rejected = list(_verify(stored, plan, fresh, options)) if then.experiment.prove else []
    fresh = _as_stored(fresh, then)
    pinned = then.experiment.cluster and then.experiment.format == 1
    if pinned:  # only the chosen cell is computed again, so only the hashes can vouch for the rest
        found = [
            Difference(name, "", "content", "edited", "as written")
            for name in edited
            if name == RUNS or Path(name).stem in tables
        ]
    else:
        found = [d for table in tables.values() for d in differences.of_files(path, table, edited)]
    keys, ones, others = differences.matched(then, fresh)
    if pinned:
        chosen = fresh.finished[0].cell
        ones = {label: one for label, one in ones.items() if one.cell == chosen}
        others = {label: one for label, one in others.items() if one.cell == chosen}
    else:
        found += differences.of_tables(keys, tables, tables_of(fresh))
        found += differences.of_settings(keys, then, fresh)
    for label in ones | others:
        if label in ones and label in others:
            found += differences.of_cells(label, ones[label], others[label])
        else:
            found.append(Difference("cells", label, "has runs", label in ones, label in others))
    for name, frame in then.records.items():
        if name == "labels" or not pinned:
            again = fresh.records.get(name, frame.iloc[:0])
            frame, again = (
                one.filter(frame.columns.intersection(again.columns)) for one in (frame, again)
            )
            found += differences.of_frames(f"{name}.csv", frame, again)
    found += [
        Difference(n, "", "content", "edited", "as written")
        for n in edited
        if n in (MODEL, FINDINGS)
    ]
    if RUNS in edited and not pinned:
        found += differences.of_frames(RUNS, from_csv(path / RUNS), then.runs)
    return rejected + found, _causes(stored, fresh)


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


def _cross_table(first: pd.DataFrame, second: pd.DataFrame) -> tuple[bool, str]:
    """Return whether two labels.csv part their rows alike, and their ARI and cross-table."""
    both = first[["line", "cluster"]].merge(second[["line", "cluster"]], on="line")
    both = both[(both != "").all(axis=1)].astype(int)
    if both.empty:
        return False, "The folders have no labelled line in common."
    ones, others = both["cluster_x"].to_numpy(), both["cluster_y"].to_numpy()
    ari, counts = adjusted_rand_index(ones, others), pd.crosstab(ones, others)
    alone = sum((side["cluster"] != "").sum() for side in (first, second)) - 2 * len(both)
    rows = [[f"A {cluster}", *map(str, row)] for cluster, row in counts.iterrows()]
    head = f"ARI of their labels: {ari:z.3f}, on {len(both):,} lines."
    head += f" {alone:,} more have a cluster in only one." * bool(alone)
    grid = Grid(["cluster", *(f"B {cluster}" for cluster in counts)], rows)
    return ari == 1 and not alone, f"{head}\n\n{grid.text()}"


def compare(first: Path, second: Path) -> tuple[bool, str]:
    """Return whether two folders' results are equal, and how they differ. Computes nothing."""
    folders = [store.read(first), store.read(second)]
    sides = [one.result for one in folders]
    keys, ones, others = differences.matched(*sides)
    tables = [tables_of(side) for side in sides]
    numbers = list(differences.of_tables(keys, *tables))
    for label in (label for label in ones if label in others):
        numbers += differences.of_cells(label, ones[label], others[label])
    for folder, own in zip(folders, tables, strict=True):
        for name in (edited := folder.edited()):
            log.warning("%s was edited by hand", folder.path / name)
        for table in own.values():
            if any(differences.of_files(folder.path, table, edited)):
                numbers.append(Difference(str(folder.path), table.name, "its files", "", "edited"))
    alone = {"A": ones.keys() - others.keys(), "B": others.keys() - ones.keys()}
    parts, equal = [], not (numbers or any(alone.values()))
    if all("labels" in side.records for side in sides):  # their result is the labels
        same, cross = _cross_table(*(side.records["labels"] for side in sides))
        parts, equal = [cross], same and not numbers
    context = [*differences.of_settings(keys, *sides)]
    context += differences.of_provenance(*(side.provenance for side in sides))
    parts += [listing(found, "A", "B") for found in (context, numbers) if found]
    for side, cells in (("A", ones), ("B", others)):
        labels = [label or "its one cell" for label in cells if label in alone[side]]
        more = f", and {len(labels) - 12:,} more" * (len(labels) > 12)
        parts += [f"Cells only in {side}: {'; '.join(labels[:12])}{more}."] * bool(labels)
    verdict = "have equal results" if equal else "differ"
    return equal, "\n\n".join([f"A ({first}) and B ({second}) {verdict}.", *parts])


def show(path: Path, overrides: Overrides, command: str) -> None:
    """Make a folder's tables again from its runs, and write them to out= if it is given."""
    overrides.allow("show", "dataset.path", "out", *present.OPTIONS)
    options, out, stored = overrides.options, overrides.path("out"), store.read(path)
    if stored.result.records:
        overrides.forbid("show` of `cluster", *present.PIVOT)
    experiment = present.with_options(stored.result.experiment, options)
    result = replace(stored.result, experiment=experiment)
    labelled = any(one.n_classes for one in result.finished)
    pivot.refuse(experiment, [one.cell.settings for one in result.cells], labelled=labelled)
    asked = {parse_column(text)[0] for text in options.get("columns", ())}
    unproved = sorted(asked.intersection(PROOF)) if not experiment.prove else []
    for score in (*unproved, *wanted_scores(experiment)):
        if result.finished and score not in result.runs:
            again = ["kkexp", *experiment.import_flags, f"experiment={path / CONFIG}"]
            again += ["prove=true"] * bool(unproved)
            raise InputError(
                f"{path} did not record {score}. To record it, run: "
                + shlex.join([*again, *overrides.words(present.OPTIONS)])
            )
    for name in stored.edited():
        log.warning("%s was edited by hand. `kkexp check %s` tells whether it holds", name, path)
    if out and out.resolve() == path.resolve():
        raise InputError(f"`show` leaves {path} as it is. Give another out=.")
    result.provenance["shown_by"] = command
    wants_files = any(options.get(key) for key in (*present.FILES, "pivot"))
    folder = Folder(out, experiment.name) if out or wants_files else None
    present.present(result, options, folder, partial(_plan_of_cells, stored, overrides), print)
