"""Making a clustering's folder from a file, a DataFrame or a config, and checking one.

The command line and api.py share these. They stand above the package `clustering` because, with
true labels, they also ask the runner for the chapter's tables.
"""

import logging
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from kkexp.clustering.check import diff_chosen_candidate, diff_models, without_search
from kkexp.clustering.folder import (
    FILES,
    KEPT_TABLE,
    LABELS,
    MODEL,
    read_findings_and_labeller,
    read_model,
    read_options,
    read_tables,
)
from kkexp.clustering.model import Model
from kkexp.clustering.options import READER_SETTINGS, ClusterOptions, options_of_config
from kkexp.clustering.records import CLUSTERED, prepared
from kkexp.clustering.search import cluster_table, load_table
from kkexp.config.configs import Config
from kkexp.config.overrides import Options, Overrides
from kkexp.data.read.frames import table_csv
from kkexp.data.read.reader import LoadedTable
from kkexp.data.reading import Reading
from kkexp.errors import InputError
from kkexp.files import user_path
from kkexp.store.audit import Audit
from kkexp.store.folder import Folder
from kkexp.store.manifest import Input, new_manifest
from kkexp.store.stored import StoredFolder, folder_of

log = logging.getLogger("kkexp")


def cluster_file(
    options: ClusterOptions,
    machine: Options,
    command: str,
    folder: Folder | None,
    config: Config | None = None,
) -> Model:
    """Cluster the options' file for a folder. A stored `config` is repeated as it was recorded."""
    file = _existing_file(options, config)
    if folder:
        folder.check(FILES, [file])
    stored = folder_of(config.file) if config else None
    if stored is None and file.name == KEPT_TABLE:  # only its folder knows the DataFrame's types
        stored = folder_of(file)
    known = _recorded_reading(stored, file, options) if stored else None
    table = _load_file(file, options, known, keep_original=folder is not None)

    if config and stored and known and stored.manifest.rule_is_withdrawn:
        if model := _stored_answer(stored, table, options):
            log.info(
                "%s was clustered by an earlier rule, so its own model gives these labels. To "
                "choose anew, run `kkexp cluster` on the file",
                stored.path,
            )
            manifest = replace(model.manifest, inputs=(Input.of(file),), repeated_by=command)
            return replace(model, options=options, manifest=manifest)
        log.info("%s was clustered by an earlier rule, and today's chooses anew", stored.path)
    return _judged(cluster_table(table, options, command), table, machine)


def cluster_frame(
    frame: pd.DataFrame,
    options: ClusterOptions,
    machine: Options,
    command: str,
    folder: Folder | None,
) -> Model:
    """Cluster a DataFrame.

    A folder keeps it as table.csv, and it is that file which is then clustered. So the folder holds
    just what `check` finds when it reads the file again.
    """
    if folder:
        folder.check([*FILES, KEPT_TABLE])
    table = load_table(frame, options, None, keep_original=False)
    if folder is None:
        return _judged(cluster_table(table, options, command), table, machine)

    content = table_csv(frame, options.reading.decimal)
    try:
        content.decode()
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InputError(
            f"cannot keep the table as {KEPT_TABLE}: its line {line} would have text that is not "
            "valid Unicode. Correct that text, or leave out out=."
        ) from error
    with TemporaryDirectory() as scratch:  # the folder is not touched until the search is done
        draft = Path(scratch, KEPT_TABLE)
        draft.write_bytes(content)
        table = load_table(draft, options, table.reading, keep_original=True)
        model = _judged(cluster_table(table, options, command), table, machine)
    (entry,) = model.manifest.inputs
    inputs = (replace(entry, path=str(folder.place / KEPT_TABLE)),)
    manifest = replace(model.manifest, inputs=inputs)
    return replace(model, manifest=manifest, copies=model.copies | {KEPT_TABLE: content})


def check(stored: StoredFolder, overrides: Overrides) -> Audit:
    """Make a folder's model again from its table, and return how the two differ."""
    options = options_of_config(stored.config, overrides)
    file = _existing_file(options, stored.config)
    audit = Audit(new_manifest("", [file]))
    stored_model = read_model(stored) if MODEL in stored else None
    known = stored_model.findings.reading if stored_model else None
    try:
        table = _load_file(file, options, known, keep_original=CLUSTERED in stored)
        if stored_model and stored.manifest.rule_is_withdrawn:
            today = without_search(replace(stored_model, options=options), table)
        else:
            today = cluster_table(table, options)
    except InputError as error:
        return replace(audit, refusal=str(error))

    if stored_model:
        today = _judged(today, table, replace(overrides.options, cache=False))
        audit.differences = list(dict.fromkeys(diff_models(stored_model, today, table)))
    else:
        audit.differences = list(diff_chosen_candidate(read_tables(stored), today))

    digests = [entry.sha256 for entry in stored.manifest.data_hashes]
    digest = prepared(table, (stored_model or today).labeller.preparation).digest
    if len(table.rows) != len(stored.records(LABELS)) or (digests and digest not in digests):
        audit.changed_data.append(str(file))
    return audit


def _judged(model: Model, table: LoadedTable, machine: Options) -> Model:
    """Add the chapter's tables, if the table has true labels."""
    if not table.classes:
        return model
    from kkexp.chapter_tables import with_chapter_tables  # which imports the runner

    return with_chapter_tables(model, table, machine)


def _load_file(
    file: Path, options: ClusterOptions, known: Reading | None, *, keep_original: bool
) -> LoadedTable:
    """Read a file. The table that a folder keeps comes from that folder, like its other files."""
    stored = folder_of(file) if known and file.name == KEPT_TABLE else None
    if stored is None:
        return load_table(file, options, known, keep_original=keep_original)
    with TemporaryDirectory() as scratch:
        draft = Path(scratch, KEPT_TABLE)
        draft.write_bytes(stored.content(KEPT_TABLE))
        return replace(load_table(draft, options, known, keep_original=keep_original), path=file)


def _existing_file(options: ClusterOptions, config: Config | None) -> Path:
    assert options.file is not None
    file = user_path(options.file)
    if config and not file.exists():
        raise InputError(
            f"{config.file} reads {file}, and there is no such file. Say where it is now, with "
            "dataset.path=FILE."
        )
    return file


def _recorded_reading(stored: StoredFolder, file: Path, options: ClusterOptions) -> Reading | None:
    """Return how a folder read this file, unless the options ask for another reading."""
    if MODEL not in stored or stored.manifest.input_for(file) is None:
        return None
    then, now = read_options(stored).reading, options.reading
    for key in READER_SETTINGS:
        if _as_printed(getattr(then, key)) != _as_printed(getattr(now, key)):
            return None
    findings, _ = read_findings_and_labeller(stored)
    return findings.reading


def _as_printed(setting: object) -> object:
    """Return a setting as a printed command has it, where a line break in a name is a space."""
    if isinstance(setting, list | tuple):
        return [_as_printed(name) for name in setting]
    if isinstance(setting, str):
        return " ".join(setting.split()) or setting  # sep= may be nothing but a space
    return setting


def _stored_answer(
    stored: StoredFolder, table: LoadedTable, options: ClusterOptions
) -> Model | None:
    """Return a folder's model if it has these options, and still gives its labels on the table."""
    model = read_model(stored)
    if replace(model.options, file=options.file, memory=options.memory) != options:
        return None
    if table.original is None:
        model.copies.clear()
    return None if any(diff_models(model, without_search(model, table), table)) else model
