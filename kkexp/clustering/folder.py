"""A model's folder: writing it, reading it back, and showing it again."""

import json
import logging
import shlex
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace

import pandas as pd

from kkexp.clustering.answer import Answer, legend_grid
from kkexp.clustering.findings import Findings
from kkexp.clustering.model import Model
from kkexp.clustering.options import ClusterOptions, options_of_config
from kkexp.clustering.records import CLUSTERED, with_score_columns
from kkexp.clustering.rule import Labeller
from kkexp.config.configs import to_yaml
from kkexp.config.overrides import Options, Overrides, parse
from kkexp.config.settings import OUTPUT_OPTIONS
from kkexp.data.account import log_readings
from kkexp.errors import InputError
from kkexp.files import npz
from kkexp.render.language import language
from kkexp.render.records import to_csv
from kkexp.render.table import Table
from kkexp.store.folder import Folder
from kkexp.store.manifest import CONFIG
from kkexp.store.stored import StoredFolder

log = logging.getLogger("kkexp")

FINDINGS = "findings.json"
MODEL = "model.npz"
LABELS = "labels.csv"
PAGE = "report.html"

KEPT_TABLE = "table.csv"
"""The file in which a folder keeps a table that was clustered from memory."""

TABLES = ("labels", "summary", "clusters", "profile", "choice", "runs")
CHAPTER_TABLES = ("bandwidth", "objective", "init")
"""Each table is written as NAME.csv. So is "k", if several were tried."""

FILES = (CONFIG, MODEL, FINDINGS, CLUSTERED, PAGE, *(f"{name}.csv" for name in TABLES))
"""The files that a new folder has by default."""


def present(
    model: Model,
    output: Options,
    folder: Folder | None,
    echo: Callable[[str], object] | None = None,
) -> None:
    """Write a model's folder, if it has one, `echo` its answer, and log how the table was read."""
    _warn_of_blank_columns(model.tables["choice"], output)
    files, path = {}, None
    if folder:
        files = _table_files(model.tables, model.options, folder) | model.copies
        files[MODEL] = npz(model.labeller.to_arrays(), compressed=False)  # floats do not shrink
        files[FINDINGS] = json.dumps(asdict(model.findings)).encode()
        with language(output.language):
            files |= _page_and_figures(model, output)
        path = folder.write(files, model.manifest)

    if echo:
        text = Answer(model.findings, model.tables).text(with_features=False)
        if output.columns:
            text += f"\n\nchoice\n{legend_grid(model.tables['choice']).text()}"
        echo(text)
    log_readings([model.findings.reading])
    if path:
        main_files = [name for name in (LABELS, CLUSTERED, "profile.csv", PAGE) if name in files]
        log.info("wrote %s in %s", ", ".join(main_files), path)


def _warn_of_blank_columns(choice: pd.DataFrame, output: Options) -> None:
    for column in output.columns:
        name = column.partition(":")[0]
        if (choice[name] == "").all():
            log.warning("%s is blank: no candidate has what it needs, such as true labels", name)


def _table_files(
    tables: dict[str, pd.DataFrame], options: ClusterOptions, folder: Folder
) -> dict[str, bytes]:
    """Return the tables' files, and the config that makes them."""
    files = {f"{name}.csv": to_csv(frame).encode() for name, frame in tables.items()}
    return files | {CONFIG: to_yaml(options.config(folder.place)).encode()}


def _page_and_figures(model: Model, output: Options) -> dict[str, bytes]:
    """Return report.html and the figures' files, as far as they are wanted."""
    files: dict[str, bytes] = {}
    if output.figures:
        from kkexp.clustering.figures import drawings  # matplotlib takes long to import

        for drawing in drawings(model.findings, model.tables):
            files |= drawing.files()
    if output.report is not False:
        from kkexp.clustering.page import cluster_page

        labels_file = CLUSTERED if CLUSTERED in model.copies else LABELS
        files[PAGE] = cluster_page(
            model.findings, model.tables, model.manifest, labels_file=labels_file
        )
    return files


def read_options(stored: StoredFolder) -> ClusterOptions:
    """Return the options of a folder's config."""
    return options_of_config(stored.config, parse())


def read_tables(stored: StoredFolder) -> dict[str, pd.DataFrame]:
    """Return the tables that a folder has, as text."""
    names = [name for name in (*TABLES, "k", *CHAPTER_TABLES) if f"{name}.csv" in stored]
    return {name: stored.records(f"{name}.csv") for name in names}


def read_findings_and_labeller(stored: StoredFolder) -> tuple[Findings, Labeller]:
    """Return what labelling new rows needs. The folder's tables may have been edited."""
    import msgspec

    if MODEL not in stored:
        remedy = "`kkexp cluster` makes one."
        if stored.is_clustering:
            remedy = f"Make one with: {_command_of_config(stored)} out=NEW"
        raise InputError(f"{stored.path} has no model. {remedy}")
    with stored.reading(FINDINGS):
        findings = msgspec.convert(json.loads(stored.content(FINDINGS)), Findings)
    with stored.reading(MODEL):
        return findings, Labeller.from_arrays(stored.arrays(MODEL))


def read_model(stored: StoredFolder) -> Model:
    """Return the model that a folder holds."""
    findings, labeller = read_findings_and_labeller(stored)
    if stored.manifest.rule_is_withdrawn or KEPT_TABLE in stored:  # which moves with the folder
        findings = replace(findings, repeat=_command_of_config(stored))
    copies = {}
    if CLUSTERED in stored:
        with suppress(InputError):  # its owner may edit it, since nothing else is made from it
            copies[CLUSTERED] = stored.content(CLUSTERED)
    options = read_options(stored)
    return Model(options, findings, labeller, read_tables(stored), stored.manifest, copies)


def _command_of_config(stored: StoredFolder) -> str:
    return shlex.join(["kkexp", f"experiment={stored.path / CONFIG}"])


def show(stored: StoredFolder, overrides: Overrides, command: str) -> None:
    """Print a folder's answer again, and write a new folder if the overrides ask for any file."""
    output = overrides.options
    options = options_of_config(stored.config, overrides)
    model = read_model(stored) if MODEL in stored else None
    tables = model.tables if model else read_tables(stored)
    for column in options.score_columns:
        if column.score.on_request and column.score.name not in tables["runs"]:
            words = shlex.join(overrides.words(OUTPUT_OPTIONS))
            raise InputError(
                f"{stored.path} did not record {column.score.name}. To record it, run: "
                f"{_command_of_config(stored)} {words}"
            )
    tables["choice"] = with_score_columns(tables["choice"], tables["runs"], options)

    manifest = replace(stored.manifest, shown_by=command)
    wants_page_or_figures = output.figures or output.report or output.lang
    folder = Folder(output.out, "cluster") if output.out or wants_page_or_figures else None
    if model:
        present(replace(model, options=options, manifest=manifest), output, folder, print)
        return

    _warn_of_blank_columns(tables["choice"], output)
    shown = [name for name in tables if name not in ("labels", "runs")]
    print("\n\n".join(f"{name}\n{Table(name, tables[name]).grid().text()}" for name in shown))
    if folder:
        log.info("wrote %s", folder.write(_table_files(tables, options, folder), manifest))
