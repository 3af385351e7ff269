"""Clustering a table, as the flows see it: the steps that `flows.products.Product` names."""

import logging
import shlex
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from kkexp.clustering import folder, format1, recipe, rule, search
from kkexp.clustering import present as presenting
from kkexp.clustering.audit import audit, of_model
from kkexp.clustering.compare import compare
from kkexp.clustering.recipe import KEPT_TABLE
from kkexp.clustering.result import Clustering
from kkexp.clustering.runs import prepared
from kkexp.clustering.tables import tables_of
from kkexp.clustering.tables import typed_runs as runs_of
from kkexp.config.configs import Configs
from kkexp.config.overrides import Overrides
from kkexp.config.settings import READING, Settings, without
from kkexp.data.read.frames import table_csv
from kkexp.data.read.reading import Reading
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.runner.cells import Plan
from kkexp.runner.experiment import Experiment, load
from kkexp.runner.folder import RUNS, cell_facts
from kkexp.runner.tables.build import wanted_scores
from kkexp.runner.tables.results import with_options
from kkexp.store.folder import Folder
from kkexp.store.manifest import MANIFEST, input_entry, is_same_input
from kkexp.store.provenance import provenance
from kkexp.store.stored import CONFIG, StoredFolder

__all__ = [
    "audit",
    "check_input",
    "compare",
    "compute",
    "file_names",
    "plan",
    "present",
    "read",
    "runs_of",
    "tables_of",
]

log = logging.getLogger("kkexp")


def plan(experiment: Experiment, overrides: Overrides) -> Plan:
    """Return the plan of a config that says `cluster: true`."""
    if pinned := format1.chosen_settings(experiment):
        log.info("%s is of format 1, so only the cell that it chose is run", experiment.file)
        settings = without(pinned, overrides.settings) | overrides.settings
        experiment = load(Configs(), str(experiment.file), settings)
    experiment = with_options(experiment, overrides.options)
    return Plan(experiment, wanted_scores(experiment))


def check_input(plan: Plan) -> None:
    """Refuse a plan that is no clustering of one table. The table is read when it is computed."""
    recipe.check_plan(plan)


def file_names(plan: Plan) -> list[str]:
    """Name the files that are sure to be written."""
    names = [CONFIG, RUNS, folder.LABELS, folder.CLUSTERED, folder.MODEL, folder.FINDINGS]
    names += ["profile.csv", "report.html"]
    for table in ("summary", "clusters", "choice"):
        names += [f"{table}.csv", f"{table}.md", f"{table}.tex"]
    return names


def compute(plan: Plan, options: Settings, command: str) -> Clustering:
    """Cluster the plan's file. The config of a stored folder is repeated as it was recorded."""
    stored = _folder_to_repeat(plan)
    if stored is None:
        reading = search.read(plan, recorded=_reading_of_kept_table(plan))
        return _searched(plan, reading, options, command)
    findings, _ = folder.read_model(stored)
    reading = search.read(plan, recorded=findings["reading"])
    if findings.get("rule", 1) != rule.VERSION:
        earlier = read(stored)
        if _can_stand_for(earlier, plan, reading):
            log.info(
                "%s was clustered by an earlier rule, so its own model gives these labels. To "
                "choose anew, run `kkexp cluster` on the file",
                stored.path,
            )
            return _repeated(earlier, plan, command)
        log.info("%s was clustered by an earlier rule, and today's chooses anew", stored.path)
    return _searched(plan, reading, options, command)


def run_frame(plan: Plan, frame: pd.DataFrame, overrides: Overrides) -> Clustering:
    """Cluster a DataFrame in place of the plan's file, and write the folder of out=, if any.

    A folder keeps the DataFrame as table.csv, and it is that file which is then clustered. So the
    folder holds just what `check` finds when it reads the file again.
    """
    options, out = overrides.options, overrides.path("out")
    file = plan.cells[0].settings["dataset.path"]
    command = recipe.command(file, overrides.words(overrides.typed.keys() - {"out"}))
    if out is None:
        result = _searched(plan, search.read(plan, frame, keep_original=False), options, command)
        presenting.present(result, options, None)
        return result

    destination = Folder(out)
    destination.check([*file_names(plan), KEPT_TABLE])
    recorded = search.read(plan, frame, keep_original=False).facts()
    content = _kept_table(frame, plan)
    with TemporaryDirectory() as scratch:  # the folder is not touched until the search is done
        draft = Path(scratch, KEPT_TABLE)
        draft.write_bytes(content)
        result = _searched(plan, search.read(plan, draft, recorded), options, command)
    result.attached[KEPT_TABLE] = content
    presenting.present(result, options, destination)
    return result


def read(stored: StoredFolder) -> Clustering:
    """Return the clustering that a folder holds."""
    result = folder.read(stored)
    if result.findings and not _command_still_repeats(stored, result):
        result.findings["repeat"] = shlex.join(["kkexp", f"experiment={stored.path / CONFIG}"])
    return result


def _command_still_repeats(stored: StoredFolder, result: Clustering) -> bool:
    """Say whether the command that a folder recorded gives its labels. If not, its config does."""
    if result.rule_version != rule.VERSION:  # the command would choose by today's rule
        return False
    if KEPT_TABLE not in stored:
        return True
    _kkexp, _cluster, file, *_overrides = shlex.split(result.findings["repeat"])
    return user_path(file).resolve() == (stored.path / KEPT_TABLE).resolve()  # or it has moved


def present(
    result: Clustering,
    get_plan: Callable[[], Plan],
    options: Settings,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> None:
    """Write a clustering's folder, and `echo` its answer. Its figures need no data."""
    presenting.present(result, options, folder, echo)


def _searched(plan: Plan, reading: Reading, options: Settings, command: str) -> Clustering:
    """Cluster a table, and record what made the result."""
    settings = plan.cells[0].settings
    made_by = provenance(command, (), registered=False)
    if reading.path:  # which is a draft, for a kept table
        (file,) = plan.inputs()
        made_by["inputs"] = [input_entry(reading.path) | {"path": str(file)}]

    result = search.search(plan, reading, options)
    assert result.labeller is not None
    digest = prepared(reading, result.labeller.preparation).digest
    made_by |= cell_facts(result.sweep)
    made_by["data_hashes"] = [{"dataset": settings["dataset"], "sha256": digest}]
    made_by["rule"] = rule.VERSION
    return replace(result, provenance=made_by)


def _kept_table(frame: pd.DataFrame, plan: Plan) -> bytes:
    """Return table.csv, or refuse text that no file of the folder could hold."""
    content = table_csv(frame, plan.cells[0].settings.get("decimal"))
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"cannot keep the table as {KEPT_TABLE}: its line {line} would have text that is not "
            "valid Unicode. Correct that text, or leave out out=."
        ) from error
    return content


def _reading_of_kept_table(plan: Plan) -> Settings | None:
    """Return the recorded reading, if the plan's file is the table.csv that a folder keeps.

    That reading has the DataFrame's types, which the file itself cannot hold.
    """
    (file,) = plan.inputs()
    if file.name != KEPT_TABLE:
        return None
    try:
        stored = StoredFolder(file.parent)
        stored.content(KEPT_TABLE)
        findings, _ = folder.read_model(stored)
    except InputError:  # it is the user's own file, or has been edited
        return None
    return findings["reading"] if _reads_alike(stored, plan) else None


def _folder_to_repeat(plan: Plan) -> StoredFolder | None:
    """Return the folder whose own config this is, if the same table is to be read the same way."""
    config = plan.experiment.file
    if config.name != CONFIG or not (config.parent / MANIFEST).is_file():
        return None
    stored = StoredFolder(config.parent)
    if folder.MODEL not in stored or CONFIG in stored.changes() or not _reads_alike(stored, plan):
        return None
    stored_path = stored.experiment.settings.get("dataset.path")
    if stored_path == plan.experiment.settings.get("dataset.path"):
        return stored
    (moved_file,) = plan.inputs()
    entry = input_entry(moved_file)
    is_same_file = any(is_same_input(file, entry) for file in stored.provenance["inputs"])
    return stored if is_same_file else None


def _reads_alike(stored: StoredFolder, plan: Plan) -> bool:
    """Say whether a plan has a folder's settings for reading a table and choosing its columns."""
    then, now = stored.experiment.settings, plan.experiment.settings
    keys = (*READING, "features")
    return all(_as_printed(then.get(key)) == _as_printed(now.get(key)) for key in keys)


def _as_printed(setting: object) -> object:
    """Return a setting as a printed command has it, where a line break in a name is a space."""
    if isinstance(setting, list | tuple):
        return [_as_printed(name) for name in setting]
    if isinstance(setting, str):
        return " ".join(setting.split()) or setting  # sep= may be nothing but a space
    return setting


def _can_stand_for(earlier: Clustering, plan: Plan, reading: Reading) -> bool:
    """Say whether a stored clustering answers the plan: the same settings, scores and labels."""
    no_path = {"dataset.path": None}  # the file may have moved
    if earlier.experiment.settings | no_path != plan.experiment.settings | no_path:
        return False
    if earlier.labeller is None or any(
        score not in earlier.runs for score in plan.requested_scores
    ):
        return False
    return not any(of_model(earlier, earlier.labeller, reading))


def _repeated(earlier: Clustering, plan: Plan, command: str) -> Clustering:
    """Return a stored clustering under a plan's config. It keeps the record of what made it."""
    inputs = [input_entry(file) for file in plan.inputs()]
    made_by = earlier.provenance | {"inputs": inputs, "repeated_by": command}
    return replace(earlier, experiment=plan.experiment, provenance=made_by)
