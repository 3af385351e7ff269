"""The commands on a stored folder of either product: check, compare and show."""

import logging
import shlex
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.errors import InputError
from kkexp.flows import products
from kkexp.flows.withdrawn import Withdrawal, set_aside
from kkexp.runner.cells import Plan
from kkexp.runner.datasets import Datasets
from kkexp.runner.recompute import moved_files
from kkexp.runner.results import ExperimentResult
from kkexp.runner.tables import pivot
from kkexp.runner.tables.build import wanted_scores
from kkexp.runner.tables.columns import PROOF
from kkexp.runner.tables.results import (
    FILE_OPTIONS,
    OUTPUT_OPTIONS,
    PIVOT_OPTIONS,
    column_names,
    with_options,
)
from kkexp.store import differences
from kkexp.store.differences import Audit
from kkexp.store.folder import Folder
from kkexp.store.provenance import source_hash
from kkexp.store.stored import CONFIG, StoredFolder

log = logging.getLogger("kkexp")

MACHINE_OPTIONS = ("jobs", "scheduler", "memory", "cache")
"""The options that say where cells run, and change no number."""

CAUSES = {
    "data": "the data in {what} has changed",
    "code": "your code in {what} has changed",
    "library": "{what} was {then}, and is {now}",
    "kkexp": "kkexp has changed, from {then} to {now}",
}
FILE_CHANGES = {
    "changed": "{name} has changed since it was written.",
    "missing": "{name} is missing.",
}


def check(path: Path, overrides: Overrides) -> tuple[bool, str]:
    """Return whether a folder holds, and the text that says so.

    It holds if every file is as its manifest lists it, and every number follows from the data.
    """
    overrides.allow("check DIR", "dataset.path", *MACHINE_OPTIONS)
    stored = StoredFolder(path)
    if changes := stored.changes():
        lines = [f"{path} does not hold: its files are not the ones that were written."]
        lines += [FILE_CHANGES[change].format(name=name) for name, change in changes.items()]
        return False, "\n".join(lines)

    plan = _plan_of(stored, overrides)
    options = overrides.options | {"cache": False}
    audit = products.product_of(stored.experiment).audit(stored, plan, options)
    audit.differences, withdrawals = set_aside(stored, audit.differences)
    if audit.differences:
        return False, _failure_text(stored, audit)
    return True, _success_text(stored, audit, withdrawals)


def _plan_of(stored: StoredFolder, overrides: Overrides) -> Plan:
    return products.plan(Configs(), [str(stored.path / CONFIG)], overrides)[0]


def _success_text(stored: StoredFolder, audit: Audit, withdrawals: list[Withdrawal]) -> str:
    lines = [f"{stored.path} holds: its tables, runs and labels come out the same."]
    if audit.earlier_rule:
        lines = [
            f"{stored.path} holds: its model gives its labels and its profile on the data.",
            "Note: the rule that chose and judged these clusters has changed since, so its "
            "candidates and its evidence were not recomputed.",
        ]
    for item in withdrawals:
        lines.append(f"Note: in {item.file}, kkexp has since withdrawn {item.numbers}.")
    lines += [f"Note: {cause}, which changes no number." for cause in _causes(stored, audit)]
    return "\n".join(lines)


def _failure_text(stored: StoredFolder, audit: Audit) -> str:
    unexplained = "nothing that kkexp records. A method may depend on chance, or on other files"
    lines = [f"{stored.path} does not hold: {len(audit.differences):,} of its values differ."]
    for cause in _causes(stored, audit) or [unexplained]:
        lines.append(f"Since it was written: {cause}.")
    return "\n".join([*lines, "", differences.listing(audit.differences, "stored", "now")])


def _causes(stored: StoredFolder, audit: Audit) -> list[str]:
    """Say what has changed since the folder was written: its data, code or libraries."""
    then = stored.provenance
    now = audit.provenance | {"code": _code_now(then.get("code", []), audit.provenance["code"])}
    changes = list(differences.of_provenance(then, now))
    causes = []
    if not any(change.table == "data" for change in changes):  # no file has, but its points may
        causes += [CAUSES["data"].format(what=name) for name in audit.changed_data]
    for change in changes:
        sentence = CAUSES[change.table]
        causes.append(sentence.format(what=change.column, then=change.first, now=change.second))
    return causes


def _code_now(recorded: list[dict[str, str]], loaded: list[dict[str, str]]) -> list[dict[str, str]]:
    """Return the user's files that are loaded, and today's hashes of the other recorded ones."""
    loaded_modules = {file["module"] for file in loaded} - {"__main__"}
    files = list(loaded)
    for file in recorded:
        if file["module"] not in loaded_modules and Path(file["path"]).is_file():
            files.append(file | {"sha256": source_hash(Path(file["path"]))})
    return files


def compare(first_path: Path, second_path: Path) -> tuple[bool, str]:
    """Return whether two folders' results are equal, and how they differ. Computes nothing."""
    first, second = StoredFolder(first_path), StoredFolder(second_path)
    product = products.product_of(first.experiment)
    if product is products.product_of(second.experiment):
        is_equal, paragraphs = product.compare(first, second)
    else:
        is_equal, paragraphs = False, ["One is an experiment, and the other a folder of `cluster`."]
    _warn_of_changes(first)
    _warn_of_changes(second)
    verdict = "have equal results" if is_equal else "differ"
    return is_equal, "\n\n".join(
        [f"A ({first_path}) and B ({second_path}) {verdict}.", *paragraphs]
    )


def _warn_of_changes(stored: StoredFolder) -> None:
    """Name the changed files that were not needed. One that was needed has been refused."""
    for name, change in stored.changes().items():
        log.warning("%s It is not used here", FILE_CHANGES[change].format(name=stored.path / name))


def show(path: Path, overrides: Overrides, command: str) -> None:
    """Make a folder's tables again from its facts, and write them to out= if it is given."""
    overrides.allow("show", "dataset.path", "out", *OUTPUT_OPTIONS)
    options, out = overrides.options, overrides.path("out")
    if out and out.resolve() == path.resolve():
        raise InputError(f"`show` leaves {path} as it is. Give another out=.")
    stored = StoredFolder(path)
    product = products.product_of(stored.experiment)
    result = product.read(stored)
    _warn_of_changes(stored)

    pivot_options = [key for key in PIVOT_OPTIONS if key in options]
    if pivot_options and not isinstance(result, ExperimentResult):
        raise InputError(
            f"{pivot_options[0]}= is for a sweep, and {path} is a folder of `cluster`. "
            "Leave it out."
        )
    result = replace(
        result,
        experiment=with_options(stored.experiment, options),
        provenance=result.provenance | {"shown_by": command},
    )
    if isinstance(result, ExperimentResult):
        is_labelled = any(cell_result.n_classes for cell_result in result.finished)
        cells = [cell_result.cell.settings for cell_result in result.cells]
        pivot.refuse(result.experiment, cells, labelled=is_labelled)
    _require_recorded_scores(stored, result, overrides)

    @cache
    def plan_of_stored_cells() -> Plan:
        plan = _plan_of(stored, overrides)
        moved = moved_files([cell_result.cell for cell_result in result.cells], plan.cells)
        datasets = Datasets(moved=moved, recorded=plan.datasets.recorded)
        return Plan(plan.experiment, plan.requested_scores, datasets)

    folder = None
    if out or any(options.get(key) for key in (*FILE_OPTIONS, "pivot")):
        folder = Folder(out, result.experiment.name)
    product.present(result, plan_of_stored_cells, options, folder, print)


def _require_recorded_scores(stored: StoredFolder, result: Any, overrides: Overrides) -> None:
    """Refuse a column that the runs did not record, and give the command that records it."""
    experiment = result.experiment
    missing = [score for score in wanted_scores(experiment) if score not in result.runs]
    words = ["kkexp", *experiment.import_flags, f"experiment={stored.path / CONFIG}"]
    asked = column_names(overrides.options.get("columns", ()))
    proof_columns = [name for name in asked if name in PROOF]
    if proof_columns and not experiment.prove:
        missing = proof_columns + missing
        words.append("prove=true")
    if missing and len(result.runs):
        command = shlex.join([*words, *overrides.words(OUTPUT_OPTIONS)])
        raise InputError(f"{stored.path} did not record {missing[0]}. To record it, run: {command}")
