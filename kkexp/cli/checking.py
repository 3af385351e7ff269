"""The commands on a stored folder: `check DIR`, `compare` and `show`."""

from pathlib import Path

from kkexp.config.overrides import Overrides
from kkexp.config.settings import MACHINE_OPTIONS, OUTPUT_OPTIONS
from kkexp.errors import InputError
from kkexp.runner import reopen
from kkexp.store.audit import verdict
from kkexp.store.stored import StoredFolder


def check_folder(path: Path, overrides: Overrides) -> int:
    """Say whether every file is as it was written, and every number follows from the data."""
    overrides.allow("check DIR", "dataset.path", *MACHINE_OPTIONS)
    stored = StoredFolder(path)
    if changes := stored.changes():
        print(f"{path} does not hold: its files are not the ones that were written.")
        print("\n".join(changes))
        return 1

    if stored.is_clustering:
        from kkexp import cluster_command

        audit = cluster_command.check(stored, overrides)
    else:
        audit = reopen.check_experiment(stored, overrides)
    holds, text = verdict(stored, audit)
    print(text)
    return 0 if holds else 1


def compare(first_path: Path, second_path: Path) -> int:
    """Say how two folders' results differ. Computes nothing."""
    first, second = StoredFolder(first_path), StoredFolder(second_path)
    if first.is_clustering != second.is_clustering:
        is_equal, paragraphs = False, ["One is an experiment, and the other a folder of `cluster`."]
    elif first.is_clustering:
        from kkexp.clustering.compare import compare_clusterings

        is_equal, paragraphs = compare_clusterings(first, second)
    else:
        is_equal, paragraphs = reopen.compare_experiments(first, second)
    first.warn_of_changes()
    second.warn_of_changes()

    outcome = "have equal results" if is_equal else "differ"
    print("\n\n".join([f"A ({first_path}) and B ({second_path}) {outcome}.", *paragraphs]))
    return 0 if is_equal else 1


def show(path: Path, overrides: Overrides, command: str) -> int:
    """Make a folder's tables again from its facts, and write them to out= if it is given."""
    overrides.allow("show", "dataset.path", "out", *OUTPUT_OPTIONS)
    out = overrides.options.out
    if out and out.resolve() == path.resolve():
        raise InputError(f"`show` leaves {path} as it is. Give another out=.")
    stored = StoredFolder(path)
    if stored.is_clustering:
        from kkexp.clustering import folder

        folder.show(stored, overrides, command)
    else:
        reopen.show_experiment(stored, overrides, command)
    stored.warn_of_changes()
    return 0
