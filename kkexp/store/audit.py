"""The verdict of `check DIR`: whether a folder holds, and if not, what has changed since."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from kkexp.store.differences import Difference, diff_manifests, listing
from kkexp.store.manifest import Manifest, SourceFile
from kkexp.store.stored import StoredFolder
from kkexp.store.upgrade import withdrawals

CAUSES = {
    "data": "the data in {what} has changed",
    "points": "{what} is the same, but gives other points, as another processor's rounding may",
    "code": "your code in {what} has changed",
    "library": "{what} was {then}, and is {now}",
    "kkexp": "kkexp has changed, from {then} to {now}",
}
UNEXPLAINED = "nothing that kkexp records. A method may depend on chance, or on other files"


@dataclass
class Audit:
    """What an application found when it computed a folder's numbers again."""

    manifest: Manifest  # of the recomputation
    differences: list[Difference] = field(default_factory=list)
    changed_data: list[str] = field(default_factory=list)  # files and datasets, by their hashes
    refusal: str = ""  # the error, if the data could not be loaded at all


def verdict(stored: StoredFolder, audit: Audit) -> tuple[bool, str]:
    """Return whether a folder with unchanged files holds, and the text that says so."""
    differences, withdrawn_notes = _without_withdrawn(stored, audit.differences)
    causes = _causes(stored.manifest, audit)
    if not differences and not audit.refusal:
        return True, _success_text(stored, withdrawn_notes, causes)

    cannot = f"{stored.path} has its files unchanged, but its numbers cannot be recomputed"
    if audit.refusal:
        return False, f"{cannot}: {audit.refusal}"
    if reason := _other_reading(stored.manifest, audit):
        lines = [f"{cannot}: {reason}. With that data, these values differ."]
    else:
        lines = [f"{stored.path} does not hold: {len(differences):,} of its values differ."]
        lines += [f"Since it was written: {cause}." for cause in causes or [UNEXPLAINED]]
    return False, "\n".join([*lines, "", listing(differences, "stored", "now")])


def _without_withdrawn(
    stored: StoredFolder, differences: list[Difference]
) -> tuple[list[Difference], list[str]]:
    """Return the differences that no withdrawal explains, and a note for each that explains any."""
    notes = []
    for withdrawal in withdrawals(stored):
        others = [difference for difference in differences if not withdrawal.covers(difference)]
        if len(others) < len(differences):
            notes.append(f"in {withdrawal.file}, kkexp has since withdrawn {withdrawal.numbers}")
        differences = others
    return differences, notes


def _success_text(stored: StoredFolder, withdrawn_notes: list[str], causes: list[str]) -> str:
    summary = f"{stored.path} holds: its tables, runs and labels come out the same."
    notes = withdrawn_notes + [f"{cause}, which changes no number" for cause in causes]
    if stored.manifest.rule_is_withdrawn:
        summary = f"{stored.path} holds: its model gives its labels and its profile on the data."
        notes.insert(
            0,
            "the rule that chose and judged these clusters has changed since, so its candidates "
            "and its evidence were not recomputed",
        )
    return "\n".join([summary, *(f"Note: {note}." for note in notes)])


def _other_reading(then: Manifest, audit: Audit) -> str:
    """Explain it if a file that is not known to have changed no longer gives the folder's data."""
    changed = {Path(name) for name in audit.changed_data}
    for file in audit.manifest.inputs:
        if Path(file.path) not in changed:
            continue
        if not then.inputs:
            return f"either {file.path} has changed, or kkexp now reads other data from it"
        if any(known.has_same_content(file) for known in then.inputs):
            return f"{file.path} is unchanged, but kkexp now reads other data from it"
    return ""


def _causes(then: Manifest, audit: Audit) -> list[str]:
    """Say what has changed since the folder was written: its data, code or libraries."""
    code = list(audit.manifest.code)
    loaded_modules = {file.module for file in code} - {"__main__"}
    for file in then.code:  # a script that registered a method is not loaded now
        if file.module not in loaded_modules and Path(file.path).is_file():
            code.append(SourceFile.of(file.module, Path(file.path)))
    changes = list(diff_manifests(then, replace(audit.manifest, code=tuple(code))))

    causes = []
    if not any(change.table == "data" for change in changes):  # no file has, but its points may
        same_files = {Path(file.path) for file in audit.manifest.inputs} if then.inputs else set()
        for name in audit.changed_data:
            causes.append(
                CAUSES["points" if Path(name) in same_files else "data"].format(what=name)
            )
    for change in changes:
        sentence = CAUSES[change.table]
        causes.append(sentence.format(what=change.column, then=change.first, now=change.second))
    return causes
